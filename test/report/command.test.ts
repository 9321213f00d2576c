import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeExport } from "../../src/store/export.js";
import { scratch, sweep } from "../support/cli.js";
import { resultsOf, seeds } from "./samples.js";

const SWEEP = `name: toy
method: grid
metric: {name: loss, goal: minimize}
seeds: [1, 2]
command: [node, train.js, "\${args}"]
parameters:
  lr: [0.1, 0.5]
`;
const TRAIN = `const lr = Number(process.argv[2].split("=")[1]);
for (const step of [1, 2]) console.log(JSON.stringify({ step, loss: lr / step + process.env.SWEEP_SEED / 100 }));`;

const contentsOf = (folder: string) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "latin1")]));

function withExport(files: Record<string, string> = {}, name = "toy") {
  const results = resultsOf([...seeds("default", { lr: 1 }, [1, 2]), ...seeds("default", { lr: 2 }, [3, 4])]);
  return scratch({ "toy.json": writeExport({ ...results, sweep: { ...results.sweep, name } }), ...files });
}

test("a command sweep's report is byte for byte the same from the database and from its results.json", async () => {
  const cwd = scratch({ "toy.yaml": SWEEP, "train.js": TRAIN });
  expect((await sweep(["run", "toy.yaml"], { cwd })).status).toBe(0);
  expect(await sweep(["report"], { cwd })).toMatchObject({ status: 0, stdout: "reports/toy/report.html\n" });
  const env = { LANG: "de_DE.UTF-8", TZ: "Asia/Tokyo" };
  await sweep(["report", "--from", "reports/toy/results.json", "--out", "again", "--dir", "none"], { cwd, env });

  const files = contentsOf(join(cwd, "reports/toy"));
  expect(contentsOf(join(cwd, "again"))).toEqual(files);
  expect(files["best.md"]).toMatch(/\| \\#1 +\| 0\.1 \| +2 \| 0\.06500 /);
  expect(files["report.md"]).toContain("- Command: `sweep run toy.yaml`");
  expect(files["learning-curves.png"].slice(1, 4)).toBe("PNG");
  expect(Object.values(files).join()).not.toContain(cwd);

  const curves = (await sweep(["export", "--curves"], { cwd })).stdout.trim().split("\n");
  expect(curves).toHaveLength(9);
  expect(curves[0]).toBe("id,experiment,seed,state,step,params.lr,metrics.loss");
  expect(curves[8]).toMatch(/,default,2,completed,2,0.5,0.27$/);

  writeFileSync(join(cwd, "train.js"), TRAIN.replace("lr / step", "-lr / step"));
  await sweep(["run", "toy.yaml"], { cwd });
  expect((await sweep(["best"], { cwd })).stdout).toContain("lr=0.5");
  expect((await sweep(["best", "--at", "1"], { cwd })).stdout).toContain("lr=0.1");
  expect((await sweep(["export", "--at", "1"], { cwd })).stdout).toBe(files["results.json"]);
  expect((await sweep(["report", "--at", "9"], { cwd })).stderr).toContain("toy has no version 9");
});

test("--layout takes a sweep file's report, which replaces the earlier one and nothing else", async () => {
  const layout =
    "report:\n  figures: []\n  tables: [{name: mine, columns: [{metric: test}], rows: [{experiment: default}]}]";
  const cwd = withExport({ "toy.yaml": SWEEP + layout, "train.js": TRAIN });
  await sweep(["report", "--from", "toy.json", "--out", "out"], { cwd });
  writeFileSync(join(cwd, "out/notes.md"), "mine");
  expect(existsSync(join(cwd, "out/best.tex"))).toBe(true);
  await sweep(["report", "--from", "toy.json", "--out", "out", "--layout", "toy.yaml"], { cwd });
  expect(readdirSync(join(cwd, "out")).filter((name) => /\.(md|svg)$/.test(name))).toEqual([
    "mine.md",
    "notes.md",
    "report.md",
    "selection.md",
  ]);
});

test("a file that no report wrote is never overwritten", async () => {
  const cwd = withExport({ "paper/report.tex": "mine" });
  const outcome = await sweep(["report", "--from", "toy.json", "--out", "paper"], { cwd });
  expect(outcome).toMatchObject({ status: 2, stderr: expect.stringContaining("paper/report.tex: no report wrote") });
  expect(contentsOf(join(cwd, "paper"))).toEqual({ "report.tex": "mine" });
});

test("a sweep's name cannot lead out of reports/", async () => {
  const cwd = withExport({}, "../up");
  expect((await sweep(["report", "--from", "toy.json"], { cwd })).stdout).toBe("reports/__up/report.html\n");
});

test.each([
  [[], "there is no sweep in .sweep"],
  [["other", "--from", "toy.json"], 'holds the sweep "toy", not "other"'],
  [["--from", "toy.json", "--out", "toy.json"], "Name another folder with --out"],
])("report %j is refused", async (args, message) => {
  const outcome = await sweep(["report", ...args], { cwd: withExport() });
  expect(outcome).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});
