// What a coordinator may rely on, whichever queue it has.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { InputError } from "../../src/support/errors.js";
import { scratch } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { board, coordinate, fakeCards, isRunning, jobFor, until } from "./harness.js";

let redis: Awaited<ReturnType<typeof startRedis>>;
beforeAll(async () => {
  redis = await startRedis({ password: "p@ss/word" });
});
afterAll(() => redis.stop());
beforeEach(async () => {
  vi.stubEnv("SWEEP_CACHE", scratch());
  await redis.call("FLUSHALL");
});
afterEach(() => void vi.unstubAllEnvs());

describe.each(["local", "bullmq"])("the %s queue", (kind) => {
  const open = (options = {}, more = {}) =>
    coordinate({ redis: kind === "local" ? undefined : redis.url, ...options }, more);

  test("runs a trial and hands over its steps, result, log and model", async () => {
    const { run, events, file, queue } = await open();
    const script = `say 1 0.5; echo "seed $SWEEP_SEED of $SWEEP_TRIAL"; say 2 0.25; say 3 0.75
      mkdir "$SWEEP_OUTPUT_DIR/best"; echo weights > "$SWEEP_OUTPUT_DIR/best/model"`;
    const outcome = await run(board().job("a", script));
    expect(outcome).toMatchObject({
      state: "completed",
      attempts: 1,
      result: { metrics: { loss: 0.25 }, best_step: 2 },
    });
    expect(outcome.steps.map(({ metrics }) => metrics.loss)).toEqual([0.5, 0.25, 0.75]);
    expect(events.map(({ type }) => type)).toEqual(["started", "step", "step", "step", "finished"]);
    expect(file("logs", "a.log")).toBe("seed 7 of a\n");
    expect(file("models", "a", "best", "model")).toBe("weights\n");
    expect(await queue.holding(["a"])).toEqual(new Set());
  });

  test("replaces the model of an outcome that was never stored", async () => {
    const { run, file } = await open({ dir: scratch({ "models/a/model": "old\n" }) });
    await run(board().job("a", 'echo new > "$SWEEP_OUTPUT_DIR/model"; say 1 1'));
    expect(file("models", "a", "model")).toBe("new\n");
  });

  test("runs each trial once, however often it is enqueued, on several workers", async () => {
    const { queue, outcome, events } = await open({ localWorkers: 8 });
    const { job, read, signal } = board();
    const first = await job("0", 'await go; echo $SWEEP_TRIAL >> "$BOARD/ran"; say 1 1');
    const jobs = Array.from({ length: 40 }, (_, index) => ({ ...first, id: `${index}` }));
    await Promise.all([queue.enqueue(jobs), queue.enqueue(jobs)]);
    await queue.enqueue(jobs);
    expect((await queue.holding(["0", "39", "40"])).size).toBe(2);
    signal("go");
    for (const { id } of jobs) await outcome(id);
    expect(read("ran").trim().split("\n").sort()).toEqual(jobs.map(({ id }) => id).sort());
    expect(events.filter(({ type }) => type === "finished")).toHaveLength(40);
  });

  test("takes a trial again from the handler of its outcome", async () => {
    const { queue } = await open({}, { consume: false });
    const job = await board().job("a", "say 1 1");
    let outcomes = 0;
    queue.consume((events) => events.at(-1).type === "finished" && ++outcomes < 3 && queue.enqueue([job]));
    await queue.enqueue([job]);
    await until(() => outcomes === 3);
    expect(await queue.holding(["a"])).toEqual(new Set());
  });

  test("retries a crash from its checkpoint, a bounded number of times", async () => {
    const { run, file } = await open();
    const { job } = board();
    const once = 'cd "$SWEEP_CHECKPOINT_DIR"; [ -e saved ] && { say 2 0.5; exit; }; touch saved; say 1 1; kill -9 $$';
    expect(await run(job("a", once))).toMatchObject({
      state: "completed",
      attempts: 2,
      steps: [{ step: 1 }, { step: 2 }],
    });
    expect(file("logs", "a.log")).toContain("out of memory");
    expect(await run(job("b", "echo 'ValueError: no' >&2; echo '  at x' >&2; exit 1"))).toMatchObject({
      state: "failed",
      attempts: 3,
      error: "the trial exited with status 1: ValueError: no",
    });
  });

  test("takes no result from steps that the attempt which completed never reached", async () => {
    const script = '[ -e "$BOARD/crashed" ] && { say 1 3; exit; }; touch "$BOARD/crashed"; say 1 2; say 2 1; exit 1';
    const { steps, result } = await (await open()).run(board().job("a", script));
    expect([steps.length, result?.metrics]).toEqual([1, { loss: 3 }]);
  });

  test.each([
    ["a failure notice", `echo '{"sweep": "failure", "reason": "rho is too large"}'; exit 1`, "rho is too large"],
    ["refused arguments", "echo 'usage: train.py [-h]' >&2; echo 'error: no --lr' >&2; exit 2", "error: no --lr"],
    ["a NaN loss", "say 1 0.5; say 2 NaN; sleep 100", '"loss" was NaN at step 2'],
    ["no finite value", "say 1 null; say 2 Infinity", "at every step"],
    ["a misspelt metric", `echo '{"los": 1}'`, 'Did you mean "los"?'],
  ])("fails at once on %s", async (_name, script, reason) => {
    const outcome = await (await open()).run(board().job("a", script));
    expect(outcome).toMatchObject({ state: "failed", attempts: 1, error: expect.stringContaining(reason) });
  });

  test("fails a program that cannot start, and goes on", async () => {
    const { run } = await open();
    expect((await run(jobFor("a", scratch(), ["no-such-program"]))).error).toContain('cannot start "no-such-program"');
    expect((await run(jobFor("long", scratch(), ["echo", "x".repeat(3_000_000)]))).error).toContain("E2BIG");
    expect((await run(board().job("b", "say 1 1"))).state).toBe("completed");
  });

  test("times out a trial that hangs", async () => {
    const { run } = await open();
    const outcome = await run(board().job("a", "sleep 100", { timeoutSeconds: 0.2, retries: 1 }));
    expect(outcome).toMatchObject({
      state: "failed",
      attempts: 2,
      error: "timed out: the trial printed nothing for 0.2 s",
    });
  });

  test("stops running and waiting trials, and frees the worker", async () => {
    const { queue, outcome, of, run } = await open();
    const { job, pid, read } = board();
    await queue.enqueue([await job("a", 'sleep 100 & echo $! > "$BOARD/pid"; say 1 1; wait')]);
    await queue.enqueue([await job("b", 'echo > "$BOARD/ran"')]);
    await until(() => of("step", "a").length > 0);
    expect((await queue.workers()).map(({ trials, device }) => [trials, device])).toEqual([[["a"], "cpu"]]);
    await queue.stop(["a", "b", "unknown"]);
    expect(await outcome("a")).toMatchObject({ state: "stopped", attempts: 1, steps: [{ step: 1 }] });
    expect(await outcome("b")).toMatchObject({ state: "stopped", attempts: 0 });
    expect((await run(job("c", "say 1 1"))).state).toBe("completed");
    expect([isRunning(await pid("pid")), read("ran"), of("finished", "unknown")]).toEqual([false, "", []]);
  });

  // The trial resumes on the other kind of queue too, since its checkpoint is in the sweep folder.
  test.each(["local", "bullmq"])(
    "pauses a trial, which carries on from its checkpoint on the %s queue",
    async (next) => {
      const { job, read } = board();
      const counting = await job(
        "a",
        `cd "$SWEEP_CHECKPOINT_DIR"; i=$(cat n 2>/dev/null || echo 0); echo "from $i" >> "$BOARD/starts"
      i=$((i + 1)); echo $i >> "$SWEEP_OUTPUT_DIR/seen"; sleep 0.6; say $i $i; sleep 0.05; echo $i > n; [ $i = 3 ] || sleep 100`,
      );
      const first = await open();
      await first.queue.enqueue([counting, await job("b", "say 1 1")]);
      await until(() => first.of("step", "a").length > 0);
      await first.queue.stop(["b", "a"], "paused");
      expect(await first.outcome("a")).toMatchObject({ state: "paused", attempts: 1, steps: [{ step: 1 }] });
      expect(await first.outcome("b")).toMatchObject({ state: "paused", attempts: 0 });
      await first.queue.close();
      expect(await redis.keys()).toEqual([]);

      const second = await open({ ...first.settings, redis: next === "local" ? undefined : redis.url });
      await second.queue.enqueue([counting]);
      await until(() => second.of("step", "a").length > 0);
      await second.queue.stop(["a"], "paused");
      expect((await second.outcome("a")).steps).toHaveLength(2);
      second.events.length = 0;
      expect(await second.run(counting)).toMatchObject({ state: "completed", attempts: 3, steps: { length: 3 } });
      expect([read("starts"), second.file("models", "a", "seen")]).toEqual(["from 0\nfrom 1\nfrom 2\n", "1\n2\n3\n"]);
      await second.queue.close();
      expect(existsSync(join(first.settings.dir, "work", "a"))).toBe(false);
    },
  );

  test.skipIf(process.platform !== "linux")("ends what a trial leaves behind, even in another session", async () => {
    const { job, pid } = board();
    const script = `sleep 100 & echo $! > "$BOARD/near"
      setsid sh -c 'echo $$ > "$0/far"; exec sleep 100' "$BOARD" & await far; say 1 1`;
    expect((await (await open()).run(job("a", script))).state).toBe("completed");
    const left = [await pid("near"), await pid("far")];
    await until(() => !left.some(isRunning));
  });

  test("carries on from the checkpoint after a close, which uses up no retry", async () => {
    const script = 'cd "$SWEEP_CHECKPOINT_DIR"; [ -e saved ] && { say 2 2; exit; }; touch saved; say 1 1; sleep 100';
    const job = await board().job("a", script, { retries: 0 });
    const first = await open();
    await first.queue.enqueue([job]);
    await until(() => first.of("step", "a").length > 0);
    await first.queue.close();
    const second = await open(first.settings);
    expect(await second.run(job)).toMatchObject({ state: "completed", attempts: 2, result: { best_step: 1 } });
    await second.queue.close();
    expect(existsSync(join(first.settings.dir, "work", "a"))).toBe(false);
    expect(await redis.keys()).toEqual([]);
  });

  test("runs a command as its project was, although that has been edited meanwhile", async () => {
    const folder = scratch({ "train.sh": 'echo "{\\"loss\\": $(cat data/loss)}"', "data/loss": "3" });
    const { run } = await open();
    const job = await jobFor("a", folder, ["sh", "train.sh"]);
    expect((await run(job)).result?.metrics).toEqual({ loss: 3 });
    writeFileSync(join(folder, "train.sh"), "exit");
    expect((await run({ ...job, id: "b" })).result?.metrics).toEqual({ loss: 3 });
  });

  test("keeps the way to Redis from a trial", async () => {
    vi.stubEnv("REDIS_URL", redis.url);
    vi.stubEnv("REDIS_PASSWORD", "p@ss/word");
    const { run, file } = await open();
    await run(board().job("a", "env | grep -E 'REDIS|SWEEP'; say 1 1"));
    expect(file("logs", "a.log")).toContain("SWEEP_CHECKPOINT_DIR=");
    expect(file("logs", "a.log")).not.toMatch(/p@ss|p%40ss/);
  });

  test.each([
    [1, ["0", "1"]],
    [2, ["0", "0", "1", "1"]],
  ])("gives a card to %i trials at a time", async (trialsPerGpu, cards) => {
    vi.stubEnv("PATH", fakeCards(2));
    vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
    const { queue, outcome, of } = await open({ device: "gpu", trialsPerGpu, localWorkers: 5 });
    const { job, read, signal } = board();
    const first = await job("0", 'echo $CUDA_VISIBLE_DEVICES >> "$BOARD/cards"; say 1 1; await go');
    const ids = ["0", "1", "2", "3", "4"];
    await queue.enqueue(ids.map((id) => ({ ...first, id })));
    await until(() => ids.filter((id) => of("step", id).length > 0).length >= cards.length);
    expect(read("cards").trim().split("\n").sort()).toEqual(cards);
    signal("go");
    for (const id of ids) expect((await outcome(id)).state).toBe("completed");
  });

  test("refuses --device gpu without a card", async () => {
    vi.stubEnv("PATH", fakeCards(1));
    vi.stubEnv("CUDA_VISIBLE_DEVICES", "");
    await expect(open({ device: "gpu" })).rejects.toThrow("found no GPU");
  });

  test("says when it cannot write, and keeps the trial for the next run", async () => {
    const dir = scratch({ models: "a file in the way" });
    const job = await board().job("a", 'touch "$SWEEP_OUTPUT_DIR/model"; say 1 1');
    const first = await open({ dir });
    await first.queue.enqueue([job]);
    const [failure] = await until(() => first.failures.length > 0 && first.failures);
    expect(failure).toBeInstanceOf(InputError);
    expect(`${failure}`).toContain(`cannot write ${join(dir, "models")}`);
    expect(first.of("finished", "a")).toEqual([]);
    await first.queue.close();
    rmSync(join(dir, "models"));
    const second = await open(first.settings);
    expect((await second.run(job)).state).toBe("completed");
    expect(second.file("models", "a", "model")).toBe("");
  });
});
