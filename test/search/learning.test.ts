// `learn_from` and `seeds: {max}`, in process.
import { expect, test } from "vitest";
import { replay } from "../../bench/search/replay.js";
import { assessWinner } from "../../src/scoring/winner.js";
import { axesOf, plain } from "../../src/search/axis.js";
import { createSearch } from "../../src/search/create.js";
import { mean, median } from "../../src/search/statistics.js";
import { Random } from "../../src/support/random.js";
import { finish, searchOf, specOf } from "./support.js";

const SPACE =
  "{lr: {distribution: log_uniform_values, min: 1e-5, max: 1}, decay: {min: 0.0, max: 1.0}, act: [relu, tanh, elu]}";
const lossOf = (params) =>
  Math.abs(Math.log10(plain(params.lr)) + 3) + 3 * Math.abs(plain(params.decay) - 0.8) + Number(params.act === "tanh");

function bestAfter(trials: number, learnFrom) {
  const losses = [0, 1, 2, 3, 4].map((seed) => {
    const spec = specOf(`method: bayes\nrun_cap: ${trials}\nsampler_seed: ${seed}\nparameters: ${SPACE}`);
    return Math.min(
      ...finish(createSearch(spec, spec.experiments[0], [], undefined, { learnFrom: () => learnFrom }), lossOf).map(
        ({ params }) => lossOf(params),
      ),
    );
  });
  return median(losses);
}

test("an earlier sweep helps although its ranges and parameters differ, and a misleading one costs little", () => {
  const random = new Random("earlier");
  const earlier = Array.from({ length: 60 }, () => ({
    lr: 10 ** (-8 + 6.5 * random.uniform()),
    decay: random.uniform(),
    width: random.below(9),
  }));
  earlier.sort((a, b) => lossOf(a) - lossOf(b));
  expect(bestAfter(6, [earlier])).toBeLessThan(bestAfter(12, []));
  expect(bestAfter(30, [earlier.toReversed()])).toBeLessThan(bestAfter(20, []));
});

test("a value of another sweep has a place beyond a range's ends and between listed values", () => {
  const [lr, , act, batch] = axesOf(
    specOf(`method: random\nparameters: ${SPACE.replace(/}$/, ", batch: [16, 64, 256, 1024]}")}`).experiments[0].space,
  );
  expect([1e-4, 10, "auto"].map(lr.shareOf)).toEqual([expect.closeTo(0.2), expect.closeTo(1.2), Number.NaN]);
  expect([64, 32].map(batch.shareOf)).toEqual([0.375, expect.closeTo(0.25)]);
  expect(["gelu", undefined].map(act.shareOf)).toEqual([-1, Number.NaN]);
});

const seedsBy = (proposals) => [0, 1, 2, 3, 4, 5].map((x) => proposals.filter(({ params }) => params.x === x).length);
const SEEDED = "seeds: {max: 5}\nparameters: {x: [0, 1, 2, 3, 4, 5]}";
const noise = (x: number, seed: number) => 0.1 * new Random(x, seed).normal();

test("close rivals get all their seeds, and those far behind get few", () => {
  const proposals = finish(searchOf(SEEDED), ({ x }, seed) => (x < 2 ? 0 : x) + noise(x, seed));
  expect(seedsBy(proposals)).toEqual([5, 5, 2, 2, 1, 1]);
});

test("one that loses a seed goes on, but cannot end the seeds of the best that lost none", () => {
  const proposals = finish(searchOf(SEEDED), ({ x }, seed) => (x === 0 && seed === 2 ? null : 2 * x + noise(x, seed)));
  expect(seedsBy(proposals)).toEqual([5, 5, 2, 2, 1, 1]);
});

test("among equals, the fair score takes out the winner's luck, and the choice is not called sure", () => {
  const assessed = Array.from({ length: 60 }, (_, run) => {
    const random = new Random("equals", run);
    const scores = Array.from({ length: 12 }, () => new Map([1, 2, 3].map((seed) => [seed, random.normal()])));
    const { winner, ...rest } = assessWinner(scores, "maximize");
    return { own: mean([...scores[winner].values()]), ...rest };
  });
  const [own, fair, chance] = ["own", "fairScore", "chance"].map((key) => mean(assessed.map((one) => one[key])));
  expect(own).toBeGreaterThan(0.8);
  expect(fair).toBeLessThan(own / 2);
  expect(chance).toBeLessThan(0.4);
  const clear = [0, 5].map((level) => new Map([1, 2, 3].map((seed) => [seed, level + seed / 10])));
  expect(assessWinner(clear, "minimize")).toEqual({ winner: 0, chance: 1, fairScore: expect.closeTo(0.2) });
});

test.each(["method: random", "method: random\nearly_terminate: true"])(
  "a budget of time leaves room for the further seeds: %s",
  (rule) => {
    let left = 1000;
    const spec = specOf(`${rule}\nbudget: {time: 1000}\nseeds: {max: 3}\nparameters: {x: {min: 0.0, max: 9.0}}`);
    const search = createSearch(spec, spec.experiments[0], [], undefined, {
      time: { seconds: left, left: () => left },
    });
    const curveOf = ({ params }) => Array.from({ length: 20 }, (_, step) => plain(params.x) - step);
    const timeStep = () => {
      left--;
      return 1;
    };
    const { trials } = replay(search, curveOf, { timeStep });
    expect(trials.at(-1)).toMatchObject({ state: "completed", proposal: { seed: 3 } });
    expect(left).toBeGreaterThan(-40);
  },
);
