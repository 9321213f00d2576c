// Steering keys together, with real trial processes, and a search that a release stored.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planSweep, readBest, readResults, runSweep } from "../../src/index.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { shellProject } from "../coordinator/shell-project.js";
import { scratch } from "../support/cli.js";

/** Release 0.1.0 ran this folder's sweep with three workers. Its files must never be made anew. */
test("a search that the first release stored keeps its proposals and carries on", async () => {
  const stored = (name: string) => readFileSync(join(packageRoot, "test/search/fixtures/release", name));
  const dir = scratch({ "results.sqlite": stored("results.sqlite") });
  const file = join(scratch({ "s.yaml": stored("s.yaml"), "t.sh": stored("t.sh") }), "s.yaml");
  const trialsOf = async (name: string) =>
    (await readResults("s", { dir })).trials.filter(({ experiment, seed }) => experiment === name && seed < 3);
  const [plain, floats] = [await trialsOf("plain"), await trialsOf("floats")];

  expect((await runSweep(file, { dir, only: ["plain"] })).planned).toMatchObject({ reused: 17, pruned: 12, new: 0 });
  await runSweep(file, { dir, only: ["plain"], set: ["run_cap=16"], workers: 2 });
  const longer = (await trialsOf("plain")).map(({ id, state }) => [id, state]);
  expect([longer.length, longer.slice(0, 28)]).toEqual([32, plain.map(({ id, state }) => [id, state])]);

  // The release gave a program 1 for 1.0, so these trials run again, but with the same proposals.
  const { missing } = await planSweep(file, { dir, only: ["floats"] });
  expect(missing.map(({ params }) => params)).toEqual(floats.map(({ params }) => params));
});

test("gp goes with seeds, folds, start, conditions, constraints and early stopping, and resumes", async () => {
  const toy = shellProject(
    `metric: loss
method: gp
run_cap: 6
folds: 2
early_terminate: {type: asha, min_iter: 1, eta: 2}
start: [{x: 40, n: 2}]
constraints: ["x * n <= 80"]
parameters: {seed: [1, 2], x: {min: 1, max: 60}, n: [1, 2, 3], m: {values: [1, 2], when: {n: 3}}}`,
    "for step in 2 1; do say $((x + step + seed + SWEEP_FOLD)); done",
  );
  await toy.run({ workers: 2 });
  const first = await toy.trials();
  await toy.run({ workers: 2, set: ["run_cap=13"] });
  const trials = await toy.trials();
  expect([trials.length, trials[0].params]).toEqual([52, { x: 40, n: 2, seed: 1 }]);
  expect(trials.slice(0, 24).map(({ id }) => id)).toEqual(first.map(({ id }) => id));
  expect(trials.filter(({ params: { x, n, m } }) => x * n > 80 || (n === 3) !== (m !== undefined))).toEqual([]);
  expect((await toy.run({ set: ["run_cap=13"] })).planned).toMatchObject({ new: 0 });
});

test("a population passes its checkpoints on, and can be continued after keep has tidied it", async () => {
  const toy = shellProject(
    "metric: {name: loss, goal: maximize}\nmethod: pbt\npopulation: {size: 3, generations: 2, interval: 1}\nkeep: 1\nparameters: {x: {min: 1, max: 50}}",
    `sum=$(($(cat "$SWEEP_CHECKPOINT_DIR/sum" || echo 0) + x)); echo $sum > "$SWEEP_CHECKPOINT_DIR/sum"
echo "{\\"step\\": $SWEEP_UNTIL_STEP, \\"loss\\": $sum}"`,
  );
  await toy.run();
  expect((await toy.trials()).filter(toy.hasOutput).map(({ lineage }) => lineage.generation)).toEqual([1, 1, 1]);
  expect((await toy.run({ set: ["population.generations=3"] })).planned).toMatchObject({ reused: 6, new: 3 });
  const trials = await toy.trials();
  for (const { metrics, params, lineage } of trials) {
    expect(metrics.loss).toBe(params.x + (trials.find(({ id }) => id === lineage.parent)?.metrics.loss ?? 0));
  }
  const [best] = await readBest(undefined, toy);
  expect(best.metrics.loss).toBe(Math.max(...trials.map(({ metrics }) => metrics.loss)));
});

test("an objective that no trial reports is pointed out once, and ends the search", async () => {
  const toy = shellProject(
    "objectives: [{name: loss}, {name: sise, goal: minimize}]\nmethod: gp\nbudget: {failures: 2}\nparameters: {x: {min: 0.0, max: 1}}",
    `echo '{"loss": 1, "size": 2}'`,
  );
  expect((await toy.run()).halts).toEqual([expect.stringContaining("failures and no success")]);
  expect(toy.notices.filter((line) => /no finite "sise".*Did you mean "size"/.test(line))).toHaveLength(1);
});

test.each([
  ["start: [{x: 1}]\nexperiments: {base: , tuned: {parameters: {x: [1, 2]}}}", /experiment base .* move start/],
  ["constraints: [x < 2]\nexperiments: {base: , tuned: {parameters: {x: [1, 2]}}}", /base .* move constraints/],
  ["start: [{seed: 1}]\nparameters: {seed: [1, 2]}", /"seed". It is taken as seeds/],
])("a name that an experiment lacks is explained: %#", async (lines, message) => {
  await expect(shellProject(lines).run()).rejects.toThrow(message);
});
