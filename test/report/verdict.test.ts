import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { verdictOf } from "../../src/report/verdict.js";
import { bestOf } from "../../src/scoring/best.js";
import { select } from "../../src/scoring/selection.js";
import { studyOf } from "../../src/scoring/study.js";
import { Random } from "../../src/support/random.js";
import { resultsOf, rowsOf, seeds, trial } from "./samples.js";

const verdict = (trials) => verdictOf(select(studyOf(resultsOf(trials)).get("default"))).join(" ");
const grid = (score) =>
  [1, 2, 3].flatMap((lr) =>
    ["a", "b"].map((name) => trial({ params: { lr, opt: { name } }, metrics: { dev: score(lr, name) } })),
  );

test("a parameter that changes nothing is named, and one that changes anything is not", () => {
  expect(verdict(grid((lr) => lr))).toMatch(/^opt\.name changed nothing[^:]*: [^:]*$/);
  expect(verdict(grid((lr, name) => (lr === 3 && name === "b" ? 9 : lr)))).not.toContain("nothing");
  const sampled = [1, 2, 3].map((at) => trial({ params: { lr: at, decay: -at }, metrics: { dev: 5 } }));
  expect(verdict(sampled)).toMatch(/decay changed nothing.*lr changed nothing/);
  expect(buildReport(resultsOf(grid((lr) => lr))).tables[0].notes.join()).toContain("opt.name changed nothing");
});

test("a winner is not said to lead a rival that did better on what it completed", () => {
  const failed = trial({ params: { lr: 1 }, seed: 3, state: "failed" });
  const text = verdict([
    ...seeds("default", { lr: 1 }, [86], [89]),
    failed,
    ...seeds("default", { lr: 2 }, [85], [86], [84]),
  ]);
  expect(text).toContain("lr=1 did better on the 2 of its 3 trials");
  expect(text).not.toContain("leads");
});

test("among configurations that are all alike, the winner is in doubt and its fair score is less flattered", () => {
  const random = new Random("alike");
  const search = (gain) =>
    Array.from({ length: 20 }, (_, lr) =>
      seeds("default", { lr }, ...[1, 2, 3].map(() => [70 + (lr ? 0 : gain) + random.normal()])),
    ).flat();
  const trials = search(0);
  const [, chance, fair] = /best is about (\d+)%.* dev is about ([\d.]+)\./.exec(verdict(trials));
  const { dev } = bestOf(resultsOf(trials))[0].metrics;
  expect(Number(chance)).toBeLessThan(50);
  expect(Math.abs(Number(fair) - 70)).toBeLessThan(0.7 * (dev - 70));
  expect(verdict(search(10))).toContain("over 99%");
});

test("a lead that is within the seeds' noise is not called certain", () => {
  const text = verdict([
    ...seeds("default", { lr: 1 }, [80.1], [80.2], [80.3]),
    ...seeds("default", { lr: 2 }, [99], [90], [90]),
  ]);
  expect(text).toMatch(/within the noise of the seeds\.$/);
});

test("a test score counts the seeds that have one", () => {
  const text = verdict([
    ...seeds("default", { lr: 1 }, [1, 1]),
    ...seeds("default", { lr: 2 }, [2, null], [3, 4], [4, 6]),
  ]);
  expect(text).toContain("over 2 seeds, of 3 that were run");
});

test("a baseline with one step has its test score beside those of last models", () => {
  const at = (experiment, best_step, metrics) =>
    trial({ experiment, best_step, metrics, steps: [{ step: 2, metrics }] });
  const rows = rowsOf(
    buildReport(
      resultsOf([
        at("baseline", 2, { dev: 1, test: 3 }),
        at("early", 1, { dev: 1, test: 4 }),
        at("net", 1, { dev: 2, "last.dev": 1, "last.test": 5 }),
      ]),
    ),
    "best",
  );
  expect(rows.map((row) => row["last.test"])).toEqual(["3.000", "missing", "5.000"]);
});
