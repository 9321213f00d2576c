import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planSweep, readBest, readExport } from "../../src/index.js";
import { project } from "../project/support.js";
import { script, shellProject } from "./shell-project.js";

const SEARCH = "metric: loss\nmethod: bayes\nrun_cap: 14\nparameters: {x: {min: 0.0, max: 1.0}, epochs: 10}";

test.each([
  [["epochs=1", "run_cap=1"]],
  [["run_cap=1"]],
  [["method=random", "run_cap=2"]],
  [["sampler_seed=3", "run_cap=2"]],
])("a run with %j costs a finished search nothing", async (set) => {
  const toy = shellProject(SEARCH);
  await toy.run({ workers: 4 });
  const ids = (await toy.trials()).map(({ id }) => id);
  await toy.run({ set });
  toy.starts();
  await toy.run();
  expect(toy.starts()).toEqual([]);
  expect((await toy.trials()).map(({ id }) => id)).toEqual(ids);
});

test("a search keeps its history while its experiment is out of the file", async () => {
  const toy = shellProject(`${SEARCH}\nexperiments: {a: }`);
  await toy.run({ workers: 4 });
  toy.edit("metric: loss\nparameters: {x: 2}\nexperiments: {b: }");
  await toy.run();
  toy.edit(`${SEARCH}\nexperiments: {a: }`);
  expect((await toy.run()).planned).toMatchObject({ reused: 14, new: 0 });
});

test("a parameter that lists seeds is averaged over, and its trials are the same as when it is searched", async () => {
  const toy = shellProject("metric: loss\nparameters: {seed: [1, 4, 7], x: [0, 10]}", "say $((seed + x))");
  await toy.run({ set: ["seed_parameter=false"] });
  expect(await readBest(undefined, toy)).toMatchObject([{ params: { seed: 1, x: 0 }, metrics: { loss: 1 } }]);
  expect((await toy.run()).planned).toMatchObject({ reused: 6, new: 0 });
  expect(toy.notices.join()).toContain("seed is taken as seeds");
  const [best] = await readBest(undefined, toy);
  expect([best.params, best.metrics]).toEqual([{ x: 0 }, { loss: 4 }]);
  expect((await toy.trials()).map(({ seed, params }) => `${seed}=${params.seed}`).slice(0, 3)).toEqual([
    "1=1",
    "4=4",
    "7=7",
  ]);
});

test.each([
  ["fold: [0, 1]", { x: 1 }],
  ["train.seed: [0, 1]", { x: 1 }],
  ["train: {parameters: {seed: [0, 1]}}", { x: 1 }],
  ["train: {parameters: {a: 5, seed: [0, 1]}}", { x: 1, train: { a: 5 } }],
])("the luckiest of %s does not win", async (parameter, params) => {
  const name = parameter.startsWith("fold") ? "fold" : "train.seed";
  const script = 'echo "{\\"loss\\": $(($1 ? 3 : $2 * 10))}"';
  const toy = project(
    { "t.sh": script },
    `command: [sh, t.sh, "\${param:x}", "\${param:${name}}"]\nparameters: {x: [0, 1], ${parameter}}`,
  );
  expect((await toy.run()).losses).toEqual([0, 10, 3, 3]);
  const [best] = await readBest(undefined, toy);
  expect([best.params, best.metrics]).toEqual([params, { loss: 3 }]);
});

test("folds are trials of their own, which export and import whole", async () => {
  const toy = shellProject(
    "metric: loss\nfolds: 3\nseeds: [1, 2]\nparameters: {x: [0, 10]}",
    "say $((x + SWEEP_FOLD))",
  );
  await toy.run();
  const trials = await toy.trials();
  expect(new Set(trials.map(({ id }) => id)).size).toBe(12);
  for (const { fold, params, metrics } of trials) expect(metrics.loss).toBe(params.x + fold);
  expect(await readBest(undefined, toy)).toMatchObject([{ params: { x: 0 }, metrics: { loss: 1 } }]);
  expect((await toy.run({ set: ["folds=2"] })).planned).toMatchObject({ reused: 0, new: 8 });

  await toy.run();
  const { stdout } = await toy.sweep(["export"]);
  toy.write("e.json", stdout);
  expect(JSON.parse(stdout)[0].export.format).toBe(2);
  expect(readExport(join(toy.folder, "e.json")).trials).toHaveLength(12);
  await toy.sweep(["import", "e.json", "--dir", "other"]);
  expect((await toy.sweep(["export", "--dir", "other"])).stdout).toBe(stdout);
});

test("with two objectives, best gives the front", async () => {
  const body = 'echo "{\\"loss\\": $x, \\"speed\\": $((x == 3 ? 0 : x))}"';
  const toy = shellProject(
    "objectives: [{name: loss}, {name: speed, goal: maximize}]\nparameters: {x: [1, 2, 3, 4]}",
    body,
  );
  await toy.run();
  expect((await readBest(undefined, toy)).map(({ params }) => params.x)).toEqual([1, 2, 4]);
});

const STAGES = `metric: loss
experiments:
  tune: {program: tune.sh, after: first, parameters: {init: "\${best:first}", y: [100, 200]}}
  first: {parameters: {x: [3, 2, 5]}}`;
const TUNE = { "tune.sh": script('say $(($(cat "$init/x") + y))') };

test("a stage starts from the best output of the one before, and runs again only when that changes", async () => {
  const toy = shellProject(STAGES, undefined, TUNE);
  const tuned = async () =>
    (await toy.trials()).filter((trial) => trial.experiment === "tune").map(({ metrics }) => metrics.loss);
  await expect(toy.run({ only: ["tune"] })).rejects.toThrow(/s.yaml:6: tune comes after first, which has not finished/);
  expect(await planSweep(join(toy.folder, "s.yaml"), toy)).toMatchObject({ planned: { new: 3 }, unplanned: 2 });
  await toy.run();
  expect(await tuned()).toEqual([102, 202]);
  expect((await toy.run({ only: ["tune"] })).planned).toMatchObject({ reused: 2, new: 0 });
  expect((await toy.run({ set: ["first.x=[3,2,5,9]"] })).planned).toMatchObject({ reused: 5, new: 1 });
  await toy.run({ set: ["first.x=[1,2]"] });
  expect(await tuned()).toEqual([101, 201]);
});

test("a stage whose predecessor failed, or left no output, does not start", async () => {
  const toy = shellProject(STAGES, "exit 1", TUNE);
  expect((await toy.run()).halts).toEqual(["tune cannot start, because first has not completed."]);
  toy.write("t.sh", script("say $x"));
  const { status, stderr } = await toy.sweep(["run", "s.yaml"]);
  expect([status, stderr]).toEqual([1, expect.stringContaining("the best of first, has no output here")]);
});

test("a search that only fails stops, shows its error once, and exits with 1", async () => {
  const toy = shellProject(
    "metric: loss\nmethod: bayes\nparameters: {x: {min: 0.0, max: 1.0}}",
    "echo no torch >&2; exit 1",
  );
  const { status, stderr } = await toy.sweep(["run", "s.yaml", "--workers", "1"]);
  expect(status).toBe(1);
  expect(stderr).toMatch(
    /5 trials failed:\n {2}\w+ and 4 more {2}.*no torch\ns was stopped after 5 failures and no success/,
  );
  toy.starts();
  await toy.run({ set: ["budget.failures=2"] });
  expect(toy.starts()).toHaveLength(2);
});

test("quick failures do not stop a search while a slow trial may yet succeed", async () => {
  const body = "if [ $x = 1 ]; then until [ $(wc -l < ../starts) = 6 ]; do sleep 0.05; done; say 1; else exit 1; fi";
  const toy = shellProject("metric: loss\nbudget: {failures: 2}\nparameters: {x: [1, 2, 3, 4, 5, 6]}", body);
  expect(await toy.run({ workers: 2 })).toMatchObject({ trials: { completed: 1, failed: 5 }, halts: [] });
});

test("budget.time keeps what is finished and what is saved, and the same command carries on", async () => {
  const body = `saved="$SWEEP_CHECKPOINT_DIR/saved"
if [ -e "$saved" ]; then say 0; elif [ $x = 1 ]; then say 1; else touch "$saved" ../ready; sleep 100; fi`;
  const toy = shellProject("metric: loss\nparameters: {x: [1, 2]}", body);
  await toy.run({ set: ["x=1"] });
  for (let seconds = 0.3; !existsSync(join(toy.folder, "../ready")); seconds *= 2) {
    const summary = await toy.run({ set: [`budget.time=${seconds}`] });
    expect(summary).toMatchObject({ ending: "out of time", trials: { completed: 1, queued: 1 } });
  }
  expect((await toy.run({ set: ["budget.time=1h"] })).ending).toBe("finished");
  expect((await toy.trials()).map(({ metrics }) => metrics.loss)).toEqual([1, 0]);
});

test("budget.trial_time fails a trial that goes on printing", async () => {
  const toy = shellProject("metric: loss\nbudget: {trial_time: 0.5}", "while :; do say 1; sleep 0.05; done");
  expect((await toy.run()).errors).toMatchObject([{ trials: 1, error: expect.stringContaining("trial_time") }]);
});

test("keep leaves the outputs of the best configurations, and those that another sweep has", async () => {
  const toy = shellProject("metric: loss\nseeds: [1, 2]\nparameters: {x: [4, 1, 3, 2]}");
  await toy.run({ set: ["name=other", "x=4", "seeds=[1]"] });
  await toy.run({ set: ["keep=2"] });
  const kept = (await toy.trials()).filter(toy.hasOutput).map(({ params, seed }) => `${params.x}/${seed}`);
  expect(kept).toEqual(["4/1", "1/1", "1/2", "2/1", "2/2"]);
  const [{ outputs }] = await readBest(undefined, toy);
  expect(outputs.map((folder) => readFileSync(join(folder, "x"), "utf8"))).toEqual(["1\n", "1\n"]);
});

test("the limit on trials counts all experiments together", async () => {
  const toy = shellProject("parameters: {x: {min: 1, max: 300000}}\nexperiments: {a: , b: }");
  await expect(toy.run()).rejects.toThrow(/s.yaml:5: the experiments have 600,000 trials together/);
});
