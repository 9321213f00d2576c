import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { load, refusal, withParameter } from "./support.js";

const CLEAN = `name: toy
task: mentions
run_cap: 10
seeds: [1, 2]
parameters:
  corpus: ~/my corpora/onto notes
  rho: [0.1, 0.25]
  train_tau:
    min: 0.05
    max: 0.5
`;
const PARAMETERS = { corpus: "~/my corpora/onto notes", rho: [0.1, 0.25], train_tau: { min: 0.05, max: 0.5 } };
const AS_OBJECT = { $schema: "sweep.schema.json", name: "toy", task: "mentions", run_cap: 10, seeds: [1, 2] };

test.each(
  Object.entries({
    clean: CLEAN,
    "a byte-order mark and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    "UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
    "big-endian UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le").swap16(),
    "document markers": `%YAML 1.1\n---\n${CLEAN}...\n`,
    "a last empty document": `${CLEAN}---\n`,
    JSON: JSON.stringify({ ...AS_OBJECT, parameters: PARAMETERS }),
    "JSON with a comment": `// Ours\n${JSON.stringify({ ...AS_OBJECT, parameters: PARAMETERS })}`,
    "a Markdown fence": ["```yaml", CLEAN, "```"].join("\n"),
    "JSON with tabs": JSON.stringify({ ...AS_OBJECT, parameters: PARAMETERS }, null, "\t"),
    tabs: CLEAN.replaceAll("  ", "\t"),
    "a tab among spaces": CLEAN.replace("  rho", "\trho"),
    "no-break spaces": CLEAN.replaceAll("  ", "\u00a0\u00a0").replaceAll(": ", ":\u00a0"),
    "ρ and τ": CLEAN.replace("rho", "ρ").replace("tau", "τ"),
    "quoted numbers": CLEAN.replace(/[\d.]+/g, '"$&"'),
    tags: CLEAN.replace("0.05", "!!float 5e-2").replace("[1, 2]", "!!python/tuple [1, 2]"),
    "a decimal comma where one number stands": CLEAN.replace("0.05", "0,05"),
    "anchors and merge keys": `defaults: &low {min: 0.05, max: 9}\nx-high: &high {max: 8}\n${CLEAN}`.replace(
      "    min: 0.05\n    max: 0.5",
      "    max: 0.5\n    <<: [*low, *high]",
    ),
  }),
)("reads %s", (_form, content) => {
  expect(load(content)).toMatchObject({ name: "toy", runCap: 10, experiments: [{ seeds: [1, 2] }], warnings: [] });
  expect(load(content).experiments[0].space).toEqual({
    corpus: { values: ["~/my corpora/onto notes"] },
    rho: { values: [0.1, 0.25] },
    train_tau: { distribution: "uniform", min: 0.05, max: 0.5 },
  });
});

test("refuses tabs whose width decides the nesting", () => {
  const text = "program: a.py\nparameters:\n  x:\n\tvalue: 1\n";
  expect(refusal(() => load(text))).toMatch(/^toy.yaml:4: tabs and spaces are mixed/);
});

describe("a command's values", () => {
  test.each([
    ["[1e-3, 1E3, .5, 2_000, −2]", [0.001, 1000, 0.5, 2000, -2]],
    ["[True, no, y, null]", [true, false, "y", null]],
    ['["1", "true", "0,1", ""]', ["1", "true", "0,1", ""]],
    [
      "[007, 12345678901234567890, .inf, 2024-01-01, 1:30]",
      ["007", "12345678901234567890", "inf", "2024-01-01", "1:30"],
    ],
    ["[16,32, 64]", [16, 32, 64]],
    ["[0,1,2]", [0, 1, 2]],
    ["64,32", ["64,32"]],
    ["{value: [1, 2]}", [[1, 2]]],
    ["{values: [{a: 1}, [2]]}", [{ a: 1 }, [2]]],
  ])("%s", (definition, values) => {
    expect(load(withParameter(definition)).experiments[0].space.x).toEqual({ values });
  });

  test("~ is the home folder, since no shell expands it", () => {
    const spec = load("program: ~/my code/a.py\ncommand: [~/bin/run, ~x]\nparameters: {data: ~/data}");
    expect(spec.task).toMatchObject({
      program: join(homedir(), "my code/a.py"),
      command: [join(homedir(), "bin/run"), "~x"],
    });
    expect(spec.experiments[0].space.data).toEqual({ values: [join(homedir(), "data")] });
  });

  test("words of the command, and names, stay as written", () => {
    const spec = load("name: 1.10\ncommand: [run, 1.0, 1e-3, no, 010]\nexperiments: {2: , 1: , on: }");
    expect(spec).toMatchObject({ name: "1.10", task: { command: ["run", "1.0", "1e-3", "no", "010"] } });
    expect(spec.experiments.map(({ name }) => name)).toEqual(["2", "1", "on"]);
  });
});
