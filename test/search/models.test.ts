// The samplers that learn from results. How they compare with others is measured in bench/search.
import { describe, expect, test } from "vitest";
import { paretoFront } from "../../src/scoring/pareto.js";
import { appendRow, invert, solveLower, solveUpper } from "../../src/search/samplers/gp/cholesky.js";
import { fit, GaussianProcess } from "../../src/search/samplers/gp/process.js";
import { median } from "../../src/search/statistics.js";
import { Random } from "../../src/support/random.js";
import { distinct, finish, paramsOf, searchOf } from "./support.js";

const SQUARE = "parameters: {x: {min: 0.0, max: 1}, y: {min: 0.0, max: 1}, fixed: 7}";
const bowl = ({ x, y }) => (x - 0.8) ** 2 + (y - 0.3) ** 2;
const least = (proposals, loss = bowl) => Math.min(...paramsOf(proposals).map(loss));

describe.each(["bayes", "gp"])("%s", (method) => {
  const head = `method: ${method}\nrun_cap: 30`;
  const file = `${head}\n${SQUARE}`;

  test("closes in on a minimum or a maximum", () => {
    expect(least(finish(searchOf(file), bowl))).toBeLessThan(3e-4);
    expect(least(finish(searchOf(file, { set: ["metric.goal=maximize"] }), (at) => -bowl(at)))).toBeLessThan(3e-4);
  });

  test("follows the mean over seeds, not either seed", () => {
    const tilted = (params, seed) => bowl(params) + (seed === 1 ? 5 : -5) * params.x;
    expect(least(finish(searchOf(`${file}\nseeds: [1, 2]`), tilted))).toBeLessThan(3e-4);
  });

  test("is not thrown by runs that diverge", () => {
    expect(least(finish(searchOf(file), (at) => (at.x < 0.3 ? 1e30 : bowl(at))))).toBeLessThan(0.003);
  });

  test("keeps away from where a seed fails, however good the other is", () => {
    const objective = ({ x }, seed) => (x > 0.5 && seed === 2 ? null : -x);
    const late = paramsOf(finish(searchOf(`${file}\nseeds: [1, 2]`), objective).slice(-20));
    expect(median(late.map(({ x }) => Number(x)))).toBeLessThan(0.5);
  });

  test("finds the best of categories, integers and a conditional range", () => {
    const space = "{kind: [a, b, c], n: {min: 1, max: 9}, z: {min: 0.0, max: 1, when: {kind: b}}}";
    const loss = ({ kind, n, z }) => Math.abs(n - 3) / 4 + (kind === "b" ? (z - 0.7) ** 2 : 0.6);
    expect(least(finish(searchOf(`${head}\nparameters: ${space}`), loss), loss)).toBeLessThan(0.01);
  });

  test("keeps several workers apart", () => {
    const earlier = paramsOf(searchOf(`method: sobol\nrun_cap: 10\n${SQUARE}`).ask(1));
    const search = searchOf(file, { earlier });
    const wavy = ({ x, y }) => Math.sin(9 * x) + Math.cos(7 * y);
    for (const one of search.ask(1)) search.tell(one, { state: "completed", value: wavy(one.params) });
    const batch = paramsOf(search.ask(6));
    const gaps = batch.flatMap((a, at) => batch.slice(0, at).map((b) => Math.hypot(a.x - b.x, a.y - b.y)));
    expect(Math.min(...gaps)).toBeGreaterThan(0.01);
  });

  test("spreads along the front of two objectives", () => {
    const objectives = "objectives: [{name: size, goal: minimize}, {name: score, goal: maximize}]";
    const proposals = finish(searchOf(`${file}\n${objectives}`), ({ x, y }) => [x, Math.sqrt(x) - (y - 0.3) ** 2]);
    const front = paretoFront(paramsOf(proposals), ({ x, y }) => [x, (y - 0.3) ** 2 - Math.sqrt(x)]);
    const close = front.filter(({ y }) => Math.abs(y - 0.3) < 0.1);
    expect(distinct(close.map(({ x }) => Math.min(3, Math.floor(4 * x))))).toBe(4);
    expect(close.length).toBeGreaterThan(11);
  });

  test.each([
    ["equal", () => 1],
    ["at the ends of what a number holds", ({ x }) => (x < 0.5 ? -1e308 : 1e308)],
    ["different in the last bit alone", ({ x }) => 1 + Math.round(x) * Number.EPSILON],
  ])("goes on when the losses are %s", (_, loss) => {
    const params = paramsOf(finish(searchOf(file, { set: ["run_cap=14"] }), loss));
    expect(distinct(params.filter(({ x, y }) => x >= 0 && y >= 0))).toBe(14);
  });

  test("after an edit, keeps the earlier configurations that are still in the space", () => {
    const earlier = [
      { x: 0.5, y: 0.5, fixed: 7 },
      { x: 2, y: 0.5, fixed: 7 },
      { x: 0.1, y: 0.5, fixed: 8 },
      { x: 0.1, y: 0.5 },
    ];
    expect(paramsOf(searchOf(file, { earlier }).ask(5))).toEqual([earlier[0]]);
  });

  test("still improves after a long history", () => {
    const earlier = paramsOf(searchOf(`method: random\nrun_cap: 600\n${SQUARE}`).ask(1));
    const proposals = finish(searchOf(file, { earlier, set: [`run_cap=${method === "gp" ? 604 : 680}`] }), bowl);
    expect(least(proposals.slice(600))).toBeLessThan(least(proposals.slice(0, 600)) / 2);
  });
});

test("a Cholesky factor solves and inverts its matrix", () => {
  const entry = (i: number, j: number) => 1 / (1 + Math.abs(i - j)) + (i === j ? i : 0);
  const rows = () => [0, 1, 2, 3, 4].map((i) => Float64Array.from({ length: i + 1 }, (_, j) => entry(i, j)));
  const [factor, inverse] = [[], rows()];
  for (const row of rows()) appendRow(factor, row);
  invert(factor, inverse);
  for (let column = 0; column < 5; column++) {
    const unit = Float64Array.from({ length: 5 }, (_, i) => Number(i === column));
    const solved = solveUpper(factor, solveLower(factor, unit.slice()));
    for (let i = 0; i < 5; i++) {
      expect(solved.reduce((sum, x, j) => sum + entry(i, j) * x, 0)).toBeCloseTo(unit[i], 12);
      expect(inverse[Math.max(i, column)][Math.min(i, column)]).toBeCloseTo(solved[i], 12);
    }
  }
});

test("a Gaussian process learns which axis matters and how noisy the results are", () => {
  const random = new Random("process");
  const inputs = Array.from({ length: 60 }, () => [random.uniform(), random.uniform()]);
  const fitted = (noise: number) => {
    const losses = inputs.map(([x]) => Math.sin(6 * x) + noise * random.normal());
    const hyperparameters = fit([true, true], inputs, losses, 20);
    return { ...hyperparameters, model: new GaussianProcess([true, true], hyperparameters, inputs, losses) };
  };
  const [exact, noisy] = [fitted(0), fitted(0.2)];
  expect(exact.weights[0]).toBeGreaterThan(100 * exact.weights[1]);
  expect([exact.noise < 1e-4, noisy.noise > 0.03 && noisy.noise < 0.2]).toEqual([true, true]);
  expect(exact.model.warp.undo(exact.model.predict([0.4, 0.5]).mean)).toBeCloseTo(Math.sin(2.4), 2);
});
