import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bestByFronts, paretoFront } from "../../src/scoring/pareto.js";
import { likelyGain } from "../../src/search/gain.js";
import { importance } from "../../src/search/importance.js";
import { median } from "../../src/search/statistics.js";
import { Random } from "../../src/support/random.js";

const itself = (point: number[]) => point;
const pointSets = fc
  .integer({ min: 1, max: 4 })
  .chain((length) => fc.array(fc.array(fc.nat(4), { minLength: length, maxLength: length }), { minLength: 1 }));

test("the front agrees with its definition", () => {
  const covers = (a: number[], b: number[]) => a.every((loss, at) => loss <= b[at]);
  const property = fc.property(pointSets, (points) => {
    const front = points.filter((point) => !points.some((other) => covers(other, point) && !covers(point, other)));
    expect(paretoFront(points, itself)).toEqual(front);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("the best few span the front before any dominated point is taken", () => {
  const points = ["5 5", "1 8", "9 0", "0 9", "4 4"].map((pair) => pair.split(" ").map(Number));
  expect(bestByFronts(points, itself, 9).map(String)).toEqual(["0,9", "9,0", "4,4", "1,8", "5,5"]);
});

describe("importance", () => {
  const resultsOf = (count: number, draw: (random: Random) => { params; value: number }) => {
    const random = new Random("results");
    return Array.from({ length: count }, () => draw(random));
  };

  test.each([60, 10_000])("orders nested, logarithmic and idle parameters from %i results", (count) => {
    const results = resultsOf(count, (random) => {
      const [lr, act, idle] = [10 ** (-5 * random.uniform()), random.pick(["relu", "tanh", "elu"]), random.uniform()];
      const value = (Math.log10(lr) + 3) ** 2 + (act === "tanh" ? 1.5 : 0);
      return { params: { idle, net: { act, fixed: 1 }, lr }, value };
    });
    const shares = importance([...results, { ...results[0], value: 1e30 }, { ...results[1], value: Number.NaN }]);
    expect(Object.keys(shares)).toEqual(["lr", "net.act", "idle"]);
    expect(shares.idle).toBeLessThan(0.03);
    expect(shares.lr + shares["net.act"] + shares.idle).toBeCloseTo(1, 12);
  });

  test.each([
    ["a sum", 12, (a, b) => a + b, 0.5],
    ["a cliff", 12, (a, b) => Math.exp(6 * a) / 100 + b / 2, 0.98],
    ["a valley", 25, (a, b) => 4 * (a - 0.5) ** 2 + b / 2, 0.81],
    ["a slope", 50, (a, b) => 3 * a + b, 0.9],
  ])("finds the known shares of %s from %i results", (_, count, loss, share) => {
    const random = new Random("known");
    const estimates = Array.from({ length: 10 }, () => {
      const points = Array.from({ length: count }, () => [random.uniform(), random.uniform(), random.uniform()]);
      return importance(points.map(([a, b, idle]) => ({ params: { a, b, idle }, value: loss(a, b) }))).a;
    });
    expect(Math.abs(median(estimates) - share)).toBeLessThan(0.15);
  });

  test("credits a conditional parameter with its own effect, not its parent's", () => {
    const sharesWith = (effect: number) =>
      importance(
        resultsOf(400, (random) => {
          const [momentum, noise] = [random.uniform(), 0.05 * random.normal()];
          return random.uniform() < 0.5
            ? { params: { optimizer: "adam" }, value: noise }
            : { params: { optimizer: "sgd", momentum }, value: (effect ? effect * (momentum - 0.5) : 1) + noise };
        }),
      );
    expect(sharesWith(0).optimizer).toBeGreaterThan(0.95);
    expect(sharesWith(3).momentum).toBeGreaterThan(0.9);
  });

  test("has no shares where nothing varies, and equal ones where nothing matters", () => {
    expect([importance([]), importance([{ params: { a: 1 }, value: 1 }])]).toEqual([{}, {}]);
    const results = [1, 2, 3].map((a) => ({ params: { a, b: [a] }, value: 7 }));
    expect(importance(results)).toEqual({ a: 0.5, b: 0.5 });
  });
});

test("importance sees the parameter that decided who was stopped", () => {
  const random = new Random("stopped");
  const results = Array.from({ length: 90 }, (_, at) => {
    const params = { lr: [0.01, 0.1, 1][at % 3], width: random.uniform(), idle: random.uniform() };
    // A running mean can start lower than any trial ends.
    return params.lr === 0.01
      ? { params, value: 1 + params.width }
      : { params, value: 1 + random.uniform(), stoppedAt: 1 };
  });
  const shares = importance(results);
  expect(Object.keys(shares)[0]).toBe("lr");
  expect(shares.lr).toBeGreaterThan(0.7);
});

test("the likely gain follows the gaps among the best, in either direction", () => {
  const losses = Array.from({ length: 12 }, (_, at) => 1 + at / 10);
  const gain = likelyGain(losses, "minimize")?.gain;
  expect(gain).toBeGreaterThan(0);
  expect(likelyGain([...losses.map((loss) => -10 * loss), Number.NaN], "maximize")?.gain).toBeCloseTo(10 * gain);
  expect(likelyGain([...Array(6).fill(1), ...losses], "minimize")).toEqual({ gain: 0 });
  expect(likelyGain(losses.slice(0, 9), "minimize")).toBeUndefined();
});
