// Separate `sweep worker` processes, and what happens when they, Redis or the coordinator go away.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Connection } from "../../src/queue/redis/connection.js";
import { JobSource } from "../../src/queue/redis/jobs.js";
import { scratch, sweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { freePort } from "../support/redis-server.mjs";
import {
  board,
  COMMANDS,
  coordinate,
  fakeCards,
  fleet,
  isRunning,
  jobFor,
  SHORT_LOCK,
  startWorker,
  until,
} from "./harness.js";

describe("a remote worker", () => {
  test("gets a command's files through Redis, and leaves nothing behind", async () => {
    const { redis, queue, outcome, file, workKeys } = await fleet({ password: "open sesame" });
    const outside = scratch({ "extra.txt": "5" });
    const project = scratch({
      "train.cjs": `const fs = require("fs");
        const extra = Number(fs.readFileSync(process.argv[2].split("=")[1], "utf8"));
        console.log(JSON.stringify({ loss: require("./lib/model") + extra + fs.readFileSync("data/big.bin").length }));
        console.error(process.env.BROKER, process.env.REDIS_URL);
        fs.copyFileSync("data/big.bin", process.env.SWEEP_OUTPUT_DIR + "/copy");`,
      "lib/model.js": "module.exports = 0.5;",
      "sweeps/data/big.bin": "x".repeat(5_000_000),
    });
    const more = { inputs: ["data"], params: { extra: join(outside, "extra.txt") } };
    await queue.enqueue([
      await jobFor("a", join(project, "sweeps"), [process.execPath, "../train.cjs", "${args}"], more),
    ]);
    for (const folder of [project, outside]) rmSync(folder, { recursive: true });

    const worker = await startWorker(redis.url, COMMANDS, { BROKER: redis.url });
    expect((await outcome("a")).result?.metrics).toEqual({ loss: 5_000_005.5 });
    expect(file("models", "a", "copy") === "x".repeat(5_000_000)).toBe(true);
    expect(file("logs", "a.log") + worker.output.stderr).not.toContain("sesame");
    await queue.close();
    await until(async () => (await workKeys()).length === 0);
    worker.child.kill("SIGTERM");
    expect((await worker.done).status).toBe(0);
    expect([await redis.keys(), readdirSync(join(worker.cache, "scratch"))]).toEqual([[], []]);
  });

  test("takes neither commands without leave nor another version's trials", async () => {
    const { redis, queue, events, outcome } = await fleet();
    const job = await board().job("a", "say 1 1");
    await queue.enqueue([job, { ...job, id: "b", task: { kind: "command", version: 99 } }]);
    const { output } = await startWorker(redis.url, []);
    await until(() => output.stderr.includes("--allow-commands"));
    expect(events).toEqual([]);
    const willing = await startWorker(redis.url);
    await outcome("a");
    await until(() => willing.output.stderr.includes("command@99"));
    expect([events.filter(({ trial }) => trial === "b"), await queue.holding(["b"])]).toEqual([[], new Set(["b"])]);
  });

  test("writes no input outside the trial's folder", async () => {
    const { redis, run } = await fleet();
    const { cache } = await startWorker(redis.url);
    const job = await jobFor("a", scratch({ "t.sh": "" }), ["sh", "t.sh"]);
    const outcome = await run({ ...job, inputs: [{ ...job.inputs[0], name: "../../../../escaped" }] });
    expect([outcome.error, existsSync(join(cache, "escaped"))]).toEqual([expect.stringContaining("leads out"), false]);
  });

  test("leaves no orphan when killed, and another carries on from its checkpoint with no retry", async () => {
    const { redis, queue, outcome, checkpointOf } = await fleet();
    const { job, pid } = board();
    const script = `cd "$SWEEP_CHECKPOINT_DIR"; [ -e state ] && { say 2 $(cat state); exit; }
      sleep 100 & echo $! > "$BOARD/pid"; echo 0.125 > state; say 1 1; wait`;
    const first = await startWorker(redis.url, COMMANDS, SHORT_LOCK);
    await queue.enqueue([await job("a", script, { retries: 0 })]);
    await until(() => checkpointOf("a"));
    first.child.kill("SIGKILL");
    const sleeper = await pid("pid");
    await until(async () => !isRunning(sleeper) && (await queue.workers()).length === 0);
    await until(() => readdirSync(join(first.cache, "scratch")).length === 0);
    await startWorker(redis.url, COMMANDS, SHORT_LOCK);
    expect(await outcome("a")).toMatchObject({ state: "completed", attempts: 2, result: { metrics: { loss: 0.125 } } });
    expect((await outcome("a")).steps).toHaveLength(2);
  });

  test("that cannot write says so, ends, and gives its trial back", async () => {
    const { redis, queue, outcome } = await fleet();
    const broken = await startWorker(redis.url);
    writeFileSync(join(broken.cache, "inputs"), "a file in the way");
    await queue.enqueue([await jobFor("a", scratch({ "t.sh": `echo '{"loss": 4}'` }), ["sh", "t.sh"], { retries: 0 })]);
    expect(await broken.done).toMatchObject({ status: 2, stderr: expect.stringContaining("error: cannot write") });
    await startWorker(redis.url);
    expect(await outcome("a")).toMatchObject({ state: "completed", attempts: 1 });
  });

  test("keeps to the budget with one checkpoint a trial, and saves another's once there is room", async () => {
    const { redis, queue, checkpointOf, file } = await fleet({ args: ["--maxmemory", "20mb"] });
    const { job, signal } = board();
    const script = `cd "$SWEEP_CHECKPOINT_DIR"; save() { head -c 4000000 /dev/zero > c.partial; mv c.partial c; say $1 1; }
      save 1; await again; save 2; await "end-$SWEEP_TRIAL"`;
    const { output } = await startWorker(redis.url, [...COMMANDS, "--concurrency=2"]);
    await queue.enqueue([await job("a", script)]);
    const first = await until(() => checkpointOf("a"));
    await queue.enqueue([await job("b", script)]);
    await until(() => output.stderr.includes("trial b: its checkpoint of 3.8 MB waits for room"));
    signal("again");
    await until(async () => (await checkpointOf("a")) !== first);
    // The project's list of files takes a few bytes too.
    const kilobytes = Math.floor(Number(await redis.call("HGET", "sweep:bytes", "total")) / 1000);
    expect([await checkpointOf("b"), kilobytes]).toEqual([null, 4000]);
    signal("end-a");
    await until(() => checkpointOf("b"));
    expect(file("logs", "b.log")).toContain("waits for room");
  });

  test("divides the machine's cores with the other workers on it", async () => {
    const { redis, queue, run } = await fleet();
    await startWorker(redis.url, ["--concurrency=200", "--device=cpu"]);
    await until(async () => (await queue.workers()).length === 200);
    await startWorker(redis.url, COMMANDS, { OMP_NUM_THREADS: undefined });
    const { result } = await run(board().job("a", "say $SWEEP_THREADS $OMP_NUM_THREADS"));
    expect(result).toEqual({ best_step: 1, metrics: { loss: 1 } });
  });

  test("saves a checkpoint that is written after its step is printed", async () => {
    const { redis, queue, checkpointOf } = await fleet();
    await startWorker(redis.url);
    await queue.enqueue([await board().job("a", 'say 1 1; sleep 0.1; touch "$SWEEP_CHECKPOINT_DIR/late"; sleep 100')]);
    expect(await until(() => checkpointOf("a"))).toBeTypeOf("string");
  });

  test("cannot overwrite its successor after waking from a freeze", async () => {
    const { redis, queue, outcome, of, file, checkpointOf } = await fleet();
    const { job, signal, pid } = board();
    const script = `say 1 $LOSS; await $LOSS; echo $LOSS | tee "$SWEEP_CHECKPOINT_DIR/x" > "$SWEEP_OUTPUT_DIR/x"
      say 2 $LOSS; echo $$ > "$BOARD/done$LOSS"`;
    const frozen = await startWorker(redis.url, COMMANDS, { ...SHORT_LOCK, LOSS: "9" });
    await queue.enqueue([await job("a", script)]);
    await until(() => of("step", "a").length === 1);
    frozen.child.kill("SIGSTOP");
    await startWorker(redis.url, COMMANDS, { SWEEP_LOCK_SECONDS: "4", LOSS: "3" });
    await until(() => of("step", "a").length === 2);
    signal("9");
    await pid("done9");
    frozen.child.kill("SIGCONT");
    await until(() => frozen.output.stderr.includes("is no longer this worker's"));
    expect([await checkpointOf("a"), of("finished", "a")]).toEqual([null, []]);
    signal("3");
    expect((await outcome("a")).steps.map(({ metrics }) => metrics.loss)).toEqual([3, 3]);
    expect(file("models", "a", "x")).toBe("3\n");
  });

  test("that has given up on Redis reports no outcome without its model when Redis is back", async () => {
    const { redis, prefix, queue } = await fleet();
    await queue.enqueue([await board().job("a", "say 1 1")]);
    const connection = await Connection.open(redis.url, () => {});
    onTestFinished(() => connection.close());
    const source = new JobSource(connection, { tasks: ["command@2"], atHome: true, scratch: scratch() });
    await source.refresh({});
    const claim = await source.take(source.offers()[0], "worker");
    source.close();
    const outcome = { state: "completed", attempts: 1, steps: [], worker: "worker", seconds: 1 };
    await expect(claim.finish(outcome)).rejects.toThrow("let go");
    expect(await redis.call("HGET", `${prefix}trial:a`, "finished")).toBe(null);
  });

  test("runs a trial once that blocks its event loop for longer than the lock", async () => {
    const { redis, run } = await fleet();
    await startWorker(redis.url, [...COMMANDS, "--concurrency=2"], { SWEEP_LOCK_SECONDS: "5" });
    const program = `Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 11000); console.log('{"loss": 1}')`;
    expect(await run(jobFor("a", scratch(), [process.execPath, "-e", program]))).toMatchObject({ attempts: 1 });
  });

  test("shares cards with other workers by lease, and a dead worker's card is freed", async () => {
    const { redis, queue, of, outcome } = await fleet();
    const { job, read, signal } = board();
    const env = { PATH: fakeCards(3), CUDA_VISIBLE_DEVICES: "1,GPU-22", SWEEP_LOCK_SECONDS: "2" };
    const start = () => startWorker(redis.url, [...COMMANDS, "--device=gpu", "--concurrency=1"], env);
    const workers = await Promise.all([start(), start(), start()]);
    const first = await job("a", 'echo $CUDA_VISIBLE_DEVICES >> "$BOARD/cards"; say 1 1; await go');
    await queue.enqueue([first, { ...first, id: "b" }, { ...first, id: "c" }]);
    const cards = () => read("cards").trim().split("\n");
    await until(() => of("step", "a").length > 0 && of("step", "b").length > 0);
    expect(cards().sort()).toEqual(["1", "2"]);
    const holder = await until(async () =>
      (await queue.workers()).find(({ device, trials }) => device.includes("GPU-1111") && trials.length > 0),
    );
    workers.find(({ child }) => holder.name.endsWith(`-${child.pid}`))?.child.kill("SIGKILL");
    await until(() => cards().length === 3);
    expect(cards()[2]).toBe("1");
    signal("go");
    for (const id of ["a", "b", "c"]) expect((await outcome(id)).state).toBe("completed");
  });
});

describe("Redis", () => {
  test("may be away for longer than the lock without restarting a trial", async () => {
    const { redis, queue, of, outcome, notices } = await fleet();
    const { job, signal, pid } = board();
    await startWorker(redis.url, COMMANDS, { SWEEP_LOCK_SECONDS: "0.5" });
    await queue.enqueue([await job("a", "say 1 2; await away; sleep 1; say 2 1; echo $$ > $BOARD/late; await back")]);
    await until(() => of("step", "a").length > 0);
    await redis.kill();
    signal("away");
    await until(() => notices.some((notice) => notice.includes("is away")));
    await pid("late");
    await redis.restart();
    await until(() => of("step", "a").length > 1);
    signal("back");
    expect(await outcome("a")).toMatchObject({ state: "completed", attempts: 1, result: { best_step: 2 } });
  });

  test("that has lost its data says so, and takes the trial and its inputs again", async () => {
    const { redis, queue, run } = await fleet();
    await startWorker(redis.url);
    await run(board().job("first", "say 1 1"));
    const job = await jobFor("a", scratch({ "t.sh": `echo '{"loss": 4}'` }), ["sh", "t.sh"]);
    await queue.enqueue([{ ...job, task: { kind: "command", version: 99 } }]);
    await redis.restart({ empty: true });
    expect(await queue.holding(["a"])).toEqual(new Set());
    expect((await run(job)).result?.metrics).toEqual({ loss: 4 });
  });

  test("keeps results for an absent coordinator, apart from another database's", async () => {
    const redis = await startRedis();
    const options = { redis: redis.url, localWorkers: 0 };
    const { job } = board();
    const away = await coordinate(options, { consume: false });
    await away.queue.enqueue([await job("a", "echo hello; say 1 1")]);
    await away.queue.close();
    const { output } = await startWorker(redis.url);
    await until(() => output.stderr.includes("completed"));

    const other = await coordinate(options);
    await other.queue.stop(["a"]);
    expect((await other.run(job("a", "say 1 2"))).result?.metrics).toEqual({ loss: 2 });
    await other.queue.close();

    const full = await coordinate(away.settings, { consume: false });
    const thrown = await new Promise((resolve) => full.queue.consume(() => expect.fail("no room"), resolve));
    expect([`${thrown}`, await full.queue.holding(["a"])]).toEqual([expect.stringContaining("no room"), new Set("a")]);
    await full.queue.close();
    const back = await coordinate(away.settings);
    expect((await back.outcome("a")).result?.metrics).toEqual({ loss: 1 });
    expect(back.file("logs", "a.log")).toBe("hello\n");
  });

  test("that has lost a model hands over no outcome without it, so that the trial runs again", async () => {
    const redis = await startRedis();
    const away = await coordinate({ redis: redis.url, localWorkers: 0 }, { consume: false });
    const job = await board().job("a", 'echo m > "$SWEEP_OUTPUT_DIR/m"; say 1 1');
    await away.queue.enqueue([job]);
    const { output } = await startWorker(redis.url);
    await until(() => output.stderr.includes("completed"));
    await away.queue.close();
    await redis.call("DEL", ...(await redis.keys()).filter((key) => key.includes(":blob:")));
    const { queue, of, run, file } = await coordinate(away.settings);
    await until(async () => (await queue.holding(["a"])).size === 0);
    expect(of("finished", "a")).toEqual([]);
    await run(job);
    expect(file("models", "a", "m")).toBe("m\n");
  });

  test("lets two databases take turns on one worker", async () => {
    const { redis, queue, outcome } = await fleet();
    const other = await coordinate({ redis: redis.url, localWorkers: 0 });
    const { job, read } = board();
    const first = await job("", 'printf $SWEEP_SEED >> "$BOARD/order"; say 1 1');
    await queue.enqueue(["a", "b", "c"].map((id) => ({ ...first, id, seed: 1 })));
    await other.queue.enqueue(["a", "b", "c"].map((id) => ({ ...first, id, seed: 2 })));
    await startWorker(redis.url);
    await Promise.all([outcome("c"), other.outcome("c")]);
    expect(read("order")).toMatch(/^(121212|212121)$/);
  });

  test("gives two coordinators of one database every event, and its log once", async () => {
    const { redis, settings, run, file } = await fleet();
    const second = await coordinate(settings);
    await startWorker(redis.url);
    await run(board().job("a", 'echo hello; echo m > "$SWEEP_OUTPUT_DIR/m"; say 1 1'));
    expect((await second.outcome("a")).state).toBe("completed");
    expect([file("logs", "a.log"), file("models", "a", "m")]).toEqual(["hello\n", "m\n"]);
  });

  test("holds inputs and models within its budget, and a larger input goes by its path", async () => {
    const { redis, queue, outcome, notices, settings, workKeys } = await fleet({ args: ["--maxmemory", "32mb"] });
    const ids = ["a", "b", "c", "d", "huge"];
    const data = Object.fromEntries(ids.map((id) => [id, randomBytes(id === "huge" ? 9_000_000 : 5_000_000)]));
    const projectOf = (id) =>
      scratch({ [id]: data[id], "t.sh": `cp "$1" "$SWEEP_OUTPUT_DIR/copy"; echo '{"loss": 1}'` });
    await queue.enqueue(await Promise.all(ids.map((id) => jobFor(id, projectOf(id), ["sh", "t.sh", id]))));
    expect(Number(await redis.call("HGET", "sweep:bytes", "total"))).toBeLessThan(10_100_000);
    expect([notices.join(), await queue.holding(ids)]).toEqual([expect.stringContaining("no room"), new Set(ids)]);
    await startWorker(redis.url);
    for (const id of ids) {
      expect((await outcome(id)).state).toBe("completed");
      expect(readFileSync(join(settings.dir, "models", id, "copy")).equals(data[id])).toBe(true);
    }
    expect(notices.join()).toContain("each worker needs it at that path");
    await queue.close();
    await until(async () => (await workKeys()).length === 0);
  });

  test("that cannot be used is a clear error that shows no password", async () => {
    const { port } = await startRedis({ password: "right" });
    for (const [url, reason] of [
      [`redis://:sesame@127.0.0.1:${port}`, "Put the right password"],
      [`redis://:sesame@127.0.0.1:${await freePort()}`, "ECONNREFUSED"],
      [`redis://:open/sesame@127.0.0.1:${port}`, "%2F"],
    ]) {
      const { status, stderr } = await sweep(["worker", "--redis", url]);
      expect([status, stderr]).toEqual([2, expect.stringContaining(reason)]);
      expect(stderr).not.toContain("sesame");
    }
  });
});
