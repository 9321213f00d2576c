import { expect, test } from "vitest";
import { load, refusal, withParameter } from "./support.js";

test("a W&B file loads as it is, with one warning for the keys of its service", () => {
  const spec = load(`program: train.py
entity: lab
project: digits
description: A first sweep
method: bayes
run_cap: 30
controller: {type: local}
metric: {name: val_loss, target: 0.1, impute: worst}
early_terminate: {type: hyperband, s: 2, eta: 3, max_iter: 27, strict: true}
parameters:
  optimizer:
    parameters:
      name: {distribution: categorical, values: [adam, sgd], probabilities: [0.75, 0.25]}
  epochs: {distribution: constant, value: 27}
command:
  - \${env}
  - python3
  - \${program}
  - \${args_no_hyphens}
`);
  expect(spec.warnings).toEqual([expect.stringMatching(/:2: .*: entity, project, controller, metric.impute.$/)]);
  expect(spec).toMatchObject({
    task: { command: ["${env}", "python3", "${program}", "${args_no_hyphens}"] },
    earlyStopping: { rungs: [3, 9], eta: 3 },
    experiments: [{ metric: { name: "val_loss", goal: "minimize", target: 0.1 } }],
  });
  expect(spec.experiments[0].space).toEqual({
    optimizer: { parameters: { name: { values: ["adam", "sgd"], probabilities: [0.75, 0.25] } } },
    epochs: { values: [27] },
  });
});

test.each([
  ["{min: 0, max: 1}", "int_uniform"],
  ['{min: "0", max: "1"}', "int_uniform"],
  ["{min: 0.0, max: 1.0}", "uniform"],
  ["{min: 0, max: 1.}", "uniform"],
  ["{min: 1e1, max: 1e3}", "uniform"],
  ["{min: !!float 0, max: 1}", "uniform"],
  ["{min: 0, max: 1, distribution: uniform}", "uniform"],
])("%s is %s", (definition, distribution) => {
  expect(load(withParameter(definition)).experiments[0].space.x).toMatchObject({ distribution });
});

test.each([
  ["min_iter: 3", [3, 9, 27, 81]],
  ["min_iter: 1, eta: 1.5", [1, 2, 3, 5]],
  ["min_iter: 2, max_iter: 18", [2, 6]],
  ["max_iter: 5, eta: 2, s: 9", [1, 2]],
  ["min_iter: 8, max_iter: 18, s: 2", [8]],
  ["min_iter: 5, max_iter: 81, s: 4", [5, 9, 27]],
])("%s compares at %j", (keys, rungs) => {
  const spec = load(`program: a.py\nearly_terminate: {type: hyperband, ${keys}}`);
  expect(spec.earlyStopping?.rungs.slice(0, 4)).toEqual(rungs);
});

test("a grid over q_uniform steps from min and stops short of max, and says so", () => {
  const spec = load(withParameter("{distribution: q_uniform, min: 0.05, max: 0.35, q: 0.1}", "grid"));
  expect(spec.experiments[0].space.x).toEqual({ values: [0.05, 0.15, 0.25] });
  expect(spec.warnings).toEqual([expect.stringContaining("its last value is 0.25")]);
});

test.each([
  [withParameter("{distribution: log_uniform, min: 1, max: 5}"), "use log_uniform_values"],
  [withParameter("[1, 2, 1]"), "lists 1 more than once"],
  ["program: a.py\nseeds: 3", "is the one seed 3"],
  ["program: a.py\nmethod: random", "goes on until you stop it"],
  ["program: a.py\nseeds: [1, 2]\nconfirm: {top: 1, seeds: [2]}", "confirm adds no seed"],
])("warns of what is legal but seldom meant: %#", (text, warning) => {
  expect(load(text).warnings).toEqual([expect.stringContaining(warning)]);
});

test.each([
  [withParameter("{distribution: log_uniform, min: 1e-4, max: 0.1}"), "use log_uniform_values"],
  ["program: a.py\nparameters: {x: {values: [1]}}\nlr: {values: [1, 2]}", 'put it under "parameters"'],
  ["program: a.py\nparameters: {x: {values: [1]}}\ngoal: maximize", 'Put it under "metric"'],
])("refuses what W&B would run, but as another sweep than was meant: %#", (text, cause) => {
  expect(refusal(() => load(text))).toContain(cause);
});
