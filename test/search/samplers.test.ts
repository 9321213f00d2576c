import { describe, expect, test } from "vitest";
import { refusal } from "../spec/support.js";
import { distinct, finish, paramsOf, searchOf } from "./support.js";

const SQUARE = "parameters: {x: {min: 0.0, max: 1}, y: {min: 0.0, max: 1}, fixed: 7}";
const bowl = ({ x, y }) => (x - 0.8) ** 2 + (y - 0.3) ** 2;

describe("grid", () => {
  test("gives every point and seed once, at once, the last parameter fastest", () => {
    const search = searchOf("seeds: [1, 2]\nparameters: {a: [z, x], g: {parameters: {n: {min: 1, max: 2}}}}");
    expect(search.adaptiveBecause).toBeUndefined();
    const trials = search.ask(0).map(({ configuration, params, seed }) => [configuration, params, seed]);
    const points = ["z", "x"].flatMap((a) => [1, 2].map((n) => ({ a, g: { n } })));
    expect(trials).toEqual(points.flatMap((point, index) => [1, 2].map((seed) => [index, point, seed])));
    expect(search.ask(8)).toEqual([]);
  });

  test("plans 100,000 points", () => {
    const axes = [..."abcde"].map((name) => `${name}: {min: 0, max: 9}`);
    expect(distinct(paramsOf(searchOf(`parameters: {${axes.join(", ")}}`).ask(1)))).toBe(100_000);
  });

  test("refuses too large a space with its size, unless run_cap bounds it", () => {
    const huge = "seeds: [1, 2]\nparameters: {a: {min: 1, max: 1000000}, b: {min: 1, max: 1000000}}";
    expect(refusal(() => searchOf(huge))).toMatch(
      /^toy.yaml:4: .*1,000,000,000,000 configurations.*2,000,000,000,000 trials/,
    );
    expect(searchOf(`${huge}\nrun_cap: 3`).ask(1)).toHaveLength(6);
    expect(refusal(() => searchOf(`${huge}\nrun_cap: 900000`))).toMatch(/^toy.yaml:5: .*Lower run_cap/);
  });

  test("refuses a continuous range", () => {
    expect(refusal(() => searchOf(SQUARE))).toMatch(/^toy.yaml:3: x .* a grid cannot cover/);
  });
});

describe.each(["random", "sobol", "bayes", "gp"])("%s", (method) => {
  const file = `method: ${method}\nrun_cap: 30\n${SQUARE}`;
  const run = (options = {}) => paramsOf(finish(searchOf(file, options), bowl));

  test("follows sampler_seed", () => {
    expect(distinct(run())).toBe(30);
    expect(run()).toEqual(run());
    expect(distinct([...run(), ...run({ set: ["sampler_seed=1"] })])).toBe(60);
  });

  test.each([4, 17])("restarted after %i, ends as an unbroken search does", (count) => {
    expect(run({ earlier: run({ set: [`run_cap=${count}`] }) })).toEqual(run());
  });

  test("covers a finite space without a repeat, then ends", () => {
    const space = "{a: {values: [x, y], probabilities: [0.99999, 0.00001]}, b: {min: 1, max: 20}}";
    const params = paramsOf(finish(searchOf(`method: ${method}\nparameters: ${space}`), ({ b }) => b, 3));
    expect([params.length, distinct(params)]).toEqual([40, 40]);
  });

  test("without run_cap, takes only the room that there is", () => {
    const search = searchOf(`method: ${method}\n${SQUARE}`);
    expect(search.adaptiveBecause).toContain(`method: ${method}`);
    expect([0, 3, 2].map((room) => search.ask(room).length)).toEqual([0, 3, 2]);
  });
});

test("random follows probabilities, and a new parameter leaves the other draws alone", () => {
  const file =
    "method: random\nrun_cap: 2000\nparameters:\n  k: {values: [a, b], probabilities: [0.8, 0.2]}\n  x: {min: 0.0, max: 1}";
  const params = paramsOf(searchOf(file).ask(1));
  expect(params.filter(({ k }) => k === "a").length / 2000).toBeCloseTo(0.8, 1);
  expect(paramsOf(searchOf(`${file}\n  z: [1, 2]`).ask(1)).slice(0, 50)).toMatchObject(params.slice(0, 50));
});

test("64 Sobol points fill each cell of an 8 × 8 grid", () => {
  const params = paramsOf(searchOf(`method: sobol\nrun_cap: 64\n${SQUARE}`).ask(1));
  expect(distinct(params.map(({ x, y }) => [x, y].map((value) => Math.floor(8 * Number(value)))))).toBe(64);
});
