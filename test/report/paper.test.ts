// The report: key of the shipped sweep file, over made-up results of its experiments.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { compactResults } from "../../src/report/compact.js";
import { reportFiles, writeReport } from "../../src/report/files.js";
import { loadSpec } from "../../src/spec/load.js";
import { experimentsNamed } from "../../src/spec/report.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { runProgram } from "../../src/support/machine/programs.js";
import { scratch } from "../support/cli.js";
import { optionalProgram, useChromium } from "../support/programs.js";
import { paperResults, rowsOf } from "./samples.js";

const spec = loadSpec(join(packageRoot, "sweeps/soft-target.yaml"), {});
const results = paperResults(spec.report);
const report = buildReport(results);
const files = await reportFiles(results);

test("every experiment is in the report, and every figure is drawn", () => {
  const named = new Set(experimentsNamed(spec.report ?? {}).map(({ name }) => name));
  expect(named).toEqual(new Set(spec.allExperiments.map(({ name }) => name)));
  expect(report.figures.filter(({ chart }) => !chart)).toEqual([]);
});

test("Table 2 has our scores, the chosen settings, the paper's figures and the cap", () => {
  const { rows, notes } = report.tables[1];
  const soft = rows[6].cells.map(({ text }) => text);
  expect(soft.slice(0, 6)).toEqual(["+ soft target †", "0.2", "–", "0.3", "0.6", "3"]);
  expect(soft.slice(-4)).toEqual(["78.4", "87.9", "82.9", "67.6"]);

  const ours = results.trials
    .filter(({ experiment, params }) => experiment === "span-soft" && params.rho === 0.2)
    .map(({ by_tau }) => Number(by_tau?.find(({ tau }) => tau === 0.6)?.metrics["test/conll_f1"]));
  expect(rows[6].cells[9].data?.[0]).toBeCloseTo((ours[0] + ours[1] + ours[2]) / 3, 9);
  expect(notes.join()).toMatch(/another corpus than ours.*test documents where the cap on candidates bound: up to 2/);
  expect(files.get("table2.csv")).toContain("the cap on candidates bound");
});

test("the paper's figures are not called another corpus's when ours is the same", () => {
  const sources = [{ role: "corpus", name: "conll_2012", sha256: "0" }];
  const same = buildReport({ ...results, trials: results.trials.map((trial) => ({ ...trial, sources })) });
  expect(same.tables[0].notes).toContain(
    "Paper: figures published by Miculicich and Henderson (2020), measured on CoNLL-2012.",
  );
  expect(same.notice).toBeUndefined();
});

test("the comparisons of Tables 1 and 2 allow for seeds and documents", () => {
  const compared = rowsOf(report, "comparisons").filter(({ Table }) => Table <= "2");
  expect(compared.map(({ Noise }) => Noise)).toEqual(Array(9).fill("seeds and documents"));
});

test("Figure 3 has a dotted line, a solid one and two levels, each with a band", () => {
  const { layer } = JSON.parse(String(files.get("figure3.vl.json")));
  expect(layer.map(({ mark }: { mark: { type: string } }) => mark.type)).toEqual(["rect", "area", "rule", "line"]);
  const { domain, range } = layer[3].encoding.strokeDash.scale;
  expect(domain.slice(0, 2)).toEqual(["Span scoring", "Span scoring, soft target, ρ=0.1"]);
  expect(range.slice(0, 2).map(([, gap]: number[]) => gap > 0)).toEqual([true, false]);
  expect(new Set(range.map(String)).size).toBe(4);
});

test("every file says that it comes from a generated sample", () => {
  // A PNG or a PDF is its SVG drawn.
  for (const [name, content] of files) {
    if (!/\.(png|pdf)$/.test(name)) expect(content, name).toMatch(/generated sample: no evidence about the paper/);
  }
});

test("experiments that --only left out say that they were not run", () => {
  const some = buildReport({
    ...results,
    trials: results.trials.filter(({ experiment }) => experiment === "span-soft"),
  });
  expect(rowsOf(some, "table2").map(({ F1 }) => F1)).toEqual([
    ...Array(6).fill("not run"),
    expect.stringContaining("±"),
    "not run",
  ]);
  expect(rowsOf(some, "comparisons")[7].Difference).toBe("baseline: not run");
  expect(some.figures[0].chart).toBeUndefined();
  expect(some.figures[0].notes.join()).toContain("Span scoring (not run)");
});

test("the order of trials changes nothing", () => {
  expect(buildReport({ ...results, trials: results.trials.toReversed() })).toEqual(report);
});

test("a compact export is smaller, gives the same report, and cannot be cut further", () => {
  const compact = compactResults(results);
  expect(JSON.stringify(compact).length).toBeLessThan(JSON.stringify(results).length / 2);
  expect(buildReport(compact)).toEqual(report);
  expect(compactResults(compact)).toEqual(compact);
});

const pdflatex = optionalProgram("pdflatex");

test.skipIf(!pdflatex)("the LaTeX compiles, and nothing runs off the page", async () => {
  const cwd = scratch();
  writeReport(files, cwd);
  await runProgram(String(pdflatex), ["-halt-on-error", "-interaction=nonstopmode", "-draftmode", "report.tex"], {
    cwd,
  });
  expect(readFileSync(join(cwd, "report.log"), "latin1")).not.toMatch(/Missing character|Overfull|too large/);
});

const chromium = useChromium();

test.skipIf(chromium.absent)("the page stands alone, and fits a phone", async () => {
  const folder = scratch({ "alone.html": String(files.get("report.html")) });
  const { page, errors, requests } = await chromium.open(pathToFileURL(join(folder, "alone.html")).href);
  expect(await page.locator("figure svg").count()).toBe(report.figures.length);
  expect([errors.length, requests.length]).toEqual([0, 1]);
  await page.setViewportSize({ width: 380, height: 800 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  const cutOff = await page
    .locator("tbody th, tbody td")
    .evaluateAll(
      (cells) =>
        cells.filter((cell) => cell.getBoundingClientRect().right > 380 || cell.scrollWidth > cell.clientWidth).length,
    );
  expect(cutOff).toBe(0);
  const label = await page
    .locator("#table2 td")
    .last()
    .evaluate((cell) => getComputedStyle(cell, "::before").content);
  expect(label).toBe('"Paper (CoNLL-2012): Avg. F1"');
});
