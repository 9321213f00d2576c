import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { openStore } from "../../src/store/store.js";
import { secondsLeft } from "../../src/store/time-left.js";
import { scratch } from "../support/cli.js";
import { results, storeAt, trial } from "./samples.js";

const waiting = (id) => trial(id, { state: "queued", attempts: 0, steps: [], metrics: {}, seconds: undefined });

function running(store, queue = "local") {
  store.merge(results([trial("aa"), waiting("bb"), waiting("cc")]));
  const run = store.runs.begin("toy", ["main"], queue);
  for (const id of ["bb", "cc"]) store.trials.move(id, "claim", { owner: run });
  store.trials.record([{ type: "started", trial: "bb", worker: "w2", attempt: 1 }]);
  store.trials.record([{ type: "step", trial: "bb", step: { step: 1, metrics: { loss: 0.5 } } }]);
  return run;
}

test("reading an empty folder makes no file and says how to start", () => {
  const dir = join(scratch(), "none");
  const store = storeAt(dir, { readOnly: true });
  expect(store.sweepNames()).toEqual([]);
  expect(() => store.results()).toThrow(/no sweep in .*sweep run FILE/);
  expect(existsSync(dir)).toBe(false);
});

test("a newer format is refused and left as it is", () => {
  const dir = scratch();
  openStore(dir).close();
  const file = join(dir, "results.sqlite");
  new Sqlite(file).exec("PRAGMA user_version = 99").close();
  const before = readFileSync(file);
  for (const readOnly of [true, false]) expect(() => openStore(dir, { readOnly })).toThrow(/newer release .*format 99/);
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("files that are not ours are refused", () => {
  expect(() => openStore(scratch({ "results.sqlite": "text ".repeat(99) }))).toThrow(/not a sound database/);
  const dir = scratch();
  new Sqlite(join(dir, "results.sqlite")).exec("CREATE TABLE studies (id)").close();
  expect(() => openStore(dir)).toThrow(/another program's database/);
  expect(() => openStore(join(scratch({ file: "" }), "file"))).toThrow(/not a folder that you can write to/);
});

test.skipIf(process.getuid?.() === 0)("a folder without write permission can be read", () => {
  const dir = scratch();
  const writer = openStore(dir);
  writer.merge(results([trial("aa")]));
  writer.close();
  chmodSync(dir, 0o555);
  try {
    expect(storeAt(dir, { readOnly: true }).results().trials).toHaveLength(1);
    expect(() => openStore(dir)).toThrow(/not a folder that you can write to/);
  } finally {
    chmodSync(dir, 0o755);
  }
});

test("a trial is found by a unique prefix, and a sweep by its name", () => {
  const store = storeAt();
  store.merge(results([trial("abc1"), trial("abd2")]));
  expect(store.trial("abd")).toEqual(trial("abd2"));
  expect(() => store.trial("ab")).toThrow(/several trials .* abc1, abd2/);
  expect(() => store.trial("%")).toThrow(/no trial/);
  expect(() => store.results("tyo")).toThrow(/Did you mean "toy"/);
});

test("events that come twice or late change nothing", () => {
  const store = storeAt();
  running(store);
  const steps = [{ step: 1, metrics: { loss: 0.4 } }];
  const outcome = { state: "completed", attempts: 1, steps, worker: "w2", seconds: 3 };
  store.trials.record([{ type: "finished", trial: "bb", outcome }]);
  const stored = store.trial("bb");
  expect(stored).toMatchObject({ state: "completed", metrics: { loss: 0.4 }, steps });
  store.trials.record([{ type: "started", trial: "bb", worker: "w3", attempt: 2 }]);
  store.trials.record([{ type: "step", trial: "bb", step: { step: 1, metrics: { loss: 9 } } }]);
  for (const state of ["completed", "failed", "stopped"]) {
    store.trials.record([{ type: "finished", trial: "bb", outcome: { ...outcome, state, steps: [], seconds: 9 } }]);
  }
  store.trials.record([{ type: "finished", trial: "unknown", outcome }]);
  expect(store.trial("bb")).toEqual(stored);
});

test("steps that two coordinators store count once, and those that a trial makes again count as repeated", () => {
  const store = storeAt();
  running(store);
  const message = (order, ...steps) =>
    steps.map((step) => ({ type: "step", trial: "bb", order, step: { step, metrics: { loss: 1 } } }));
  for (const events of [message(5, 2, 3), message(5, 2, 3), message(6, 4), message(5, 2, 3)])
    store.trials.record(events);
  expect([store.trials.steps("bb").length, store.trials.find("bb").repeatedSteps]).toEqual([4, 0]);
  store.trials.record(message(7, 1, 2));
  expect(store.trials.find("bb").repeatedSteps).toBe(2);
});

test("a reader sees live steps, workers and the time left", () => {
  const store = storeAt();
  const worker = { name: "w2", host: "h", device: "cpu", tasks: [], trials: ["bb"] };
  store.runs.publish(running(store), [worker], 0);
  const status = storeAt(store.dir, { readOnly: true }).status();
  expect(status).toMatchObject({
    state: "running",
    trials: { total: 3, completed: 1, running: 1, queued: 1 },
    running: [{ id: "bb", worker: "w2", step: 1, metric: "loss", value: 0.5 }],
    workers: [worker],
  });
  expect(status.seconds_left).toBeGreaterThanOrEqual(10);
  expect(status.seconds_left).toBeLessThanOrEqual(20);
});

test.each([
  ["local", "stopped", "queued"],
  ["redis", "detached", "running"],
])("once a coordinator of the %s queue has gone, the sweep is %s and its trial %s", (queue, state, trialState) => {
  const store = storeAt();
  store.runs.end(running(store, queue));
  expect(store.status()).toMatchObject({ state, workers: [] });
  expect(store.trial("bb").state).toBe(trialState);
});

test("merging adds seeds and results, and never mixes two versions of an experiment", () => {
  const store = storeAt();
  store.merge(results([trial("aa"), waiting("bb")]));
  const more = [trial("aa", { state: "failed" }), trial("bb"), trial("cc", { params: trial("aa").params, seed: 2 })];
  expect(store.merge(results(more))).toEqual({ added: 2, known: 1, conflicting: [] });
  const edited = [trial("dd", { params: trial("aa").params }), trial("ee")];
  expect(store.merge(results(edited)).conflicting).toEqual(["main"]);
  expect(store.results().trials.map(({ id, state }) => `${id} ${state}`)).toEqual([
    "aa completed",
    "bb completed",
    "cc completed",
  ]);
  expect(store.trial("dd").state).toBe("completed");
});

test("the time left follows each experiment's own cost", () => {
  const loads = [
    { name: "fast", queued: 10, timed: 2, seconds: 2 },
    { name: "slow", queued: 3, timed: 0, seconds: 0 },
  ];
  const slow = { experiment: "slow", seconds: 20, step: 2, steps: 10 };
  expect(secondsLeft(loads, [slow], 0, 2)).toBe((10 * 1 + 3 * 100 + 80) / 2);
  expect(secondsLeft(loads, [slow], 0, 100)).toBe(100);
  expect(secondsLeft(loads.slice(1), [], 0, 2)).toBeNull();
  expect(secondsLeft(loads, [], 0, 0)).toBeNull();
});
