import fc from "fast-check";
import { expect, test } from "vitest";
import { replay } from "../../bench/search/replay.js";
import { createSearch } from "../../src/search/create.js";
import { Random } from "../../src/support/random.js";
import { load } from "../spec/support.js";
import { searchOf } from "./support.js";

const FILE = "early_terminate: {type: asha, min_iter: 2, eta: 2}\nparameters: {x: [0, 1, 2, 3]}";

const completedOf = (trials, x) =>
  trials.filter(({ proposal, state }) => proposal.params.x === x && state === "completed").length;

/** `report` plays a trial's losses, and gives what was pruned as "x/seed". */
function start(lines: string, set: string[] = []) {
  const search = searchOf(lines, { set });
  const proposals = search.ask(1);
  const trial = (x: number, seed: number) => proposals.find((one) => one.params.x === x && one.seed === seed);
  const report = (x: number, seed: number, losses: (number | null)[], firstStep = 1) =>
    losses
      .flatMap((loss, at) => search.observe(trial(x, seed), firstStep + at, loss))
      .map(({ proposal }) => proposal)
      .map((loser) => `${loser.params.x}/${loser.seed}`);
  const complete = (x: number, seed: number, losses: number[]) => {
    report(x, seed, losses);
    search.tell(trial(x, seed), { state: "completed", value: Math.min(...losses) });
  };
  return { report, complete };
}

test("stops one that is behind at a rung, by its best so far, and keeps ties", () => {
  const { report } = start(FILE);
  expect(report(0, 1, [1, 9])).toEqual([]);
  expect(report(1, 1, [5])).toEqual([]);
  expect(report(1, 1, [5], 2)).toEqual(["1/1"]);
  expect(report(2, 1, [1, 1])).toEqual([]);
});

test("a newcomer pushes out one that passed for want of rivals", () => {
  const { report } = start(FILE, ["metric.goal=maximize"]);
  report(0, 1, [1, 1]);
  expect(report(1, 1, [2, 2])).toEqual(["0/1"]);
});

test("rungs count steps with a value, whatever their numbers, and a repeated step once", () => {
  const { report } = start(FILE);
  report(0, 1, [1, 1], 0);
  expect([report(1, 1, [5, null], 500), report(1, 1, [5], 500), report(1, 1, [5], 900)]).toEqual([[], [], ["1/1"]]);
});

test("never stops a trial at its last step", () => {
  const { report, complete } = start(FILE);
  complete(0, 1, [1, 1]);
  expect(report(1, 1, [5, 5])).toEqual([]);
});

test("waits for a running seed, judges the mean, and stops all seeds together", () => {
  const { report, complete } = start(`${FILE}\nseeds: [1, 2]`);
  for (const seed of [1, 2]) complete(0, seed, [4, 4, 4]);
  report(1, 2, [0]);
  expect([report(1, 1, [7, 7]), report(1, 2, [0], 2)]).toEqual([[], []]);
  report(2, 2, [9]);
  expect([report(2, 1, [2, 2]), report(2, 2, [9], 2)]).toEqual([[], ["2/1", "2/2"]]);
});

test("stops on one seed only when it trails by more than the seeds' noise", () => {
  const { report, complete } = start(`${FILE}\nseeds: [1, 2]`);
  complete(0, 1, [3, 3, 3]);
  expect(report(3, 1, [4.1, 4.1]), "the noise is not known yet").toEqual([]);
  complete(0, 2, [5, 5, 5]);
  expect(report(1, 1, [4.5, 4.5])).toEqual([]);
  expect(report(2, 1, [8, 8])).toEqual(["2/1", "2/2"]);
});

test("whatever the curves, seeds and workers, one configuration finishes on all its seeds", () => {
  const spec = load(`program: a.py\nmetric: loss\n${FILE}`, {
    set: ["early_terminate.min_iter=1", "x={min: 1, max: 8}"],
  });
  const property = fc.property(
    fc.nat(),
    fc.integer({ min: 1, max: 3 }),
    fc.integer({ min: 1, max: 8 }),
    (key, count, workers) => {
      const seeds = [1, 2, 3].slice(0, count);
      const curveOf = ({ params, seed }) => {
        const random = new Random(key, params.x, seed);
        return Array.from({ length: 10 }, (_, step) => 3 * random.uniform() - step);
      };
      const { trials } = replay(createSearch(spec, { ...spec.experiments[0], seeds }), curveOf, { workers });
      expect(trials.map(({ proposal }) => completedOf(trials, proposal.params.x))).toContain(count);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([
  ["type: asha", [[], ["1/1"], []]],
  ["type: hyperband", [[], [], ["2/1"]]],
  ["type: hyperband, strict: false", [[], [], []]],
])("a good start that fades, under %s", (rule, expected) => {
  const { report } = start(FILE.replace("type: asha", rule));
  expect([report(0, 1, [1, 9]), report(1, 1, [5, 5]), report(2, 1, [1, 10])]).toEqual(expected);
});

test("without strict, one whose best misses the cut at the rung is stopped", () => {
  const { report } = start(FILE.replace("type: asha", "type: hyperband, strict: false"));
  report(0, 1, [9, 4]);
  report(2, 1, [9, 3]);
  expect(report(1, 1, [5, 7])).toEqual(["1/1"]);
});

// W&B's threshold is sorted(values)[int(len(values) / eta)].
test.each([
  [3, 3, 2],
  [6, 3, 3],
  [7, 3, 3],
  [4, 2, 3],
])("of %i trials at a rung, hyperband with eta %i keeps %i", (count, eta, kept) => {
  const rule = `early_terminate: {type: hyperband, min_iter: 1, eta: ${eta}}`;
  const { report } = start(`${rule}\nparameters: {x: {min: 1, max: ${count}}}`);
  const stopped = Array.from({ length: count }, (_, at) => report(count - at, 1, [count - at])).flat();
  expect(count - stopped.length).toBe(kept);
});

test("a hard first fold does not stop the best configuration, and folds still save work", () => {
  for (let order = 0; order < 10; order++) {
    const search = searchOf(`${FILE}\nfolds: 5\nsampler_seed: ${order}`, { set: ["x={min: 0, max: 29}"] });
    const curveOf = ({ params, fold }) => Array(8).fill(params.x + (fold === 0 ? 100 : 0));
    const { trials, steps } = replay(search, curveOf);
    expect(completedOf(trials, 0)).toBe(5);
    expect(steps).toBeLessThan(0.75 * 30 * 5 * 8);
  }
});
