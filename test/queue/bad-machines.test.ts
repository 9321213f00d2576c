// A machine that fails what others complete costs no trial, and a trial that fails everywhere costs no machine.
import { afterEach, describe, expect, test, vi } from "vitest";
import type { Failure } from "../../src/queue/claim.js";
import { type Device, nextDevices, PATIENCE_MS } from "../../workers/placement.js";
import { scratch, sweep } from "../support/cli.js";
import { board, COMMANDS, coordinate, fakeCards, fleet, startWorker, until } from "./harness.js";

afterEach(() => void vi.unstubAllEnvs());

const ids = ["a", "b", "c", "d", "e", "f"];

test("a broken worker uses up no retries, stops taking trials, and says why everywhere", async () => {
  const { redis, queue, outcome, workKeys } = await fleet();
  const { job, signal } = board();
  const script = '[ -n "$BROKEN" ] && { echo "Error: the card is out of memory" >&2; exit 1; }; await go; say 1 1';
  const [, broken] = await Promise.all([startWorker(redis.url), startWorker(redis.url, COMMANDS, { BROKEN: "1" })]);
  const first = await job("", script, { retries: 0 });
  await queue.enqueue(ids.map((id) => ({ ...first, id })));
  await until(() => broken.output.stderr.includes("failed its last 3 trials"));
  signal("go");
  for (const id of ids) expect((await outcome(id)).state).toBe("completed");

  const stopped = await until(async () => (await queue.workers()).find(({ tasks }) => !tasks.includes("command@2")));
  expect(stopped.trouble).toMatch(/has stopped taking trials of command@2.*the card is out of memory/);
  expect(broken.output.stderr).toContain("has stopped taking");
  const { checks } = JSON.parse((await sweep(["doctor", "--json", "--redis", redis.url], { cwd: scratch() })).stdout);
  expect(checks.at(-1)).toMatchObject({
    status: "warning",
    detail: expect.stringMatching(/1 of command@2.*out of memory/),
  });
  await queue.close();
  await until(async () => (await workKeys()).length === 0);
});

test("trials that fail everywhere end after their retries, and stop no worker", async () => {
  const { redis, queue, outcome, run } = await fleet();
  await Promise.all([startWorker(redis.url), startWorker(redis.url)]);
  const { job, read } = board();
  const first = await job("", 'echo $PPID >> "$BOARD/$SWEEP_TRIAL"; exit 1');
  expect(await run({ ...first, id: "first" })).toMatchObject({ state: "failed", attempts: 3 });
  expect(new Set(read("first").trim().split("\n")).size).toBe(2);
  await queue.enqueue(ids.map((id) => ({ ...first, id })));
  // A failure is excused while one worker's streak is ahead of the other's.
  const attempts = expect.toBeOneOf([3, 4, 5, 6]);
  for (const id of ids) expect(await outcome(id)).toMatchObject({ state: "failed", attempts });
  expect((await queue.workers()).map(({ tasks }) => tasks[0])).toEqual(["command@2", "command@2"]);
  expect((await run(job("good", "say 1 1"))).state).toBe("completed");
});

test("a retry that waits for a better worker can be stopped, and leaves no key", async () => {
  const { redis, queue, outcome, of, workKeys } = await fleet();
  const { job } = board();
  await startWorker(redis.url);
  await queue.enqueue([await job("busy", "say 1 1; await never")]);
  await until(() => of("step", "busy").length > 0);
  const { output } = await startWorker(redis.url);
  await queue.enqueue([await job("a", "exit 1")]);
  await until(() => output.stderr.includes("waits to be tried elsewhere"));
  await queue.stop(["a", "busy"]);
  expect(await outcome("a")).toMatchObject({ state: "stopped", attempts: 1 });
  await outcome("busy");
  await queue.close();
  await until(async () => (await workKeys()).length === 0);
});

test("a trial under which worker after worker dies fails in the end", async () => {
  const { redis, prefix, queue, outcome } = await fleet();
  await queue.enqueue([await board().job("a", "say 1 1")]);
  await redis.call("HSET", `${prefix}trial:a`, "deaths", 19, "token", "of the twentieth");
  await startWorker(redis.url);
  expect((await outcome("a")).error).toContain("20 workers in a row died");
});

test("one machine sets its broken card aside, and runs everything on the other", async () => {
  vi.stubEnv("SWEEP_CACHE", scratch());
  vi.stubEnv("PATH", fakeCards(2));
  vi.stubEnv("CUDA_VISIBLE_DEVICES", undefined);
  const { queue, outcome, notices } = await coordinate({ device: "gpu", localWorkers: 2 });
  const { job, signal } = board();
  const first = await job("", "[ $CUDA_VISIBLE_DEVICES = 0 ] && exit 1; await go; say 1 1", { retries: 0 });
  await queue.enqueue(ids.map((id) => ({ ...first, id })));
  await until(() => notices.join().includes("failed its last 3 trials"));
  signal("go");
  for (const id of ids) expect((await outcome(id)).state).toBe("completed");
  expect(notices.join()).toMatch(/Its card GPU-0000\S* has stopped taking trials/);
});

test("a card that fails the built-in task's self-check takes none of its trials, but still runs commands", async () => {
  const { redis, queue, run, of } = await fleet();
  const job = await board().job("a", "say 1 1");
  const env = { PATH: fakeCards(1), CUDA_VISIBLE_DEVICES: undefined };
  const { output } = await startWorker(redis.url, [...COMMANDS, "--device=gpu"], env);
  const [kind, version] = (await queue.workers())[0].tasks[1].split("@");
  await queue.enqueue([{ ...job, id: "built-in", task: { kind, version: Number(version) } }]);
  await until(() => output.stderr.includes(`takes no trial of ${kind}@${version}, because its self-check failed`));
  expect((await run(job)).state).toBe("completed");
  expect((await until(async () => (await queue.workers()).find(({ trouble }) => trouble))).tasks).not.toContain(
    `${kind}@${version}`,
  );
  expect(of("started", "built-in")).toEqual([]);
});

describe("the next attempt", () => {
  const site = (id: string, more = {}): Device => ({ id, worker: id, host: id[0], streak: 0, stopped: false, ...more });
  const at = (id: string, kind: Failure["kind"] = "crash"): Failure => ({
    sites: [id],
    host: id[0],
    kind,
    count: kind === "worker" ? 0 : 1,
  });
  const [a1, a2, b1] = ["a1", "a2", "b1"].map((id) => site(id));

  test.each([
    ["goes to another machine before another worker of the same", [at("a1")], [a1, a2, b1], {}, ["b1"]],
    ["stays where there is nobody else", [at("a1")], [a1], {}, ["a1"]],
    ["goes anywhere once it has waited", [at("a1")], [a1, b1], { waitedMs: PATIENCE_MS + 1 }, ["a1", "b1"]],
    [
      "takes turns among those that have failed it",
      [{ ...at("a1"), count: 2 }, at("b1")],
      [a1, b1],
      { retries: 5 },
      ["b1"],
    ],
    ["waits for a doubtful worker", [at("a1")], [a1, site("b1", { streak: 3 })], {}, ["b1"]],
    ["waits for a missing worker", [at("a1")], [a1, site("b1", { missing: true })], { retries: 0 }, ["b1"]],
    ["does not wait for one that has stopped", [at("a1")], [a1, site("b1", { stopped: true })], {}, ["a1"]],
    ["is none when the retries are spent", [at("a1"), at("b1")], [a1, a2, b1], { retries: 1 }, undefined],
    ["is none when the trial has given its reason", [at("a1", "trial")], [a1, b1], {}, undefined],
    ["follows a reason given on a doubtful worker", [at("a1", "trial")], [site("a1", { streak: 3 }), b1], {}, ["b1"]],
    ["is none when the only machine lacks something", [at("a1", "machine")], [a1], {}, undefined],
    ["waits when the only worker cannot store", [at("a1", "worker")], [a1], { retries: 0 }, []],
  ])("%s", (_name, failures, sites, more, expected) => {
    const crashes = failures.reduce((sum, { count }) => sum + count, 0);
    expect(nextDevices({ crashes, failures, retries: 2, waitedMs: 0, ...more }, sites)?.map(({ id }) => id)).toEqual(
      expected,
    );
  });
});
