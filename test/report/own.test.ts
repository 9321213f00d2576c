// A table or figure of the user's own.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reportFiles } from "../../src/report/files.js";
import { writeExport } from "../../src/store/export.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { scratch, sweep } from "../support/cli.js";
import { resultsOf, seeds } from "./samples.js";

test("the example's modules are run for the sweep that named them, and for an export only with --layout", async () => {
  const cwd = scratch();
  cpSync(join(packageRoot, "examples/report"), join(cwd, "example"), { recursive: true });
  const read = (file: string) => readFileSync(join(cwd, file), "utf8");
  const small = ["run_cap=2", "seeds=[1]", "hidden=8"].flatMap((flag) => ["--set", flag]);
  expect((await sweep(["run", "example/sweep.yaml", ...small], { cwd })).status).toBe(0);
  expect((await sweep(["report", "--dir", "../.sweep", "--out", "../own"], { cwd: join(cwd, "example") })).status).toBe(
    0,
  );

  const [best] = JSON.parse((await sweep(["best", "--json"], { cwd })).stdout);
  expect(read("own/by-size.csv")).toContain(
    `hidden,Tried,Test loss,Note\n8,2,${best.metrics.test_loss},\n16,0,not run,`,
  );
  expect(read("own/report.html")).toContain("Validation loss against training loss");
  expect(existsSync(join(cwd, "own/overfitting.png"))).toBe(true);

  await sweep(["import", "own/results.json", "--dir", "other"], { cwd });
  await sweep(["report", "--dir", "other", "--out", "imported"], { cwd });
  expect(read("imported/report.md")).toContain("./overfitting.mjs was not run");
  await sweep(["report", "--from", "own/results.json", "--layout", "example/sweep.yaml", "--out", "again"], { cwd });
  expect(read("again/report.html")).toBe(read("own/report.html"));
});

const reportWith = (part: string, code: string) =>
  reportFiles(
    resultsOf(seeds("a", {}, [1]), { tables: [], figures: [], [part]: [{ name: "mine", kind: "./mine.mjs" }] }),
    scratch({ "mine.mjs": code }),
  );

test("what a module returns stays text", async () => {
  const files = await reportWith(
    "tables",
    'export default () => ({columns: [{label: "<b>"}], rows: [{cells: [{text: "5%"}]}]})',
  );
  expect(files.get("report.html")).toContain("&lt;b&gt;");
  expect(files.get("mine.tex")).toContain("5\\%");
});

test.each([
  ["tables", "export const x = 1", /mine\.mjs: its default export must be a function/],
  ["tables", "export default (", /cannot load .*mine\.mjs/],
  ["tables", "export default async () => ({})", /cannot be async/],
  ["tables", "export default () => ({columns: [{label: 'a'}], rows: [{cells: []}]})", /one cell for each column/],
  [
    "tables",
    "export default () => ({columns: [{label: 'a'}], rows: [{cells: [{text: 1}]}]})",
    /at rows\.0\.cells\.0\.text/,
  ],
  ["figures", "export default () => ({chart: {mark: 'pie chart'}})", /cannot draw the chart of the figure "mine"/],
])("a faulty module of %s is named, with its fault (%#)", async (part, code, message) => {
  await expect(reportWith(part, code)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringMatching(message),
  });
});

test("an error in a module has its line", async () => {
  const layout = "command: [x]\nparameters: {a: 1}\nreport: {tables: [{name: t, kind: ./t.mjs}]}";
  const cwd = scratch({
    "toy.yaml": layout,
    "t.mjs": "export default () => {\n  return missing;\n};",
    "toy.json": writeExport(resultsOf(seeds("a", {}, [1]))),
  });
  const outcome = await sweep(["report", "--from", "toy.json", "--layout", "toy.yaml"], { cwd });
  expect(outcome).toMatchObject({ status: 2, stderr: expect.stringContaining("t.mjs:2: missing is not defined") });
});
