// Searches under a budget, through real processes.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openStore } from "../../src/store/store.js";
import { eventually, isAlive, project } from "../coordinator/project.js";

/** Its loss is |x − 0.3| + 1/step. It notes every step that it trains. Unless FORGETS is set, it resumes and tells its past steps again. */
const TRAIN = `
for word; do case $word in --x=*) x=\${word#*=};; --epochs=*) epochs=\${word#*=};; esac; done
saved=$SWEEP_CHECKPOINT_DIR/step
step=$(cat "$saved" 2>/dev/null || echo 0)
tell() { awk -v x=$x -v from=$1 -v to=$2 'BEGIN { for (s = from; s <= to; s++) printf "{\\"step\\": %d, \\"loss\\": %.6f}\\n", s, sqrt((x - 0.3) ^ 2) + 1 / s }'; }
tell 1 $step
while [ $step -lt $epochs ]; do
  step=$((step + 1)); sleep 0.1
  tell $step $step
  echo "$x $step" >> "$NOTES/starts"
  [ -n "$FORGETS" ] || { echo $step > "$saved.partial"; mv "$saved.partial" "$saved"; }
done
`;
const EPOCHS = 12;
const SPACE = `{x: {min: 0.0, max: 1.0}, epochs: ${EPOCHS}}`;
const fileOf = (rest: string, name = "toy") =>
  `name: ${name}\nmetric: loss\ncommand: [sh, train.sh, "\${args}"]\n${rest}\n`;

async function searching(rest: string, queue?: "redis") {
  const toy = await project("", queue);
  toy.write("train.sh", TRAIN);
  toy.write("toy.yaml", fileOf(rest));
  const steps = () => readFileSync(join(toy.env.NOTES, "starts"), "utf8").split("\n").filter(Boolean);
  const countedSteps = () => {
    const store = openStore(join(toy.folder, ".sweep"), { readOnly: true });
    const counts = toy.trials().map(({ id, steps }) => steps.length + store.trials.find(id).repeatedSteps);
    store.close();
    return counts.reduce((sum, count) => sum + count);
  };
  return { ...toy, steps, countedSteps };
}

const bestOf = (trials) =>
  trials.filter(({ metrics }) => "loss" in metrics).sort((a, b) => a.metrics.loss - b.metrics.loss)[0];

test("through Redis, a search survives a kill, keeps to its budget, and goes on when that is raised", async () => {
  const toy = await searching(`early_terminate: true\nbudget: {steps: 80}\nparameters: ${SPACE}`, "redis");
  const workers = [1, 2].map(() => toy.start(["worker", "--allow-commands"]));
  const first = toy.start(["run", "toy.yaml"]);
  await eventually(() => expect(toy.steps().length).toBeGreaterThan(15));
  first.child.kill("SIGKILL");
  await first.done;
  const { stderr } = await toy.run("--workers", "0");
  const before = toy.trials();
  expect(before.length).toBeGreaterThan(80 / EPOCHS);
  expect(new Set(before.map(({ state }) => state))).toEqual(new Set(["completed", "paused"]));
  // A pause takes a moment to arrive, and each worker may have trained on meanwhile.
  expect(toy.steps().length).toBeLessThan(80 + 2 * EPOCHS);
  expect(new Set(toy.steps()).size).toBeGreaterThan(0.9 * toy.steps().length);
  expect(stderr).toContain(`(trial ${bestOf(before.filter(({ steps }) => steps.length === EPOCHS)).id})`);

  expect(toy.countedSteps()).toBeLessThan(toy.steps().length + EPOCHS);

  const spent = toy.steps().length;
  await toy.run("--workers", "0");
  expect(toy.steps()).toHaveLength(spent);

  const raised = await toy.run("--workers", "0", "--set", "budget.steps=150");
  const after = toy.trials();
  expect(after.slice(0, before.length).map(({ id }) => id)).toEqual(before.map(({ id }) => id));
  expect(toy.steps().length).toBeGreaterThan(150 - 2 * EPOCHS);
  expect(toy.steps().length).toBeLessThan(150 + 2 * EPOCHS);
  expect(new Set(toy.steps()).size).toBeGreaterThan(0.9 * toy.steps().length);
  expect(raised.stderr).toMatch(/of 150 steps are spent. Twice the work so far would gain about/);
  for (const { child } of workers) child.kill();
}, 240_000);

test("a detached search counts the steps of trials that cannot resume, and hands its winner on", async () => {
  const stages = `{search: {parameters: ${SPACE}}, final: {after: search, parameters: {x: "\${best:search.x}", epochs: 14}}}`;
  const toy = await searching(
    `early_terminate: true\nbudget: {steps: 80}\nenv: {FORGETS: 1}\nexperiments: ${stages}`,
    "redis",
  );
  const { stderr } = await toy.run("--detach");
  const pid = Number(/goes on in process (\d+)/.exec(stderr)?.[1]);
  expect(isAlive(pid)).toBe(true);
  // The same command waits for it, and finds nothing left to do.
  expect((await toy.run()).stdout).toContain(" 0 new");

  const [final, ...others] = toy.trials().filter(({ experiment }) => experiment === "final");
  const winner = bestOf(
    toy.trials().filter(({ experiment, state }) => experiment === "search" && state === "completed"),
  );
  expect([final.params, final.steps.length, others]).toEqual([{ x: winner.params.x, epochs: 14 }, 14, []]);
  // A pause can come between a step and the note of it, or overtake a step on its way through Redis.
  expect(Math.abs(toy.countedSteps() - toy.steps().length)).toBeLessThan(EPOCHS);
  expect(toy.steps().length - 14).toBeLessThan(80 + 2 * EPOCHS);
}, 240_000);

test("learn_from starts at what a sweep or an export found, and seeds go only to the contenders", async () => {
  const toy = await project("parameters: {x: [1, 3, 5, 7, 9], steps: 1}");
  await toy.run();
  toy.write("old.json", (await toy.sweep("export")).stdout);
  const file = (source: string) =>
    `name: new\nmetric: loss\ncommand: [node, train.cjs, "\${args}"]\nlearn_from: ${source}\nrun_cap: 5\nseeds: {max: 3}\nparameters: {x: {min: 0.5, max: 40.0}, steps: 1, extra: [a, b]}`;
  for (const [source, dir] of [
    ["toy", ".sweep"],
    ["old.json", "elsewhere"],
  ]) {
    toy.write("new.yaml", file(source));
    expect((await toy.sweep("run", "new.yaml", "--dry-run", "--workers", "1", "--dir", dir)).stdout).toMatch(
      /^\w+ .*\bx=1(\.0)?\b/,
    );
  }
  toy.write("new.yaml", file("toy"));
  expect((await toy.sweep("run", "new.yaml", "--workers", "2")).status).toBe(0);
  const trials = toy.trials("new");
  const countOf = ({ params }) =>
    trials.filter((other) => JSON.stringify(other.params) === JSON.stringify(params)).length;
  expect(countOf(bestOf(trials))).toBe(3);
  expect(trials).toHaveLength(5 + 4 + 1);

  toy.write("new.yaml", file("toy").replace("{x:", "{y:"));
  const unrelated = await toy.sweep("run", "new.yaml", "--dry-run");
  expect([unrelated.status, unrelated.stderr]).toEqual([0, expect.stringContaining("without toy, which varied none")]);
  toy.write("new.yaml", file("tyo"));
  expect((await toy.sweep("run", "new.yaml")).stderr).toMatch(
    /new.yaml:4: learn_from names tyo, which is neither.*"toy"/,
  );
}, 120_000);

test("too small a budget names no winner, keep trims paused checkpoints, and new code starts from the old best", async () => {
  const toy = await searching(
    "early_terminate: true\nkeep: 1\nbudget: {steps: 16}\nparameters: {x: {min: 0.0, max: 1.0}, epochs: 90}",
  );
  const { status, stderr } = await toy.sweep("run", "toy.yaml", "--workers", "2");
  expect([status, stderr]).toEqual([
    1,
    expect.stringContaining("toy has no winner, because no trial reached its end in 16 steps"),
  ]);
  const trials = toy.trials();
  const kept = trials.filter(({ id }) => existsSync(join(toy.folder, ".sweep/work", id, "checkpoint/step")));
  expect(kept).toContain(bestOf(trials));
  const rungsOf = (some) => some.map(({ steps }) => Math.floor(Math.log2(steps.length))).sort();
  expect(rungsOf(kept)).toEqual([...new Set(rungsOf(trials))]);

  toy.write("toy.yaml", fileOf("method: bayes\nrun_cap: 4\nparameters: {x: {min: 0.0, max: 1.0}, epochs: 1}"));
  await toy.run("--name", "short");
  toy.write("train.sh", `${TRAIN}# edited`);
  const { stdout } = await toy.sweep(
    "run",
    "toy.yaml",
    "--name",
    "short",
    "--dry-run",
    "--workers",
    "1",
    "--set",
    "sampler_seed=5",
  );
  const nearest = toy
    .trials("short")
    .sort((a, b) => a.metrics.loss - b.metrics.loss)
    .slice(0, 2);
  expect(nearest.map(({ params }) => Number(params.x.toPrecision(4)))).toContain(Number(/x=([\d.]+)/.exec(stdout)[1]));
}, 120_000);
