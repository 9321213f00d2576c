// Trials get the cards, cores and memory that they ask for, and only on workers that have them.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import type { CardLedger } from "../../src/queue/claim.js";
import { CardLeases } from "../../workers/cards/leases.js";
import { scratch } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { board, COMMANDS, coordinate, fakeCards, fleet, startWorker, until } from "./harness.js";

const HOLD = 'echo "$CUDA_VISIBLE_DEVICES" > "$BOARD/$SWEEP_TRIAL"; say 1 1; await "end-$SWEEP_TRIAL"';

beforeEach(() => void vi.stubEnv("SWEEP_CACHE", scratch()));
afterEach(() => void vi.unstubAllEnvs());

describe.each(["local", "bullmq"])("the %s queue", (kind) => {
  async function withCards(count: number) {
    vi.stubEnv("PATH", fakeCards(count));
    vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
    const redis = kind === "local" ? undefined : (await startRedis()).url;
    const coordinator = await coordinate({ redis, device: "gpu", localWorkers: 8 });
    const { job, read, signal } = board();
    const template = await job("", HOLD);
    const add = (ids: string[], resources: object) =>
      coordinator.queue.enqueue(ids.map((id) => ({ ...template, id, resources })));
    const started = () => coordinator.events.filter(({ type }) => type === "step").map(({ trial }) => trial);
    const end = (id: string) => {
      signal(`end-${id}`);
      return coordinator.outcome(id);
    };
    return { add, started, end, cards: (id: string) => read(id).trim() };
  }

  test("gives a trial several cards, a share of one, or none", async () => {
    const { add, started, end, cards } = await withCards(3);
    await add(["two"], { gpus: 2 });
    await until(() => started().length === 1);
    await add(["none"], { gpus: 0 });
    await add(["a", "b", "c"], { gpus: 0.5 });
    await until(() => started().length === 4);
    expect(["two", "none", "a", "b", "c"].map(cards)).toEqual(["0,1", "", "2", "2", ""]);
    await end("a");
    await until(() => started().includes("c"));
    expect(cards("c")).toBe("2");
  });

  test("keeps freed cards for a large trial, however many small ones wait", async () => {
    const { add, started, end } = await withCards(2);
    await add(["s1", "s2", "s3", "s4", "s5", "s6"], { gpus: 1 });
    await until(() => started().length === 2);
    await add(["large"], { gpus: 2 });
    // Trials that need no card go past it. By the time that one starts, the large one has been seen too.
    await add(["none"], { gpus: 0 });
    await until(() => started().includes("none"));
    await end("s1");
    await end("s2");
    await until(() => started().length === 4);
    expect(started().slice(2)).toEqual(["none", "large"]);
  });
});

test("a local run refuses at once what its machine cannot give", async () => {
  const { queue, failures } = await coordinate();
  await queue.enqueue([await board().job("a", "say 1 1", { resources: { gpus: 1, tags: ["a100"] } })]);
  expect(`${await until(() => failures[0])}`).toContain('needs 1 GPU and the tag "a100"');
});

test("a worker takes only what it has the tags, cores and memory for, and sets a trial's threads", async () => {
  const { redis, queue, of, outcome, events } = await fleet();
  const { job, signal } = board();
  const first = await job("", 'say 1 $SWEEP_THREADS; await "end-$SWEEP_TRIAL"');
  const needs = { cpus: 3, tags: ["fast"] };
  const unfit = [{ tags: ["other"] }, { cpus: 5 }, { memoryBytes: 2 ** 31 }, { gpus: 1 }];
  await queue.enqueue(unfit.map((resources, index) => ({ ...first, id: `unfit${index}`, resources })));
  await queue.enqueue(["a", "b"].map((id) => ({ ...first, id, resources: needs })));
  await queue.enqueue([{ ...first, id: "plain" }]);
  await startWorker(redis.url, [
    ...COMMANDS,
    "--device=cpu",
    "--concurrency=4",
    "--tags=fast,big",
    "--cpus=4",
    "--memory=1GB",
  ]);
  await until(() => of("step", "a").length > 0 && of("step", "plain").length > 0);
  expect((await queue.workers())[0]).toMatchObject({ gpus: 0, cpus: 4, tags: ["fast", "big"] });
  for (const id of ["a", "b", "plain"]) signal(`end-${id}`);
  expect((await outcome("b")).result?.metrics).toEqual({ loss: 3 });
  const story = events.filter(({ trial, type }) => trial !== "plain" && type !== "step");
  expect(story.map(({ trial, type }) => `${trial} ${type}`)).toEqual([
    "a started",
    "a finished",
    "b started",
    "b finished",
  ]);
});

test("a trial saves when its worker is told to stop, and keeps that checkpoint when its resources change", async () => {
  const { redis, queue, of, outcome, workKeys } = await fleet();
  const script = `cd "$SWEEP_CHECKPOINT_DIR"; [ -e saved ] && { say 2 $(cat saved); exit; }
    trap 'sleep 0.2; echo 0.5 > saved; exit' TERM; say 1 1; await never`;
  const job = await board().job("a", script, { retries: 0, resources: { tags: ["old"] } });
  await queue.enqueue([job]);
  const first = await startWorker(redis.url, [...COMMANDS, "--tags=old"]);
  await until(() => of("step", "a").length > 0);
  first.child.kill("SIGTERM");
  expect((await first.done).status).toBe(0);

  expect(await queue.holding(["a"], new Map([["a", job]]))).toEqual(new Set(["a"]));
  expect(await queue.holding(["a"], new Map([["a", { task: job.task }]]))).toEqual(new Set());
  await queue.enqueue([{ ...job, resources: undefined }]);
  const second = await startWorker(redis.url, [...COMMANDS, "--idle-exit=2s"]);
  expect(await outcome("a")).toMatchObject({ state: "completed", attempts: 2, result: { metrics: { loss: 0.5 } } });
  await queue.close();
  expect(await second.done).toMatchObject({ status: 0, stderr: expect.stringContaining("no trial has come") });
  expect(await workKeys()).toEqual([]);
});

test("a trial that is stopped on a remote worker has its time to save", async () => {
  const { redis, queue, of } = await fleet();
  const { job, read } = board();
  await queue.enqueue([await job("a", `trap 'sleep 0.2; echo yes > "$BOARD/saved"; exit' TERM; say 1 1; await never`)]);
  await startWorker(redis.url);
  await until(() => of("step", "a").length > 0);
  await queue.stop(["a"]);
  expect(await until(() => read("saved"))).toBe("yes\n");
});

test("processes that share cards lease them all at once, and a small lease does not overtake a large one", async () => {
  let [pages, now] = [["", ""], 0];
  const ledger: CardLedger = {
    leaseMs: 1e6,
    async update(_cards, change) {
      pages = change(pages, now++);
    },
  };
  const cards = ["x", "y"];
  const [small, large] = [0, 1].map(() => new CardLeases(cards, [ledger], () => {}));
  const [one, both] = [1, 2].map((count) => ({ cards, count, share: 1 }));
  const { lease: held } = await small.take(one, true);
  expect([(await large.take(both, true)).lease, (await small.take(one, true)).lease]).toEqual([undefined, undefined]);
  await small.release(held);
  const { lease } = await large.take(both, true);
  expect(lease?.cards).toEqual(cards);

  now += 2e6;
  expect((await small.take(one, true)).lease).toBeDefined();
  await large.take(one, false);
  expect(lease?.loss.signal.aborted).toBe(true);
});
