import { expect, test } from "vitest";
import { plannedTrials } from "../../src/search/plan.js";
import type { Proposal } from "../../src/search/search.js";
import { refusal } from "../spec/support.js";
import { distinct, finish, searchOf, specOf } from "./support.js";

const FILE = `method: pbt
population: {size: 8, generations: 12, interval: 3}
constraints: [lr < 0.95]
parameters: {lr: {min: 0.0, max: 1}, kind: [a, b]}`;

/** Each generation adds to its parent's score, and the best learning rate falls as training goes on. */
function train(lines: string, backwards = false) {
  const search = searchOf(lines);
  const scores = new Map<string, number>();
  const proposals: Proposal[] = [];
  for (let batch = search.ask(1); batch.length > 0; batch = search.ask(1)) {
    proposals.push(...batch);
    for (const proposal of backwards ? batch.toReversed() : batch) {
      expect(search.ask(9)).toEqual([]);
      const { configuration, seed, fold, params, lineage } = proposal;
      const before = lineage.parent === undefined ? 0 : scores.get(`${lineage.parent} ${seed} ${fold}`);
      const value = before + (Number(params.lr) - (0.9 - 0.07 * lineage.generation)) ** 2;
      scores.set(`${configuration} ${seed} ${fold}`, value);
      search.tell(proposal, { state: "completed", value });
    }
  }
  return { proposals, best: Math.min(...[...scores.values()].slice(-8)) };
}

test("finds a schedule that beats every constant value", () => {
  const bestConstant = Array.from({ length: 12 }, (_, at) => (0.07 * (at - 5.5)) ** 2).reduce((a, b) => a + b);
  const bests = [0, 1, 2, 3, 4].map((seed) => train(`${FILE}\nsampler_seed: ${seed}`).best);
  expect(bests.toSorted((a, b) => a - b)[2]).toBeLessThan(0.8 * bestConstant);
});

test("the worst quarter continue from the best with changed numbers, and the rest from themselves", () => {
  const { proposals } = train(FILE);
  const ranked = proposals.slice(0, 8).toSorted((a, b) => Math.abs(a.params.lr - 0.9) - Math.abs(b.params.lr - 0.9));
  for (const [rank, { configuration: member }] of ranked.entries()) {
    const { params, lineage } = proposals[8 + member];
    const parent = proposals[lineage.parent];
    expect(lineage).toMatchObject({ member, generation: 1, segment: { after: 3, until: 6 } });
    expect(rank < 6 ? [ranked[rank]] : ranked.slice(0, 2)).toContain(parent);
    expect([params.kind, params.lr === parent.params.lr]).toEqual([parent.params.kind, rank < 6]);
  }
  expect(proposals.every(({ params }) => params.lr < 0.95)).toBe(true);
});

test("with seeds and folds, it is the same whatever order results come in, and as long as planned", () => {
  const file = `${FILE}\nseeds: [1, 2]\nfolds: 2`;
  const { proposals, best } = train(file);
  expect(best).not.toBeNaN();
  expect(train(file, true).proposals).toEqual(proposals);
  const spec = specOf(file);
  expect([proposals.length, plannedTrials(spec, spec.experiments[0])]).toEqual([384, 384]);
});

test("no member continues from one that failed, and the search ends when all have", () => {
  const proposals = finish(searchOf(FILE), ({ lr }) => (lr > 0.3 ? null : lr));
  const parents = proposals.slice(8).map(({ lineage }) => proposals[lineage.parent].params.lr);
  expect([parents.length, Math.max(...parents) <= 0.3]).toEqual([88, true]);
  expect(finish(searchOf(FILE), () => null)).toHaveLength(8);
});

test("changes only what perturb names, begins with start, and ends at the target", () => {
  const set = ["population.perturb=[kind]", "start=[{lr: 0.5}]"];
  const proposals = finish(searchOf(FILE, { set }), ({ lr }) => lr);
  expect([proposals[0].params.lr, distinct(proposals.map(({ params }) => params.lr))]).toEqual([0.5, 8]);
  expect(finish(searchOf(FILE, { set: ["metric.target=1"] }), ({ lr }) => lr)).toHaveLength(8);
});

test.each([
  ["early_terminate: {type: asha, min_iter: 1}", /^toy.yaml:3: early_terminate does not go with method: pbt/],
  ["confirm: {top: 1, seeds: [2]}", /^toy.yaml:3: confirm does not go with method: pbt/],
  ["run_cap: 5", /^toy.yaml:3: run_cap does not go with method: pbt/],
  ["objectives: [{name: a, goal: minimize}, {name: b, goal: minimize}]", /ranks its members by one metric/],
])("refuses %s", (line, message) => {
  expect(refusal(() => searchOf(`${line}\n${FILE}`))).toMatch(message);
});
