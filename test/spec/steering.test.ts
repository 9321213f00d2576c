import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, sweep } from "../support/cli.js";
import { load, refusal } from "./support.js";

const first = (lines: string, options = {}) => load(`program: train.py\n${lines}\n`, options).experiments[0];

test("resources, budget and keep are read in the units that people write", () => {
  const spec = load(`program: train.py
resources: {gpus: 0.5, cpus: 8, memory: 32GB, tags: a100}
budget: {time: 8h, trial_time: 30m, failures: 5}
keep: 2
experiments:
  small:
  large: {resources: {gpus: 2, memory: 1.5Gi}}
`);
  expect(spec.experiments.map(({ resources }) => resources)).toEqual([
    { gpus: 0.5, cpus: 8, memoryBytes: 32 * 2 ** 30, tags: ["a100"] },
    { gpus: 2, memoryBytes: 1.5 * 2 ** 30 },
  ]);
  expect(spec).toMatchObject({ budget: { seconds: 28_800, trialSeconds: 1800, failures: 5 }, keep: 2 });
});

test("--set changes one key of a budget, and a plain env stays a parameter", () => {
  const spec = load("program: train.py\nbudget: {failures: 2}\n", {
    set: ["budget.time=5m", "env=CartPole", "fold=2"],
  });
  expect(spec.budget).toEqual({ seconds: 300, failures: 2 });
  expect(spec.experiments[0].space).toEqual({ env: { values: ["CartPole"] }, fold: { values: [2] } });
});

test("an experiment's own program wins over a shared command that names another", () => {
  const spec = load(`command: [node, main.js, "\${args}"]
env: {MODE: 1}
experiments:
  ours:
  theirs: {program: baseline.py}
`);
  expect(spec.task).toMatchObject({ command: ["node", "main.js", "${args}"], env: { MODE: "1" } });
  expect(spec.experiments.map(({ task }) => task)).toMatchObject([
    undefined,
    { command: ["${env}", "${interpreter}", "${program}", "${args}"], program: "baseline.py", env: { MODE: "1" } },
  ]);
});

test("a group's condition holds for each of its parameters, and start takes dotted names", () => {
  const { conditions, start } = first(`start: [{sgd.momentum: 0.9, optimizer: sgd}]
parameters:
  optimizer: [adam, sgd]
  sgd: {when: {optimizer: sgd}, parameters: {momentum: [0.5, 0.9], nesterov: [true, false]}}`);
  expect(conditions).toEqual([
    { path: ["sgd", "momentum"], when: { optimizer: ["sgd"] } },
    { path: ["sgd", "nesterov"], when: { optimizer: ["sgd"] } },
  ]);
  expect(start).toMatchObject([{ params: { sgd: { momentum: 0.9 }, optimizer: "sgd" }, location: { line: 2 } }]);
});

test("a command's numbers keep the types that the file gave them", () => {
  const { space, typed } = first(`method: random
run_cap: 1
parameters: {both: [1, 1.0], drop: [0.0, 0.5], count: 3, sizes: {value: [1.0, 2]}, share: {min: 0.0, max: 1.0}}`);
  expect(space).toMatchObject({ both: { values: [1, "1.0"] }, drop: { values: [0, 0.5] } });
  expect(typed?.({ both: "1.0", drop: 0, count: 3, sizes: [1, 2], share: 1 })).toEqual({
    both: { $float: 1 },
    drop: { $float: 0 },
    count: 3,
    sizes: [{ $float: 1 }, 2],
    share: { $float: 1 },
  });
  expect(typed?.({ both: 1, drop: 0.5 })).toEqual({ both: 1, drop: 0.5 });
});

test.each([
  ["parameters: {seed: [1, 4, 7]}", [1, 4, 7], "seed"],
  ["parameters: {seed: {min: 0, max: 2}}", [0, 1, 2], "seed"],
  ["seed_parameter: rng\nparameters: {rng: [5, 6]}", [5, 6], "rng"],
  ["seed_parameter: false\nparameters: {seed: [1, 4]}", [1], undefined],
  ["parameters: {random_seed: [1, 4]}", [1, 4], "random_seed"],
  ["parameters: {train.seed: [1, 4]}", [1, 4], "train.seed"],
  ["parameters: {train: {parameters: {dataSeed: [1, 4]}}}", [1, 4], "train.dataSeed"],
  ["parameters: {fold: [0, 1, 2]}", [0, 1, 2], "fold"],
  ["parameters: {k_fold: [5, 10]}", [1], undefined],
  ["parameters: {use_seed: [0, 1]}", [1], undefined],
  ["parameters: {seed: 42}", [1], undefined],
  ["parameters: {seed: [a, b]}", [1], undefined],
])("%j has the seeds %j", (lines, seeds, seedParameter) => {
  const experiment = first(lines);
  expect([experiment.seeds, experiment.seedParameter]).toEqual([seeds, seedParameter]);
  expect(Object.keys(experiment.space)).toHaveLength(seedParameter ? 0 : 1);
});

test("a profile's objectives replace the file's metric", () => {
  const lines =
    "metric: loss\nprofiles: {two: {objectives: [{name: f1, goal: maximize}, {name: size, goal: minimize}]}}";
  expect(first(lines, { profile: "two" })).toMatchObject({
    metric: { name: "f1", goal: "maximize" },
    objectives: [{ name: "f1" }, { name: "size", goal: "minimize" }],
  });
});

test("an unknown key is a warning in a W&B file, and an error in one of ours", () => {
  const wandb = "program: train.py\nAGENT_COUNT: 4\nparameters: {x: {values: [1]}}\n";
  expect(load(wandb).warnings).toEqual([expect.stringMatching(/:2: ignoring the unknown key "AGENT_COUNT"/)]);
  expect(refusal(() => load(`${wandb}seeds: [1]\n`))).toMatch(/:2: unknown key "AGENT_COUNT"/);
  expect(refusal(() => load(`${wandb}run_caps: 3\n`))).toMatch(/:4: .*Did you mean "run_cap"/);
});

test.each([
  ["resources: {gpus: 1.5}", 2, "whole cards"],
  ["resources:\n  memory: 32", 3, "a size with its unit"],
  ["budget:\n  time: soon", 3, "budget.time must be seconds"],
  ["method: pbt", 2, "needs population"],
  ["metric: a\nobjectives: [{name: a}, {name: b}]", 3, "Keep one of them"],
  ["objectives: [{name: f1}, {name: f1}]", 2, "listed twice"],
  ["folds: 1", 2, "at least 2"],
  ["patterns: ['loss=(\\S+)']", 2, "names no metric"],
  ["patterns:\n  - 'loss=(?<loss>\\S+'", 3, "cannot be read"],
  ["parameters:\n  optimizer: [a]\n  x: {value: 1, when: {optimiser: a}}", 4, 'Did you mean "optimizer"'],
  ["parameters: {rate: [1]}\nstart:\n  - {rte: 1}", 4, 'Did you mean "rate"'],
  ["seeds: [2, 3]\nparameters: {seed: [1, 4]}", 3, "would pick a lucky seed. Remove the key seeds"],
  ["method: random\nparameters: {seed: {min: 1, max: 99}}", 3, "would pick a lucky seed. List its values"],
  ["seeds: [2, 3]\nparameters: {fold: [0, 1]}", 3, "would pick a lucky fold. Remove fold and give the number"],
  ["parameters:\n  fold: [0, 1]\n  seed: [1, 2]", 3, "only one of seed and fold .* folds: 5"],
  ["seed_parameter: rng", 2, 'no parameter "rng"'],
  ["experiments:\n  first:\n  then: {after: frist}", 4, 'Did you mean "first"'],
  ["experiments:\n  a: {after: b}\n  b: {after: a}", 3, "a after b after a"],
])("%j is refused on line %i", (lines, line, cause) => {
  expect(refusal(() => first(lines))).toMatch(new RegExp(`^toy.yaml:${line}: .*${cause}`));
});

test("a program is looked for beside the file first, and then where the command is typed", async () => {
  const file = 'command: [sh, "${program}"]\nprogram: train.sh\nmetric: loss\n';
  const train = (loss) => `echo '{"loss": ${loss}}'`;
  const cwd = scratch({ "train.sh": train(1), "far/s.yaml": file, "near/s.yaml": file, "near/train.sh": train(2) });
  expect((await sweep(["run", join("far", "s.yaml")], { cwd })).stderr).toContain("Best: loss 1");
  const { stderr } = await sweep(["run", join("near", "s.yaml")], { cwd });
  expect(stderr).toContain("Best: loss 2");
  expect(stderr).toMatch(/warning: near.s.yaml:2: running .*near.train.sh.* and not /);
});
