// Figures that once misled, and the files that a figure is saved as.
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { chartOf } from "../../src/report/figures/chart.js";
import { overSteps } from "../../src/report/figures/curves.js";
import { figureCsv } from "../../src/report/figures/data.js";
import { renderPdf, renderSvg } from "../../src/report/figures/render.js";
import { importanceOf } from "../../src/report/importance.js";
import { resultsOf, trial } from "./samples.js";

const figureOf = (trials, kind, x?) => {
  const figures = [{ name: "f", kind, x, lines: [{ experiment: "default" }] }];
  return buildReport(resultsOf(trials, { figures })).figures[0];
};

const curve = (seed, values, stepOf = (at) => at + 1) =>
  trial({ seed, metrics: { dev: seed }, steps: values.map((dev, at) => ({ step: stepOf(at), metrics: { dev } })) });

/** The labels that show along the horizontal axis, with their places. */
function labelsOf(svg: string) {
  const labels = svg.matchAll(
    /<text text-anchor="middle" transform="translate\(([\d.]+),1\d\)"[^>]*opacity="1">([^<]*)/g,
  );
  return [...labels].map(([, x, text]) => ({ x: Number(x), text }));
}

test.each(["parameter", "scatter"])("in a %s figure, each value of a grid with 0 can be read", async (kind) => {
  const trials = [0, 1e-5, 1e-4, 1e-3, 0.01, 0.1].map((decay, dev) => trial({ params: { decay }, metrics: { dev } }));
  const labels = labelsOf(await renderSvg(figureOf(trials, kind, "decay").chart));
  expect(labels.map(({ text }) => text)).toEqual(["0", "1e-5", "1e-4", "0.001", "0.01", "0.1"]);
  for (const [at, { x }] of labels.slice(1).entries()) expect(x - labels[at].x).toBeGreaterThan(50);
});

test("an axis of whole numbers has whole ticks", async () => {
  const labels = labelsOf(await renderSvg(figureOf([curve(1, [1, 2, 3])], "steps").chart));
  expect(labels.map(({ text }) => text)).toEqual(["1", "2", "3"]);
});

test("a mean curve is of the same seeds throughout, at whatever steps each logged", () => {
  const { points, tails } = overSteps(
    [1, 2, 3].map((seed) => curve(seed, Array(5 * seed).fill(seed))),
    "dev",
  );
  expect(points.map(({ x, y }) => [x, y])).toEqual([1, 2, 3, 4, 5].map((x) => [x, 2]));
  expect(tails.map((tail) => [tail[0].x, tail.at(-1).x])).toEqual([
    [5, 10],
    [5, 15],
  ]);

  const staggered = [curve(1, [0, 0, 0], (at) => 2 * at), curve(2, [10, 10, 10], (at) => 2 * at + 1)];
  expect(overSteps(staggered, "dev").points.map(({ y }) => y)).toEqual([5, 5, 5, 5]);
});

test("steps that are not finite leave a gap with a mark", async () => {
  const { chart, notes } = figureOf([curve(1, [1, 2, null, null, 5, 6]), curve(2, [1, 2, 3, 4, 5, 6])], "steps");
  expect((await renderSvg(chart)).match(/class="mark-line role-mark/g)).toHaveLength(2);
  expect(figureCsv(chart)).toContain("default,3,,,,not finite\ndefault,4,,,,not finite\n");
  expect(notes.join()).toContain("A cross");
});

test("twenty curves on a screen all look different", () => {
  const trace = overSteps([curve(1, [1, 2])], "dev");
  const series = Array.from({ length: 20 }, (_, index) => ({ ...trace, index, label: `${index}` }));
  const { stroke, strokeDash } = chartOf({ kind: "steps", series, xTitle: "x", yTitle: "y", screenWidth: 800 }).layer[1]
    .encoding;
  expect(new Set(stroke.scale.range.map((colour, at) => colour + strokeDash.scale.range[at])).size).toBe(20);
});

test("failed seeds show in a figure against a parameter", () => {
  const trials = [1, 2, 3].flatMap((lr) =>
    [1, 2].map((seed) =>
      trial({ params: { lr }, seed, state: lr + seed > 3 ? "failed" : "completed", metrics: { dev: seed } }),
    ),
  );
  expect(figureOf(trials, "parameter", "lr").notes).toContain(
    "default: the mean lacks some trials at 2; no point (failed) at 3.",
  );
  expect(figureOf(trials, "scatter", "lr").notes.join()).toContain("A ring");
});

test("the parameter that decided who was stopped is the important one", () => {
  const trials = Array.from({ length: 40 }, (_, at) => {
    const [lr, width] = [at % 4, at];
    const metrics = { dev: lr === 0 ? 90 + (at % 7) / 10 : 10 - lr };
    return trial({
      params: { lr, width },
      metrics,
      state: lr === 0 ? "completed" : "pruned",
      steps: [{ step: 1, metrics }],
    });
  });
  expect(importanceOf(resultsOf(trials)).default.lr).toBeGreaterThan(0.8);
});

test("a figure saves with its data, and as a PDF that holds its font and is the same each time", async () => {
  const { chart } = figureOf([curve(1, [1, 2]), curve(2, [3, 6])], "steps");
  expect(figureCsv(chart)).toBe("series,step,dev,low,high\ndefault,1,2,1,3\ndefault,2,4,2,6\n");
  const svg = await renderSvg(chart);
  const pdf = Buffer.from(await renderPdf(svg));
  expect(pdf.toString("latin1")).toMatch(/^%PDF.*FontFile2/s);
  expect(pdf.toString("latin1")).not.toMatch(/Helvetica|\/Subtype \/Image/);
  expect(pdf.equals(await renderPdf(svg))).toBe(true);
});
