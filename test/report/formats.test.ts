import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { renderPng } from "../../src/report/figures/render.js";
import { reportFiles, writeReport } from "../../src/report/files.js";
import { escapeLatex } from "../../src/report/formats/latex-text.js";
import { runProgram } from "../../src/support/machine/programs.js";
import { scratch } from "../support/cli.js";
import { optionalProgram, useChromium } from "../support/programs.js";
import { resultsOf, trial } from "./samples.js";

const NAMES = [
  "<script>document.title='ran'</script>",
  "a_b 50% x|y",
  '=HYPERLINK("x"),1',
  "[1] \\input{x} $&#^~ *b* `c`",
  "(é) 中 ρ\u0007\nend",
];
const METRIC = "=f_1|%<b>";

const trials = NAMES.flatMap((experiment) =>
  NAMES.slice(0, 2).flatMap((value, at) =>
    [1, 2].map((seed) => {
      const steps = [1, 2].map((step) => ({ step, metrics: { [METRIC]: at + seed + step } }));
      const sources = [{ role: NAMES[3], name: NAMES[0], sha256: "`0`", credit: NAMES[1] }];
      return trial({ experiment, params: { [NAMES[1]]: value }, seed, metrics: steps[1].metrics, steps, sources });
    }),
  ),
);
const files = await reportFiles(resultsOf(trials, { title: NAMES[0] }, { name: METRIC, goal: "maximize" }));
const linesOf = (name: string) => String(files.get(name)).trim().split("\n");

function written() {
  const folder = scratch();
  writeReport(files, folder);
  return folder;
}

test("names stay text in Markdown", () => {
  const table = linesOf("best.md").filter((line) => line.startsWith("|"));
  expect(table.map((line) => line.split(/(?<!\\)\|/).length)).toEqual(Array(2 + NAMES.length).fill(6));
  expect(table[2]).toContain("&lt;script&gt;");
  expect(table[3]).toContain("a\\_b 50% x\\|y");
  expect(table[5]).toContain("\\[1\\] \\\\input{x} \\$&amp;\\#^\\~ \\*b\\* \\`c\\`");
  expect(files.get("report.md")).not.toContain("<");
});

test("names stay text in CSV, and numbers stay numbers", () => {
  const [heading, , second, third] = linesOf("best.csv");
  expect(heading).toBe(`Model,${NAMES[1]},n (used),n (planned),'${METRIC} (mean),'${METRIC} (sd),'${METRIC} (n),Note`);
  expect(second).toBe(`${NAMES[1]},${NAMES[1]},2,2,4.5,${Math.SQRT1_2},2,`);
  expect(third).toMatch(/^"'=HYPERLINK\(""x""\),1",/);
  expect(linesOf("comparisons.csv")[1]).toMatch(/,0,-3\.04\d+,3\.04\d+,1,1,seeds,$/);
});

test("names stay text in LaTeX", () => {
  expect(escapeLatex("<a_b> 5% x|y --z")).toBe("\\textless{}a\\_b\\textgreater{} 5\\% x\\textbar{}y -{}-z");
  expect(escapeLatex(NAMES[4])).toBe("(\\'{e}) {[}U+4E2D{]} $\\rho$ end");
});

const pdflatex = optionalProgram("pdflatex");

test.skipIf(!pdflatex)("the LaTeX compiles, whatever the names hold", async () => {
  const cwd = written();
  await runProgram(String(pdflatex), ["-halt-on-error", "-interaction=nonstopmode", "report.tex"], { cwd });
  expect(readFileSync(join(cwd, "report.log"), "latin1")).not.toMatch(/Missing character|Overfull/);
});

const chromium = useChromium();

test.skipIf(chromium.absent)("names stay text in the page, which needs nothing from outside", async () => {
  const url = pathToFileURL(join(written(), "report.html")).href;
  const { page, errors, requests } = await chromium.open(url);
  const shown = NAMES.map((name) => name.replace("\u0007\n", " "));
  expect(await page.title()).toBe(NAMES[0]);
  expect(await page.locator("script").count()).toBe(0);
  expect(await page.locator("#best tbody th").allTextContents()).toEqual(shown);
  expect(await page.locator("#learning-curves svg text").allTextContents()).toContain(METRIC);
  expect({ errors, requests }).toEqual({ errors: [], requests: [url] });
});

test.skipIf(chromium.absent)("names stay text in an SVG file", async () => {
  const { page } = await chromium.open(pathToFileURL(join(written(), "parameter-1.svg")).href);
  expect(await page.locator("script, parsererror").count()).toBe(0);
  expect(await page.locator("text").allTextContents()).toEqual(expect.arrayContaining(NAMES.slice(0, 4)));
});

test("a PNG draws its text, Greek included, in the font that comes with the package", async () => {
  const drawn = async (text: string) => {
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><text y="15">${text}</text></svg>`;
    return Buffer.from(await renderPng(svg)).toString("hex");
  };
  expect(new Set(await Promise.all(["", "a", "ρ", "τ"].map(drawn))).size).toBe(4);
});
