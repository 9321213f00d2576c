// Drives the real store and reconciler against a model of a queue and its workers. Runs crash before and after every
// call to the queue, while workers, other runs and the sweeps' decisions come between.
import { expect, test } from "vitest";
import { reconcile } from "../../src/coordinator/running/reconcile.js";
import { Reconciler } from "../../src/coordinator/running/reconciler.js";
import { isFinished, OWNED, TRANSITIONS } from "../../src/store/lifecycle.js";
import { Random } from "../../src/support/random.js";
import { results, storeAt, trial } from "../store/samples.js";

const STEPS = 3;
const SWEEPS = { one: ["a", "b", "c", "d"], two: ["c", "d", "e"] };
const TRIALS = ["a", "b", "c", "d", "e"];
const NEEDS = { task: { kind: "command", version: 1 } };

class Crash extends Error {}

function world(seed: number, isDurable: boolean) {
  const generator = new Random(seed);
  const random = () => generator.uniform();
  const pick = (items) => items[Math.floor(random() * items.length)];
  const store = storeAt();
  const unstarted = (id) => trial(id, { state: "queued", attempts: 0, steps: [], metrics: {} });
  for (const [name, ids] of Object.entries(SWEEPS)) store.merge(results(ids.map(unstarted), { name }));

  const newQueue = () => ({ jobs: new Map(), events: [] });
  const shared = newQueue();
  const runs = new Map();
  const queues = () => (isDurable ? [shared] : [...runs.values()].map(({ queue }) => queue));
  /** Each trial's checkpoint, the steps that were computed, and those that a stop or a loss threw away. */
  const [saved, computed, discarded] = [0, 0, 0].map((zero) => Object.fromEntries(TRIALS.map((id) => [id, zero])));
  const discard = (id) => {
    discarded[id] += saved[id];
    saved[id] = 0;
  };
  let isCalm = false;

  const end = (queue, id, state) => {
    const steps = Array.from({ length: saved[id] }, (_, index) => ({ step: index + 1, metrics: { loss: 1 } }));
    queue.jobs.set(id, "finished");
    queue.events.push({ type: "finished", trial: id, outcome: { state, attempts: 1, steps, worker: "w", seconds: 0 } });
  };

  const work = () => {
    const queue = pick(queues());
    const [id, place] = pick([...(queue?.jobs ?? [])].filter(([, place]) => place !== "finished")) ?? [];
    if (place === "waiting") {
      expect(isFinished(store.trials.find(id)), `${id} runs although it is finished`).toBe(false);
      queue.jobs.set(id, "running");
      queue.events.push({ type: "started", trial: id, worker: "w", attempt: 1 });
    } else if (place && !isCalm && random() < 0.1) queue.jobs.set(id, "waiting");
    else if (place && saved[id] === STEPS) end(queue, id, "completed");
    else if (place) {
      computed[id]++;
      queue.events.push({ type: "step", trial: id, step: { step: ++saved[id], metrics: { loss: 1 } } });
    }
  };

  /** Events that were stored and not acknowledged come again. */
  const deliver = () => {
    const { queue } = pick([...runs.values()]) ?? {};
    if (!queue) return;
    store.trials.record(queue.events);
    if (isDurable && !isCalm && random() < 0.2) return;
    for (const { type, trial } of queue.events.splice(0)) if (type === "finished") queue.jobs.delete(trial);
  };

  const meanwhile = () => {
    if (isCalm) return;
    while (random() < 0.5) pick([work, work, deliver])();
    if (random() < 0.04) throw new Crash();
  };
  const call =
    (effect) =>
    async (...args) => {
      meanwhile();
      const reply = effect(...args);
      meanwhile();
      return reply;
    };

  const member = (sweep, id, stopped) => {
    const position = SWEEPS[sweep].indexOf(id);
    store.database.write(() => store.sweeps.mark(sweep, { experiment: "main", position, trial: id, stopped }));
  };

  const start = (sweep) => {
    const queue = isDurable ? shared : newQueue();
    const id = store.runs.begin(sweep, ["main"], isDurable ? "redis" : "local");
    const revision = store.trials.latestRevision();
    for (const each of SWEEPS[sweep]) member(sweep, each, undefined);
    const open = SWEEPS[sweep].filter((each) => !isFinished(store.trials.find(each)));
    const wanted = new Map(open.map((each) => [each, NEEDS]));
    const contract = {
      isDurable,
      holding: call((ids) => new Set(ids.filter((each) => queue.jobs.has(each)))),
      enqueue: call((jobs) => {
        for (const job of jobs) if (!queue.jobs.has(job.id)) queue.jobs.set(job.id, "waiting");
      }),
      stop: call((ids, how = "stopped") => {
        for (const each of ids.filter((one) => ["waiting", "running"].includes(queue.jobs.get(one)))) {
          end(queue, each, how);
          if (how === "stopped") discard(each);
        }
      }),
    };
    const demand = { wanted, isPostponed: () => false, jobsFor: async (ids) => ids.map((each) => ({ id: each })) };
    const reconciler = new Reconciler(store, contract, id, demand, () => {});
    reconciler.findAbandoned();
    runs.set(sweep, { id, sweep, queue, wanted, reconciler, revision });
  };

  const turn = async (run) => {
    try {
      for (const stored of store.trials.changedSince(run.revision)) {
        run.revision = stored.revision;
        if (isFinished(stored) && run.wanted.delete(stored.id)) run.reconciler.reconsider(stored.id);
        run.reconciler.notice(stored);
      }
      await run.reconciler.update();
      const running = [...run.queue.jobs].flatMap(([id, place]) => (place === "running" ? id : []));
      if (isCalm || random() < 0.3) await run.reconciler.audit([{ name: "w", trials: running }], 0);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      store.runs.end(run.id);
      runs.delete(run.sweep);
    }
  };

  const decide = (run, id, stopped) => {
    if (isFinished(store.trials.find(id))) return;
    member(run.sweep, id, stopped);
    if (stopped) run.wanted.delete(id);
    else run.wanted.set(id, NEEDS);
    run.reconciler.reconsider(id);
  };

  const loseData = () => {
    for (const id of shared.jobs.keys()) if (!isFinished(store.trials.find(id))) discard(id);
    Object.assign(shared, newQueue());
  };

  const check = () => {
    for (const id of TRIALS) {
      const { state, owner } = store.trials.find(id);
      expect(owner !== null, `${id} is ${state} with owner ${owner}`).toBe(OWNED.includes(state));
      expect(queues().filter(({ jobs }) => jobs.has(id)).length).toBeLessThanOrEqual(1);
    }
  };

  return {
    store,
    async storm(reasons) {
      for (let moves = 0; moves < 60; moves++) {
        const sweep = pick(Object.keys(SWEEPS));
        const run = runs.get(sweep);
        const chance = random();
        if (!run) start(sweep);
        else if (chance < 0.25) decide(run, pick(SWEEPS[sweep]), pick(reasons));
        else if (chance < 0.27 && reasons.includes("pruned")) loseData();
        else await turn(run);
        check();
      }
    },
    async calm() {
      isCalm = true;
      for (const sweep of Object.keys(SWEEPS)) {
        if (!runs.has(sweep)) start(sweep);
        for (const id of SWEEPS[sweep]) decide(runs.get(sweep), id, undefined);
      }
      const isBusy = ({ wanted, reconciler, queue }) => wanted.size + queue.jobs.size > 0 || reconciler.isStopping;
      for (let rounds = 0; [...runs.values()].some(isBusy); rounds++) {
        expect(rounds).toBeLessThan(200);
        for (const run of runs.values()) await turn(run);
        for (const act of [work, work, work, deliver]) act();
        check();
      }
      for (const run of runs.values()) store.runs.end(run.id);
      return { computed, discarded };
    },
  };
}

test.each([
  ["a durable", true],
  ["a local", false],
])("through crashes at every point, each trial completes once on %s queue", async (_name, isDurable) => {
  for (let seed = 1; seed <= Number(process.env.SWEEP_TEST_SEEDS ?? 40); seed++) {
    const onlyPauses = seed % 2 === 0;
    const { store, storm, calm } = world(seed, isDurable);
    await storm(onlyPauses ? ["paused", undefined] : ["paused", "pruned", undefined, undefined]);
    const { computed, discarded } = await calm();
    for (const id of TRIALS) {
      const where = `seed ${seed}, trial ${id}`;
      expect(store.trials.find(id), where).toMatchObject({ state: "completed", owner: null });
      expect(store.trials.steps(id).length, where).toBe(STEPS);
      expect(computed[id], where).toBe(STEPS + (onlyPauses ? 0 : discarded[id]));
    }
  }
});

test("trials that the queue has lost are enqueued again in their order", async () => {
  const store = storeAt();
  const ids = Array.from({ length: 150 }, (_, index) => `t${index}`);
  store.merge(results(ids.map((id) => trial(id, { state: "queued", attempts: 0, steps: [], metrics: {} }))));
  let jobs = [];
  const queue = { holding: async () => new Set(jobs), enqueue: async (added) => jobs.push(...added) };
  const demand = { wanted: new Map(ids.map((id) => [id, NEEDS])), isPostponed: () => false, jobsFor: (some) => some };
  const run = store.runs.begin("toy", ["main"], "redis");
  const reconciler = new Reconciler(store, queue, run, demand, () => {});
  await reconciler.update();
  await reconciler.audit();
  jobs = [];
  await reconciler.audit();
  store.runs.end(run);
  expect(jobs).toEqual(ids);
});

test("the store makes exactly the table's transitions", () => {
  const store = storeAt();
  store.merge(results([trial("aa")]));
  for (const [name, rows] of Object.entries(TRANSITIONS)) {
    for (const from of ["pending", "queued", "running", "paused", "completed", "failed"]) {
      store.database.sql("UPDATE trials SET state = ?").run(from);
      expect([store.trials.move("aa", name), store.trials.find("aa").state]).toEqual([
        from in rows,
        rows[from] ?? from,
      ]);
    }
  }
});

test.each([
  ["wanted", { state: "running", owner: "living run" }, { isHeld: false }, undefined],
  ["wanted", { state: "running", owner: "ended run" }, { isHeld: true }, "adopt"],
  ["wanted", { state: "running", owner: "this run" }, { isHeld: true, worker: null }, "requeue"],
  ["wanted", { state: "running", owner: "this run" }, { isHeld: true }, undefined],
  ["wanted", { state: "queued", owner: "this run" }, { isHeld: true, worker: "w" }, "start"],
  ["postponed", { state: "pending" }, { isHeld: false }, undefined],
  ["unwanted", { state: "running", owner: "this run", demand: "needed" }, { isHeld: true }, undefined],
  ["unwanted", { state: "running", owner: "living run" }, { isHeld: true }, "wait"],
  ["unwanted", { state: "completed" }, { isHeld: true }, "stop"],
])("a trial that is %s, %o and %o gets the action %s", (plan, store, queue, type) => {
  expect(reconcile([{ id: "a", plan, store, queue }])[0]?.type).toBe(type);
});
