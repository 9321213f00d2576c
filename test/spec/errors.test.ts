import { expect, test } from "vitest";
import { load, refusal, withParameter } from "./support.js";

const TABLE = "report:\n  tables:\n    - name: t\n      columns: [{metric: loss}]\n      rows:\n";

test.each([
  ["paramters: {}", 2, 'unknown key "paramters". Did you mean "parameters"?'],
  ["paramters: &p {}", 2, 'Did you mean "parameters"?'],
  ["lr: {values: [1]}", 2, 'put it under "parameters"'],
  ["method: bayse", 2, 'method cannot be "bayse". Did you mean "bayes"?'],
  ["metric:\n  name: loss\n  goal: maximise", 4, 'Did you mean "maximize"?'],
  ["metric:\n  nmae: loss", 3, 'unknown key "nmae" in metric. Did you mean "name"?'],
  ["metric: {goal: maximize}", 2, 'metric needs the key "name".'],
  ["seeds:\n  - 1\n  - 1.5", 4, "seeds[1] must be a whole number, but is 1.5."],
  ["seeds: [1, 1]", 2, "the seed 1 is listed twice"],
  ["seeds: []", 2, "seeds cannot be empty."],
  ["confirm: {top: 2}", 2, 'confirm needs the key "seeds".'],
  ["run_cap: 1,000", 2, "Write 1.000 or 1000."],
  ["timeout: soon", 2, "such as 90s, 10m or 2h"],
  ["early_terminate: {type: hyperband, max_iter: 27}", 2, "needs min_iter, or both max_iter and s"],
  ["early_terminate: {type: hyperband, min_iter: 1, eta: 1}", 2, "eta must be above 1"],
  ["task: mentions", 1, "a built-in task takes no program"],
  ["command: python train.py ${args}", 2, '["python", "train.py", "${args}"]'],
  ["command: [python, ${args}]", 2, "put a macro in quotes"],
  ["experiments:\n  a:\n    run_cap: 3", 4, "It belongs at the top of the file"],
  ["parameters: {lr: 1}\nexperiments:\n  a:\n    lr: 3", 5, 'put it under "parameters"'],
  ["profile: smal\nprofiles: {small: }", 2, 'Did you mean "small"?'],
  ["profiles:\n  unused:\n    parameters:\n      x: {min: 1}", 5, 'x needs the key "max".'],
  ["experiments: {span: }\nprofiles:\n  p:\n    experiments:\n      spam: {}", 6, 'Did you mean "span"?'],
  [`experiments: {span: }\n${TABLE}        - experiment: spam`, 8, 'there is no experiment "spam"'],
  [`profiles:\n  big:\n${TABLE.replace(/^(?=.)/gm, "    ")}            - experiment: spam`, 9, 'no experiment "spam"'],
  [`${TABLE}        - {experiment: default, lable: x}`, 7, 'Did you mean "label"?'],
  [`${TABLE}        - {experiment: default, baseline: x}`, 7, "is no other row"],
  ["parameters:\n  a: 1\n  a: 2", 4, '"a" is given twice: here and at toy.yaml:3.'],
  ["parameters:\n  rho: 1\n  ρ: 2", 4, "both mean rho"],
  ["parameters:\n  lr:0.1", 2, 'Put a space after each ":"'],
  ["parameters:\n  a: 1\n b: 2", 4, "Check the indentation"],
  ["parameters: {__proto__: 1}", 2, "cannot be a key"],
  ["x-a: &base {}\nparameters: *bsae", 3, 'Did you mean "base"?'],
  ["parameters: &self {a: *self}", 2, "names no anchor"],
  ["parameters: !include other.yaml", 2, "the tag !include is not supported"],
  ["---\nprogram: other.py", 2, "a second YAML document"],
])("%j is refused on line %i", (lines, line, mend) => {
  const message = refusal(() => load(`program: train.py\n${lines}\n`));
  expect(message).toContain(mend);
  expect(message).toMatch(new RegExp(`^toy.yaml:${line}: `));
});

test.each([
  ["", "x has no value"],
  ["[]", "needs at least one value"],
  ["{valeus: [1]}", 'Did you mean "values"?'],
  ["{values: 3}", "x.values must be a list"],
  ["{value: 1, values: [2]}", "both value and values"],
  ["{value: 1, min: 2}", "takes nothing else"],
  ["{min: 2, max: 1}", "Make min the smaller"],
  ["{mu: 1}", "needs value, values, min and max, or a distribution"],
  ["{distribution: loguniform, min: 1, max: 2}", 'Did you mean "log_uniform"?'],
  ["{distribution: categorical}", "x needs values."],
  ["{distribution: uniform, min: 1, max: 2, q: 1}", "Use distribution: q_uniform."],
  ["{distribution: int_uniform, min: 0.5, max: 2}", "x.min must be a whole number"],
  ["{distribution: log_uniform_values, min: 0, max: 2}", "x.min must be above 0"],
  ["{distribution: log_uniform, min: 1, max: 1024}", "Did you mean log_uniform_values?"],
  ["{distribution: q_uniform, min: 0, max: 1, q: 1e-320}", "too large or too small"],
  ["{distribution: q_log_uniform_values, min: 1e-5, max: 1e-2}", "holds no multiple of q, which is 1 by default"],
  ["{distribution: q_log_uniform_values, min: 1e-5, max: 1}", "holds only one multiple of q"],
  ["{values: [a, b], probabilities: [1]}", "2 values but 1 probabilities"],
  ["{values: [a, b], probabilities: [0.5, 0.2]}", "add up to 0.7"],
  ["{parameters: {y: 1}, value: 2}", "cannot stand beside parameters"],
  ["0,01", "Write 0.01 for a number"],
  ["[0,1, 0,5]", "Write 0.1 for one number"],
  ["[0,1; 0,5]", "decimal comma"],
  ["[1,5, 2,5]", "decimal comma"],
  ["[0,05]", "decimal comma"],
  ["{min: 0,1, max: 0,5}", "decimal comma"],
  ["“adam”", "curly quotes"],
])("the parameter %j is refused", (definition, mend) => {
  const message = refusal(() => load(withParameter(definition)));
  expect(message).toContain(mend);
  expect(message).toMatch(/^toy.yaml:4: /);
});

test("a file must say what to run", () => {
  expect(refusal(() => load("# nothing\n"))).toContain("the file is empty");
  expect(refusal(() => load("- a\n"))).toContain("the file must be a set of keys");
  expect(refusal(() => load("parameters: {a: 1}"))).toContain("nothing says what to run");
});

test("each limit is refused by name", () => {
  const tower = Array.from({ length: 30 }, (_, at) => `x-${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`);
  const chain = Array.from({ length: 80 }, (_, at) => `x-${at + 1}: &a${at + 1} [*a${at}]`);
  expect(refusal(() => load(["x-0: &a0 x", ...tower].join("\n")))).toContain("1,000,000 values");
  expect(refusal(() => load(["x-0: &a0 x", ...chain].join("\n")))).toContain("64 levels");
  expect(refusal(() => load(`x-0: &a ${"x".repeat(1e5)}\nx-1: [${"*a, ".repeat(200)}]`))).toContain("characters");
  expect(refusal(() => load(`a: ${"[".repeat(400_000)}${"]".repeat(400_000)}`))).toContain("64 levels");
  expect(refusal(() => load(`${"- ".repeat(400_000)}a\nb: 1`))).toContain("64 levels");
  const experiments = Array.from({ length: 1001 }, (_, at) => `e${at}`);
  expect(refusal(() => load(`program: a.py\nexperiments: {${experiments}}`))).toContain("1001 experiments");
  expect(refusal(() => load("#".repeat(2 ** 20 + 1)))).toContain("1 MiB");
});
