// What the report says of a whole search: its history, importances, Pareto front and ancestry.
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { importanceOf } from "../../src/report/importance.js";
import { bestOf } from "../../src/scoring/best.js";
import { population, resultsOf, rowsOf, seeds, trial, twoObjectives } from "./samples.js";

const figureOf = (report, name) => report.figures.find((figure) => figure.name === name);
const pointsOf = (report, name, layer) =>
  figureOf(report, name)
    .chart.layer.at(layer)
    .data.values.map(({ x, y }) => [x, y]);

test("the best so far counts completed trials alone, and every trial's time", () => {
  const states = ["completed", "failed", "completed", "completed", "pruned", "queued"] as const;
  const trials = [1, 99, 5, 3, 98, 0].map((dev, at) =>
    trial({ params: { lr: 9 - at }, state: states[at], metrics: { dev }, seconds: 10 }),
  );
  const report = buildReport(resultsOf(trials));
  expect(pointsOf(report, "best-by-trials", -2)).toEqual([
    [1, 1],
    [3, 5],
    [4, 3],
  ]);
  expect(pointsOf(report, "best-by-trials", -1)).toEqual([
    [1, 1],
    [3, 5],
    [5, 5],
  ]);
  expect(pointsOf(report, "best-by-time", -1)).toEqual([
    [10, 1],
    [30, 5],
    [50, 5],
  ]);
});

test("the best so far ends at the report's choice, and not at a lucky seed", () => {
  const results = resultsOf([...seeds("a", { lr: 1 }, [5], [5]), ...seeds("a", { lr: 2 }, [9], [0])]);
  expect(pointsOf(buildReport(results), "best-by-trials", -1).map(([, y]) => y)).toEqual([5, 5, 5]);
  expect(bestOf(results)[0].metrics.dev).toBe(5);
});

test("the importances are those of sweep importance", () => {
  const results = resultsOf(
    Array.from({ length: 40 }, (_, at) => trial({ params: { lr: at, idle: at % 3 }, metrics: { dev: at } })),
  );
  const { values } = figureOf(buildReport(results), "importance").chart.data;
  expect(Object.fromEntries(values.map(({ parameter, share }) => [parameter, share]))).toEqual(
    importanceOf(results).default,
  );
  expect(values[0]).toMatchObject({ parameter: "lr", share: expect.toSatisfy((share) => share > 0.9) });
});

test("with several objectives, the table and the figure hold the front that sweep best prints", () => {
  const report = buildReport(twoObjectives());
  expect(report.tables.map(({ caption }) => caption)).toEqual([
    "The Pareto front of dev and size: 3 of 5 configurations",
  ]);
  expect(rowsOf(report, "best").map(({ width }) => Number(width))).toEqual([4, 2, 1]);
  expect(bestOf(twoObjectives()).map(({ params }) => params.width)).toEqual([4, 2, 1]);
  expect(pointsOf(report, "pareto-front", -1)).toEqual([
    [4, 90],
    [2, 70],
    [1, 50],
  ]);
  expect(pointsOf(report, "pareto-front", 0)).toHaveLength(5);
});

test("a scatter draws any parameter, in a group too, or any metric, against any metric", () => {
  const trials = [1, 2].map((at) => trial({ params: { opt: { lr: at } }, metrics: { dev: -at, size: 10 * at } }));
  const figures = ["opt.lr", "dev"].map((x, at) => ({ name: `f${at}`, kind: "scatter", x, y: "size" }));
  const report = buildReport(resultsOf(trials, { figures }));
  expect(pointsOf(report, "f0", 0)).toEqual([
    [1, 10],
    [2, 20],
  ]);
  expect(pointsOf(report, "f1", 0)).toEqual([
    [-1, 10],
    [-2, 20],
  ]);
});

test("a population lists each line of descent once, with the winner's schedule and its whole curve", () => {
  const report = buildReport(population());
  const places = (name) => rowsOf(report, name).map(({ generation, member, lr }) => `${generation} ${member} ${lr}`);
  expect(places("best")).toEqual(["2 0 9", "2 2 2", "2 1 1", "1 0 8", "0 0 7"]);
  expect(places("ancestry-1")).toEqual(["0 2 2", "1 2 2", "2 0 9"]);
  expect(report.tables.map(({ name }) => name)).toEqual(["best", "ancestry-1"]);
  expect(report.figures.map(({ name }) => name)).toEqual(["lineage-1", "best-by-trials", "learning-curves"]);
  expect(pointsOf(report, "lineage-1", -1)).toEqual([
    [0, 2],
    [1, 12],
    [2, 25],
  ]);
  expect(
    pointsOf(report, "learning-curves", 1)
      .slice(0, 6)
      .map(([, y]) => y),
  ).toEqual([1, 2, 11, 12, 24, 25]);
  expect(importanceOf(population())).toEqual({ default: {} });
});

test("thinning a long curve keeps a spike and a best of one step, in any seed", () => {
  const curve = (seed, at, dev) =>
    trial({
      seed,
      metrics: { dev: 1 },
      steps: Array.from({ length: 1000 }, (_, step) => ({
        step,
        metrics: { dev: step === at ? dev : 1 + step / 1e4 },
      })),
    });
  const { values } = figureOf(buildReport(resultsOf([curve(1, 333, 50), curve(2, 334, -7)])), "learning-curves").chart
    .layer[0].data;
  expect(values.length).toBeLessThan(400);
  expect(values).toEqual(
    expect.arrayContaining(
      [{ x: 333, high: 50 }, { x: 334, low: -7 }, { x: 0 }, { x: 999 }].map((part) => expect.objectContaining(part)),
    ),
  );
});
