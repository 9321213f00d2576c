import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { verdictOf } from "../../src/report/verdict.js";
import { select } from "../../src/scoring/selection.js";
import { studyOf } from "../../src/scoring/study.js";
import { resultsOf, seeds, trial } from "./samples.js";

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
