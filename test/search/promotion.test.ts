// `early_terminate: true` and budgets, on simulated workers.
import fc from "fast-check";
import { expect, test } from "vitest";
import { replay } from "../../bench/search/replay.js";
import { plain } from "../../src/search/axis.js";
import { createSearch } from "../../src/search/create.js";
import { Random } from "../../src/support/random.js";
import { finish, searchOf, specOf } from "./support.js";

const RANGES = "parameters: {x: {min: 0.0, max: 1.0}, y: {min: 0.0, max: 1.0}}";
const budgeted = (steps: number, more = "") => `early_terminate: true\nbudget: {steps: ${steps}}\n${RANGES}\n${more}`;
const floorOf = (params) => Math.hypot(plain(params.x) - 0.3, plain(params.y ?? 0.6) - 0.6);
const falling =
  (length: number) =>
  ({ params }) =>
    Array.from({ length }, (_, step) => floorOf(params) + 1 / (step + 1));
const best = (trials) => trials.reduce((one, other) => (other.best < one.best ? other : one));

test("it spends the budget on many configurations, finishes the best, and beats whole trainings", () => {
  const { trials, steps } = replay(searchOf(budgeted(300)), falling(30));
  expect(steps).toBeGreaterThan(270);
  expect(steps).toBeLessThanOrEqual(300);
  expect(trials.length).toBeGreaterThan(60);
  expect(best(trials).state).toBe("completed");
  const whole = replay(searchOf(`method: bayes\nbudget: {steps: 300}\n${RANGES}`), falling(30), { workers: 4 });
  expect([whole.steps, ...whole.trials.map(({ state }) => state)]).toEqual([300, ...Array(10).fill("completed")]);
  expect(floorOf(best(trials).proposal.params)).toBeLessThan(floorOf(best(whole.trials).proposal.params) / 2);
});

test("whatever the curves, seeds, workers and checkpoints, it keeps to the budget and finishes a configuration", () => {
  const settings = fc.record({
    key: fc.nat(),
    length: fc.integer({ min: 1, max: 40 }),
    trainings: fc.integer({ min: 4, max: 8 }),
    seeds: fc.integer({ min: 1, max: 3 }),
    workers: fc.integer({ min: 1, max: 8 }),
    checkpoints: fc.boolean(),
  });
  const property = fc.property(settings, ({ key, length, trainings, seeds, ...options }) => {
    const budget = length * trainings * seeds;
    const search = searchOf(budgeted(budget, `method: random\nseeds: [${[1, 2, 3].slice(0, seeds)}]`));
    const curveOf = ({ configuration, seed }) => {
      const random = new Random(key, configuration, seed);
      return Array.from({ length }, (_, step) => (configuration % 7 === 3 ? null : 3 * random.uniform() - step));
    };
    const { trials, steps } = replay(search, curveOf, options);
    // The steps that are under way when the budget ends cannot be called back.
    expect(steps).toBeLessThan(budget + options.workers);
    const finished = trials.filter(({ state, best }) => state === "completed" && best < Infinity);
    const counts = finished.map(
      ({ proposal }) => finished.filter((one) => one.proposal.params === proposal.params).length,
    );
    expect(counts).toContain(seeds);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("trials that cannot resume are found out, and are then seldom started twice", () => {
  const run = (checkpoints) => replay(searchOf(budgeted(400)), falling(30), { checkpoints });
  const [kept, lost] = [run(true), run(false)];
  expect(kept.starts - kept.trials.length).toBeGreaterThan(20);
  expect(lost.starts - lost.trials.length).toBeLessThan(12);
  expect(lost.steps).toBeLessThanOrEqual(400);
  expect(best(lost.trials).state).toBe("completed");
});

test("with no budget, it tries every point of a grid and finishes the best for a part of the steps", () => {
  const search = searchOf(
    `early_terminate: true\nmethod: grid\nparameters: {x: [${[...Array(25).keys()].map((x) => x / 10)}]}`,
  );
  const { trials, steps } = replay(search, falling(40), { workers: 3 });
  expect(trials).toHaveLength(25);
  expect(best(trials)).toMatchObject({ state: "completed", proposal: { params: { x: 0.3 } } });
  expect(steps).toBeLessThan(0.3 * 25 * 40);
});

test("a first look grows with the length of a training", () => {
  const { trials } = replay(searchOf(budgeted(4000, "method: random")), falling(512));
  expect(trials.at(-1).done).toBeGreaterThanOrEqual(16);
  expect(trials.length).toBeLessThan(200);
});

test("under a budget of time, it prefers what is cheap to train, and finishes its winner in time", () => {
  const run = (weighs: boolean, seed: number) => {
    let left = 3000;
    const spec = specOf(
      `early_terminate: true\nbudget: {${weighs ? "time: 3000" : "steps: 300"}}\nsampler_seed: ${seed}\n${RANGES}`,
    );
    const search = createSearch(
      spec,
      spec.experiments[0],
      [],
      undefined,
      weighs ? { time: { seconds: left, left: () => left } } : {},
    );
    const paceOf = ({ params }) => 30 ** plain(params.y);
    const timeStep = (proposal) => {
      left -= paceOf(proposal);
      return paceOf(proposal);
    };
    const { trials } = replay(search, ({ params }) => falling(20)({ params: { x: params.x } }), { timeStep });
    return {
      left,
      trials,
      cheap: trials.slice(20).filter(({ proposal }) => paceOf(proposal) < 3).length / (trials.length - 20),
    };
  };
  const [timed, counted] = [true, false].map((weighs) => [0, 1, 2, 3].map((seed) => run(weighs, seed)));
  for (const { left, trials } of timed) {
    expect(left).toBeGreaterThanOrEqual(0);
    expect(trials.some(({ state }) => state === "completed")).toBe(true);
  }
  const cheapShare = (runs) => runs.reduce((sum, { cheap }) => sum + cheap, 0) / runs.length;
  expect(cheapShare(timed)).toBeGreaterThan(cheapShare(counted) + 0.1);
});

test("experiments that search share the steps, and a single configuration is trained outside them", () => {
  const spec = specOf(
    `early_terminate: true\nbudget: {steps: 200}\nexperiments:\n  a: {${RANGES}}\n  b: {${RANGES}}\n  baseline: {parameters: {x: 0.5}}`,
  );
  const steps = spec.experiments.map((experiment) => replay(createSearch(spec, experiment), falling(10)).steps);
  expect(steps.map((count) => Math.ceil(count / 10))).toEqual([10, 10, 1]);
});

test.each([
  ["method: random\nlearn_from: old", "learn_from guides method: bayes or gp"],
  [
    "method: pbt\npopulation: {size: 2, generations: 2, interval: 1}\nbudget: {steps: 9}",
    "budget.steps does not go with",
  ],
  ["seeds: {max: 3}\nconfirm: {top: 1, seeds: [7]}", "Remove confirm"],
  ["seeds: {max: 0}", "seeds.max must be at least 1"],
  ["early_terminate: sometimes", "early_terminate must be true or false"],
])("%j is refused", (lines, reason) => {
  expect(() => searchOf(`${lines}\nparameters: {x: [1, 2]}`)).toThrow(reason);
});

test.each(["true", "{type: asha, min_iter: 2, eta: 2}"])(
  "a lucky first step does not decide where the last value scores: %s",
  (rule) => {
    const search = searchOf(
      `early_terminate: ${rule}\nmethod: grid\nstart: [{x: 0}]\nparameters: {x: [0, 1, 2, 3, 4, 5]}`,
      {
        set: ["metric.summary=last"],
      },
    );
    const { trials } = replay(search, ({ params }) =>
      Array.from({ length: 16 }, (_, step) => (step === 0 && params.x === 5 ? -9 : params.x + 1 / (step + 1))),
    );
    const stateOf = (x) => trials.find(({ proposal }) => proposal.params.x === x);
    expect(stateOf(0).state).toBe("completed");
    expect(stateOf(5).done).toBeLessThan(16);
  },
);

test.each(["", "early_terminate: true"])(
  "a trial that reports only its result takes one step of the budget: %j",
  (rule) => {
    expect(finish(searchOf(`method: random\n${rule}\nbudget: {steps: 7}\n${RANGES}`), floorOf)).toHaveLength(7);
  },
);

test.each([1, 4])("steps that come after a pause are allowed for, with %i workers", (workers) => {
  for (const budget of [200, 211, 222]) {
    const { trials, steps } = replay(searchOf(budgeted(budget, "method: random")), falling(20), {
      workers,
      lateSteps: 5,
    });
    expect([best(trials).state, steps <= budget]).toEqual(["completed", true]);
  }
});
