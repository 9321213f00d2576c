// Damaged sweep files and flags, and the check that each gives a working search or a clean error.
import { writeFileSync } from "node:fs";
import { createSearch } from "../../src/search/create.js";
import { domainOf } from "../../src/search/domain.js";
import { loadSpec } from "../../src/spec/load.js";
import { InputError } from "../../src/support/errors.js";

const LAYERED = `name: layered
task: mentions
seeds: [1, 2]
confirm: {top: 2, seeds: [3]}
metric: {name: dev/f1, goal: maximize, target: 70}
x-base: &base {hidden: 100, epochs: "8"}
parameters:
  <<: *base
  τ: [0.2, 0.5]
experiments:
  plain:
  soft: {parameters: {ρ: [0.05, 0.1], w: {min: 1, max: 3}}}
profile: small
profiles:
  small: {confirm: null, timeout: 10m}
  big:
    experiments: {soft: {seeds: [4]}}
report:
  tables: [{name: main, columns: [{metric: f1}], rows: [{experiment: plain}, {experiment: soft, baseline: plain}]}]
`;
const WANDB = `program: train.py
project: digits
method: bayes
run_cap: 12
metric: {name: loss}
early_terminate: {type: hyperband, min_iter: 1, max_iter: 27, s: 2, eta: 3}
command:
  - \${env}
  - \${program}
parameters:
  lr: {distribution: log_uniform, min: -9.2, max: -1.0}
  batch: {distribution: q_log_uniform_values, min: 8, max: 256, q: 8}
  noise: {distribution: q_log_normal, mu: 1, sigma: 0.5, q: 0.1}
  optimizer:
    parameters:
      kind: {values: [adam, sgd], probabilities: [0.7, 0.3]}
      beta: {distribution: beta, a: 2, b: 5}
`;
const JSON_FORM = `{"command": ["node", "train.js", "\${args}"], "method": "sobol", "run_cap": 12, "inputs": ["data"],
\t"parameters": {"a": {"min": 0.0, "max": 1.0}, "b": {"value": [1, {"c": null}]},
\t\t"d": {"distribution": "q_uniform", "min": 0, "max": 9, "q": 2}, "e": {"distribution": "normal"}}}
`;
const FLAGS = ["seeds=[1]", "soft.ρ=0.1", "optimizer.kind=[a, b]", "metric.target=1", "method=grid", "confirm.top=1"];
// biome-ignore format: a table
const SYMBOLS = [
  "\t", "\n", "  ", ": ", "- ", "? ", ",", "[", "]", "{", "}", '"', "'", "#", "|", "&a ", "*a", "*base", "<<: ", "!!int ",
  "!!set ", "---\n", "%", "\\", ".", "=", "\r", "\0", "\ufeff", "\u00a0", "😀",
];
// biome-ignore format: a table
const WORDS = [
  "null", "~", "true", "[]", "{}", "[[]]", "[a: 1]", '""', "constructor", "__proto__", "toString", "parameters", "values",
  "value", "distribution", "default", "seeds", "metric", "q_beta", "inv_log_uniform", "random", "grid",
];
const NUMBERS = [
  "0",
  "-1",
  "0.5",
  "0,5",
  "1e308",
  "-1e308",
  "1e-320",
  "1e-12",
  "1e15",
  "9007199254740991",
  ".nan",
  "999",
];

function mutate(text, random) {
  const at = random.below(text.length + 1);
  const swap = (pattern, choices) => {
    const found = random.pick([...text.matchAll(pattern)]);
    return found ? text.slice(0, found.index) + random.pick(choices) + text.slice(found.index + found[0].length) : text;
  };
  const lines = text.split("\n");
  const line = random.below(lines.length);
  return random.pick([
    () => text.slice(0, at) + random.pick(SYMBOLS) + text.slice(at),
    () => text.slice(0, at) + text.slice(at + 1 + random.below(12)),
    () => text.slice(0, at),
    () => swap(/[a-z_]+|\[[^[\]]*\]|\{[^{}]*\}/g, WORDS),
    () => swap(/-?\d[\d.]*/g, NUMBERS),
    () => swap(/-?\d[\d.]*/g, NUMBERS),
    () => lines.toSpliced(line, 1).join("\n"),
    () => lines.toSpliced(line, 0, random.pick(lines)).join("\n"),
    () => lines.with(line, random.pick(["\t", " ", "    ", ""]) + lines[line].trimStart()).join("\n"),
  ])();
}

export function mutatedInput(random) {
  let text = random.pick([LAYERED, WANDB, JSON_FORM]);
  for (let edits = 1 + random.below(3); edits > 0; edits--) text = mutate(text, random);
  const bytes = random.below(20) === 0 ? Buffer.from(`\ufeff${text}`, "utf16le") : Buffer.from(text);
  if (random.below(30) === 0) bytes[random.below(bytes.length)] = random.below(256);
  const flag = random.pick(FLAGS);
  return { bytes, set: random.below(4) === 0 ? [random.pick([flag, mutate(flag, random)])] : [] };
}

function checkFinite(params) {
  JSON.stringify(params, (key, value) => {
    if (value === undefined || (typeof value === "number" && !Number.isFinite(value)))
      throw new Error(`${key} is ${value}`);
    return value;
  });
}

/** Gives "loaded" or "refused", and throws for anything else. */
export function tryInput({ bytes, set }, file) {
  writeFileSync(file, bytes);
  try {
    const spec = loadSpec(file, { set });
    for (const experiment of spec.experiments) {
      domainOf(experiment).probes.forEach(checkFinite);
      // Twelve configurations take TPE past its first, Sobol, draws.
      const search = createSearch({ ...spec, runCap: Math.min(spec.runCap ?? 12, 12) }, experiment, []);
      for (let batch = search.ask(1); batch.length > 0; batch = search.ask(1)) {
        for (const proposal of batch) {
          checkFinite(proposal.params);
          search.tell(proposal, { state: "completed", value: proposal.configuration % 5 });
        }
      }
    }
    return "loaded";
  } catch (error) {
    if (error instanceof InputError && error.location && !/undefined|NaN|\[object /.test(error.reason))
      return "refused";
    throw error;
  }
}
