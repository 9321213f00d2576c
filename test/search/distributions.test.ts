import { expect, test } from "vitest";
import { axesOf, plain } from "../../src/search/axis.js";
import { domainOf } from "../../src/search/domain.js";
import { sobolCoordinate } from "../../src/search/samplers/sobol.js";
import { load, withParameter } from "../spec/support.js";

const spaceOf = (definition: string) => load(withParameter(definition)).experiments[0].space;

// The quantiles at 0.1, 0.5 and 0.85, from SciPy, by W&B's definition of each distribution.
test.each([
  ["int_uniform, min: -3, max: 7", [-2.0, 2.0, 6.0]],
  ["uniform, min: -1, max: 3", [-0.6, 1.0, 2.4]],
  ["q_uniform, min: 0, max: 1, q: 0.3", [0.0, 0.6, 0.9]],
  ["log_uniform, min: -9, max: -2", [0.0002485168, 0.004086771, 0.04735892]],
  ["log_uniform_values, min: 1e-5, max: 0.1", [2.511886e-5, 0.001, 0.02511886]],
  ["q_log_uniform, min: 0, max: 5", [2.0, 12.0, 70.0]],
  ["q_log_uniform_values, min: 32, max: 256, q: 8", [40.0, 88.0, 184.0]],
  ["inv_log_uniform, min: -1, max: 4", [0.03019738, 0.2231302, 1.284025]],
  ["inv_log_uniform_values, min: 0.1, max: 10", [0.1584893, 1.0, 5.011872]],
  ["normal, mu: 1", [-0.2815516, 1.0, 2.036433]],
  ["q_normal, mu: 100, sigma: 20, q: 5", [75.0, 100.0, 120.0]],
  ["log_normal, mu: -2, sigma: 0.5", [0.07130593, 0.1353353, 0.2272321]],
  ["q_log_normal, mu: 3", [6.0, 20.0, 57.0]],
  ["beta, a: 2, b: 5", [0.09259526, 0.26445, 0.4613036]],
  ["beta, a: 0.2, b: 0.5", [3.09753e-5, 0.09299031, 0.8029084]],
  ["beta, a: 10000, b: 3000", [0.7644864, 0.7692446, 0.7730596]],
  ["q_beta, a: 3, q: 0.1", [0.5, 0.8, 0.9]],
])("%s", (definition, expected) => {
  const [axis] = axesOf(spaceOf(`{distribution: ${definition}}`));
  for (const [index, share] of [0.1, 0.5, 0.85].entries()) {
    const value = axis.quantile(share) as number;
    expect(Math.abs(value - expected[index])).toBeLessThanOrEqual(1e-5 * Math.abs(expected[index]));
    const [low, high] = axis.cell(value) ?? [1, 0];
    expect(low - 1e-4 <= share && share <= high + 1e-4).toBe(true);
  }
});

test.each([
  ["q_log_uniform_values, min: 2, max: 100, q: 8", 8, 96],
  ["q_uniform, min: -0.26, max: 0.26, q: 0.1", -0.2, 0.2],
  ["q_uniform, min: 0.3, max: 0.7, q: 0.1", 0.3, 0.7],
  ["q_beta, q: 0.4", 0, 0.8],
  ["q_log_normal, mu: -3, sigma: 0.1", 1, 1],
])("a quantized value stays inside its range: %s", (definition, least, most) => {
  const [axis] = axesOf(spaceOf(`{distribution: ${definition}}`));
  expect([0, 1].map((share) => plain(axis.quantile(share)))).toEqual([least, most]);
  expect(axis.cell(least)?.[0]).toBe(0);
});

test("a rounded value has no floating-point tail, and a narrow range keeps its digits", () => {
  expect(axesOf(spaceOf("{min: 0, max: 1, q: 0.1}"))[0].quantile(0.3)).toBe(0.3);
  expect(axesOf(spaceOf("{min: 1000000.0, max: 1000001}"))[0].quantile(0.25)).toBe(1_000_000.25);
});

test("probes hold every listed value and each range's ends", () => {
  const experiment = load(`program: a.py
parameters:
  a: [1, 2, 3]
  b: {distribution: log_uniform_values, min: 1e-5, max: 0.3}
  c: {parameters: {d: {min: 1, max: 1000000000}}}`).experiments[0];
  expect(domainOf(experiment).probes).toEqual([
    { a: 1, b: 1e-5, c: { d: 1 } },
    { a: 2, b: 0.3, c: { d: 1e9 } },
    { a: 3, b: 1e-5, c: { d: 1 } },
  ]);
});

test("unscrambled, point 777 of the Sobol sequence is SciPy's", () => {
  const expected = [
    709, 959, 167, 281, 651, 365, 195, 781, 357, 331, 763, 713, 393, 485, 583, 527, 413, 885, 379, 771, 243, 279, 969,
    493, 353, 149, 61, 799, 65, 113, 555, 921,
  ];
  expect(expected.map((_, dimension) => 1024 * sobolCoordinate(dimension)(777))).toEqual(expected);
});
