import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { sweepJsonSchema } from "../../src/spec/json-schema.js";
import { loadSpec } from "../../src/spec/load.js";
import { packageRoot } from "../../src/support/machine/package.js";

const read = (...path: string[]) => readFileSync(join(packageRoot, ...path), "utf8");
const published = JSON.parse(read("sweep.schema.json"));
const editor = z.fromJSONSchema(published);

test("sweep.schema.json is current (npm run schema writes it) and ships in the package", () => {
  expect(published).toEqual(sweepJsonSchema());
  expect(JSON.parse(read("package.json")).files).toContain("sweep.schema.json");
});

test.each(readdirSync(join(packageRoot, "sweeps")).filter((name) => name.endsWith(".yaml")))(
  "%s passes the schema and loads without a warning",
  (name) => {
    expect(editor.safeParse(parse(read("sweeps", name), { merge: true })).error).toBeUndefined();
    expect(loadSpec(join(packageRoot, "sweeps", name)).warnings).toEqual([]);
  },
);

test.each([
  ["method: bayse", false],
  ["parameters: {lr: {valeus: [1]}}", false],
  ["parameters: {lr: {distribution: log_uniform_values, min: 0, max: 1}}", false],
  ["parameters: {o: {parameters: {lr: {distribution: q_normal, q: 2}}}}", true],
  ["command: [train, --epochs, 10]", true],
])("the schema judges %s", (text, valid) => {
  expect(editor.safeParse(parse(text)).success).toBe(valid);
});
