// Whatever the store can hold has a report.
import fc from "fast-check";
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { renderSvg } from "../../src/report/figures/render.js";
import { reportFiles } from "../../src/report/files.js";
import { resultsOf, rowsOf, trial } from "./samples.js";

const TEXTS = [
  ...["\u001f", "\u0000", "a\u001b[31m", "\ud800", "\uffff", "", " ", "\n", "]]>", "a.b[0]", "'\"\\"],
  ...["constructor", "__proto__", "toString", "x".repeat(5000), "😀"],
];
const NUMBERS = [
  0,
  -0,
  1,
  -1,
  5e-324,
  1e-300,
  1e149,
  1e300,
  Number.MAX_VALUE,
  -Number.MAX_VALUE,
  1 + 2 ** -52,
  2 ** 53,
];

function sweepOf(name: string, values: unknown[], scores: (number | null)[], more = {}) {
  const trials = values.flatMap((value, at) =>
    [1, 2].map((seed) => {
      const score = scores[(at + seed) % scores.length];
      const metrics = { [name]: score, other: scores[at % scores.length] };
      const steps = [0, Number(score)].map((step) => ({ step, metrics }));
      const params = { [name]: value, at };
      return trial({ experiment: name, params, seed, metrics, steps, seconds: Math.abs(Number(score)), ...more });
    }),
  );
  return resultsOf(trials, undefined, { name, goal: "minimize" });
}

test("values that cannot be printed are escaped, and stay apart in every file", async () => {
  const results = sweepOf("separator", ["\u001f", "\u001e", "", "\t", ","], [1, 2, 3]);
  const shown = ['"\\u001f"', '"\\u001e"', '""', '"\\t"', ","];
  expect(
    rowsOf(buildReport(results), "best")
      .map((row) => row.separator)
      .sort(),
  ).toEqual(shown.toSorted());
  const svg = String((await reportFiles(results)).get("parameter-2.svg"));
  for (const text of shown) expect(svg).toContain(`>${text}</text>`);
});

test("odd names, values and numbers are drawn as well-formed figures, with no NaN in any table", async () => {
  const text = fc.constantFrom(...TEXTS);
  const number = fc.constantFrom(...NUMBERS);
  const few = <T>(item: fc.Arbitrary<T>) => fc.uniqueArray(item, { minLength: 2, maxLength: 4 });
  const values = fc.oneof(
    few(text),
    few(number),
    few(fc.oneof(text, number, fc.constantFrom(null, [], {}, { a: "\u0001" }))),
  );
  await fc.assert(
    fc.asyncProperty(text, values, few(fc.option(number)), fc.boolean(), async (name, settings, scores, isFront) => {
      const results = sweepOf(name, settings, scores);
      const [experiment] = results.sweep.experiments;
      if (isFront) experiment.objectives = [experiment.metric, { name: "other", goal: "maximize" }];
      const { tables, figures } = buildReport(results);
      expect(
        tables.flatMap(({ rows }) => rows.flatMap(({ cells }) => cells.map((cell) => cell.text))).join(),
      ).not.toMatch(/NaN|undefined/);
      for (const { chart } of figures.filter((figure) => figure.chart)) {
        const svg = await renderSvg(chart);
        expect(svg.split("<").filter((tag) => /[\p{Cc}\p{Cs}\uffff]|NaN|undefined/u.test(tag))).toEqual([]);
        expect(Number(/width="(\d+)"/.exec(svg)?.[1])).toBeLessThan(1000);
      }
    }),
    { seed: 5, numRuns: 20, endOnFailure: true },
  );
});

test("more values than a call can take as arguments", () => {
  const metrics = Object.fromEntries(Array.from({ length: 150_000 }, (_, at) => [`m${at}`, at]));
  const steps = Array.from({ length: 150_000 }, (_, step) => ({ step, metrics: { dev: step } }));
  const report = buildReport(resultsOf([trial({ metrics: { ...metrics, dev: 1 }, steps })]));
  expect(JSON.stringify(report).length).toBeLessThan(100_000);
});
