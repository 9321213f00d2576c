import { expect, test } from "vitest";
import * as hillClimb from "../../examples/sampler/hill-climb.mjs";
import { createSearch } from "../../src/search/create.js";
import { refusal } from "../spec/support.js";
import { distinct, finish, paramsOf, specOf } from "./support.js";

const FILE = `method: bayes
run_cap: 40
constraints: [x < 0.9]
parameters: {x: {min: 0.0, max: 1}, kind: [a, b], extra: {values: [1, 2], when: {kind: b}}, fixed: 7}`;

function searchWith(exports: unknown, earlier = [], set: string[] = []) {
  const spec = { ...specOf(FILE, set), method: "module", samplerModule: "./mine.js" };
  return createSearch(spec, spec.experiments[0], earlier, exports);
}
const proposing = (propose, more = {}) => ({ default: () => ({ propose, ...more }) });
const loss = ({ x }) => Math.abs(x - 0.3);

test("the example climbs, and resumes as if unbroken", () => {
  const params = paramsOf(finish(searchWith(hillClimb), loss));
  expect([distinct(params), Math.min(...params.map(loss)) < 0.02]).toEqual([40, true]);
  expect(paramsOf(finish(searchWith(hillClimb, params.slice(0, 9)), loss))).toEqual(params);
});

test("repeats and forbidden proposals are passed over, and fixed and absent parameters are put right", () => {
  const list = [0.1, 0.1, 0.95, 0.2].map((x) => ({ x, kind: "a", extra: 1 }));
  const params = paramsOf(finish(searchWith(proposing(() => list.shift())), loss));
  expect(params).toEqual([0.1, 0.2].map((x) => ({ x, kind: "a", fixed: 7 })));
});

test("it may wait for results, learns the mean loss over seeds, and cannot spoil the history", () => {
  const learnt = [];
  const propose = (history) =>
    history.length === 2 || history.some(({ state }) => state === "running")
      ? undefined
      : { x: history.length / 2, kind: "a" };
  const learn = (attempt) => {
    learnt.push([attempt.state, attempt.losses]);
    attempt.params.x = "spoilt";
  };
  const search = searchWith(proposing(propose, { learn }), [], ["seeds=[1, 2]", "metric.goal=maximize"]);
  const proposals = finish(search, ({ x }, seed) => (x > 0 ? null : seed), 8);
  expect(proposals.map(({ params }) => params.x > 0)).toEqual([false, false, true, true]);
  expect(learnt).toEqual([
    ["completed", [-1.5]],
    ["failed", undefined],
  ]);
});

test.each([
  [{ propose() {} }, /must have a function as its default export/],
  [{ default: () => ({}) }, /must return an object with a propose method/],
  [proposing(async () => ({})), /must not be async/],
  [proposing(() => null), /must propose an object of parameters, or undefined, but gave null/],
  [proposing(() => ({ x: 0.5, knid: "a" })), /Did you mean "kind"/],
  [proposing(() => ({ x: 0.5, kind: "b" })), /proposed no value for extra/],
  [proposing(() => ({ x: Number.NaN, kind: "a" })), /x is NaN, which is not among its values \(from 0 to 1\)/],
  [proposing(() => ({ x: 0.5, kind: "a" })), /keeps proposing configurations that were tried before/],
  [proposing((history) => history[5].params), /failed in propose: Cannot read properties of undefined/],
  [{ default: ({ space }) => space.at([2]) }, /a share must lie between 0 and 1, but is 2/],
])("a faulty sampler is refused: %#", (exports, message) => {
  const refused = refusal(() => finish(searchWith(exports), loss));
  expect(refused).toMatch(/^toy.yaml:3: the sampler .\/mine.js /);
  expect(refused).toMatch(message);
});
