import { describe, expect, test } from "vitest";
import { refusal } from "../spec/support.js";
import { finish, paramsOf, searchOf } from "./support.js";

describe("confirm", () => {
  const file = "seeds: [1, 2]\nconfirm: {top: 2, seeds: [3]}\nparameters: {x: [0, 1, 2, 3, 4]}";

  test("goes to the best means, never to one with a failed or NaN seed", () => {
    const losses = [
      [-9, null],
      [-9, Number.NaN],
      [0, 10],
      [4, 4],
      [3, 3],
    ];
    const proposals = finish(searchOf(file), ({ x }, seed) => losses[x][(seed - 1) % 2]);
    expect(proposals.slice(10)).toEqual([4, 3].map((x) => ({ configuration: x, params: { x }, seed: 3 })));
  });

  test("waits for the last trial of the search", () => {
    const search = searchOf(file);
    const [last, ...others] = search.ask(1);
    for (const proposal of [...others, others[0]]) search.tell(proposal, { state: "completed", value: 1 });
    expect([search.adaptiveBecause, search.ask(9)]).toEqual(["confirm", []]);
    search.tell(last, { state: "completed", value: 1 });
    expect(search.ask(0)).toHaveLength(2);
  });

  test("does not wait where it takes every configuration", () => {
    const search = searchOf(file, { set: ["x=[0, 1]"] });
    expect([search.adaptiveBecause, search.ask(1).map(({ seed }) => seed)]).toEqual([undefined, [1, 2, 3, 1, 2, 3]]);
  });

  test("needs a metric", () => {
    expect(refusal(() => searchOf(file, { set: ["metric=null"] }))).toMatch(/^toy.yaml:4: confirm needs a metric/);
  });
});

describe("metric.target", () => {
  const file = "seeds: [1, 2]\nparameters: {x: [9, 7, 5, 3, 1]}";
  const objective = ({ x }, seed) => x + (seed === 1 ? -3 : 3);

  test("ends the search when a mean reaches it, and confirm follows", () => {
    const search = searchOf(file, { set: ["metric.target=5", "confirm={top: 1, seeds: [3]}"] });
    expect(search.adaptiveBecause).toBe("metric.target");
    expect(finish(search, objective).map(({ params }) => params.x)).toEqual([9, 9, 7, 7, 5, 5, 5]);
  });

  test("a restart with more room starts nothing new", () => {
    const set = ["metric.target=7"];
    const first = finish(searchOf(file, { set }), objective);
    expect(finish(searchOf(file, { set, earlier: paramsOf(first) }), objective, 16)).toEqual(first);
  });
});

describe("folds", () => {
  const file = "seeds: [1, 2]\nfolds: 2\nconfirm: {top: 1, seeds: [3]}\nparameters: {x: [0, 1, 2]}";

  test("each seed runs on each fold, and the mean over both decides", () => {
    const byFold = [
      [0, 9],
      [4, 4],
      [1, null],
    ];
    const proposals = finish(searchOf(file), ({ x }, _, fold) => byFold[x][fold]);
    const trials = proposals.map(({ params, seed, fold }) => `${params.x}/${seed}/${fold}`);
    expect(trials.slice(0, 5)).toEqual(["0/1/0", "0/1/1", "0/2/0", "0/2/1", "1/1/0"]);
    expect(trials.slice(12)).toEqual(["1/3/0", "1/3/1"]);
  });
});
