// Whatever a trial reported or saved survives, and only a trial that finished counts as finished.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { readResults, runSweep } from "../../src/index.js";
import { board, coordinate, fleet, isRunning, startWorker, until } from "../queue/harness.js";
import { scratch, startSweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";

/** `$B` is a folder outside the project, `$C` the checkpoint's, and `i` the steps that it has saved. */
function project(body: string, settings = "") {
  const notes = scratch({ starts: "" });
  const prelude = `B='${notes}' C=$SWEEP_CHECKPOINT_DIR; i=$(cat "$C/n" 2>/dev/null || echo 0); echo $i >> "$B/starts"
    await() { until [ -e "$B/$1" ]; do sleep 0.05; done; }
    step() { i=$((i + 1)); echo "{\\"loss\\": $((100 - i))}"; echo $i > "$C/n"; }
    ready() { echo $$ > "$B/partial"; mv "$B/partial" "$B/$1"; }`;
  const yaml = `command: [sh, t.sh]\nmetric: loss\nretries: 0\n${settings}`;
  const cwd = scratch({ "s.yaml": yaml, "t.sh": `${prelude}\n${body}\n` });
  const dir = join(cwd, ".sweep");
  const read = (name: string) => (existsSync(join(notes, name)) ? readFileSync(join(notes, name), "utf8") : "");
  return {
    dir,
    read,
    signal: (name: string) => writeFileSync(join(notes, name), ""),
    ready: async (name: string) => Number(await until(() => read(name))),
    start: (...args: string[]) => startSweep(["run", "s.yaml", ...args], { cwd }),
    run: (options = {}) => runSweep(join(cwd, "s.yaml"), { dir, ...options }),
    trial: async () => (await readResults(undefined, { dir })).trials[0],
  };
}

const losses = ({ steps }) => steps.map(({ step, metrics }) => [step, metrics.loss]);
const curve = (length: number) => Array.from({ length }, (_, index) => [index + 1, 99 - index]);

test("steps that a killed run never read are in the curve, since the checkpoint covers them", async () => {
  const toy = project("[ $i = 0 ] && { step; ready one; await go; step; step; ready three; sleep 100; }; step");
  const run = toy.start();
  await toy.ready("one");
  run.child.kill("SIGSTOP");
  toy.signal("go");
  const pid = await toy.ready("three");
  run.child.kill("SIGKILL");
  await until(() => !isRunning(pid));
  await toy.run();
  expect([toy.read("starts"), losses(await toy.trial())]).toEqual(["0\n3\n", curve(4)]);
});

test("a trial whose outcome was never stored keeps its output, and does not run again", async () => {
  const { job, read } = board();
  const once = await job("a", 'echo ran >> "$BOARD/runs"; echo weights > "$SWEEP_OUTPUT_DIR/model"; say 1 7');
  const first = await coordinate({}, { consume: false });
  await first.queue.enqueue([once]);
  await new Promise((fail) =>
    first.queue.consume((events) => {
      if (events.at(-1).type === "finished") throw new Error("killed");
    }, fail),
  );
  await first.queue.close();
  const second = await coordinate(first.settings);
  expect(await second.run(once)).toMatchObject({ state: "completed", result: { metrics: { loss: 7 } } });
  expect([read("runs"), second.file("models", "a", "model")]).toEqual(["ran\n", "weights\n"]);
});

test("a trial that is signalled just before its run, and exits with 0, has not finished", async () => {
  const toy = project(`trap 'exit 0' TERM; step; [ $i = 1 ] && { sleep 2; ready one; sleep 100 & wait; }; step`);
  const run = toy.start();
  const pid = await toy.ready("one");
  process.kill(pid, "SIGTERM");
  await until(() => !isRunning(pid));
  run.child.kill("SIGTERM");
  expect((await run.done).status).toBe(130);
  await toy.run();
  expect(losses(await toy.trial())).toEqual(curve(3));
});

test("a run whose reader has gone, and that is signalled again, lets its trial save", async () => {
  const toy = project(`trap 'ready saving; await go; step; exit 143' TERM; step; ready one; sleep 100 & wait`);
  const run = toy.start();
  await toy.ready("one");
  run.child.stdout.destroy();
  run.child.stderr.destroy();
  run.child.kill("SIGINT");
  await toy.ready("saving");
  // Long enough for the run to say what it is waiting for.
  await sleep(2200);
  for (const signal of ["SIGHUP", "SIGHUP", "SIGTERM"] as const) run.child.kill(signal);
  toy.signal("go");
  expect((await run.done).status).toBe(130);
  expect(losses(await toy.trial())).toEqual(curve(2));
});

test("the time for which a run and its trial were suspended is no silence", async () => {
  const toy = project("step; ready one; await go; step", "timeout: 3s");
  const run = toy.start();
  await toy.ready("one");
  run.child.kill("SIGSTOP");
  await sleep(3200);
  run.child.kill("SIGCONT");
  await sleep(300);
  toy.signal("go");
  expect((await run.done).status).toBe(0);
});

test("a rerun replaces the result and the output only if it completes", async () => {
  const toy = project(
    `n=$(wc -l < "$B/starts"); echo $n > "$SWEEP_OUTPUT_DIR/model"; echo "{\\"loss\\": $n}"; [ $n != 2 ]`,
  );
  await toy.run();
  const { id, error: _none, ...before } = await toy.trial();
  const model = () => readFileSync(join(toy.dir, "models", id, "model"), "utf8").trim();
  expect((await toy.run({ rerun: [id] })).halts).toEqual([expect.stringContaining("rerun failed")]);
  expect([await toy.trial(), model()]).toMatchObject([before, "1"]);
  expect((await toy.run({ rerun: [id] })).halts).toEqual([]);
  expect([await toy.trial(), model()]).toMatchObject([{ state: "completed", metrics: { loss: 3 } }, "3"]);
  expect([(await toy.trial()).error, existsSync(join(toy.dir, "reruns", id))]).toEqual([undefined, false]);
});

test("a remote trial that budget.time ends carries on from its checkpoint", async () => {
  const { url: redis, keys } = await startRedis();
  await startWorker(redis);
  const toy = project(`step; [ $i = 1 ] && { ready one; sleep 100; }; step`);
  // A slow machine may spend the budget before the trial has begun.
  while (!toy.read("one")) expect((await toy.run({ redis, set: ["budget.time=1s"] })).ending).toBe("out of time");
  expect((await keys()).filter((key) => !/workers|machine/.test(key))).toEqual([]);
  await toy.run({ redis });
  expect([toy.read("starts").endsWith("0\n1\n"), losses(await toy.trial())]).toEqual([true, curve(3)]);
});

test("a checkpoint that is saved under a wrapper with no exec goes to the next worker", async () => {
  const { redis, queue, of, outcome } = await fleet();
  const first = await startWorker(redis.url);
  const inner = `trap "sleep 0.2; touch saved; exit" TERM; echo "{\\"loss\\": 2}"; sleep 100 & wait`;
  const script = `cd "$SWEEP_CHECKPOINT_DIR"; [ -e saved ] && { say 2 1; exit; }; sh -c '${inner}'; exit $?`;
  await queue.enqueue([await board().job("a", script)]);
  await until(() => of("step", "a").length > 0);
  first.child.kill("SIGTERM");
  await first.done;
  await startWorker(redis.url);
  expect(await outcome("a")).toMatchObject({ state: "completed", steps: [{ step: 1 }, { step: 2 }] });
});

test("a worker of another release is named once", async () => {
  const { redis, queue, notices } = await fleet();
  await redis.call("HSET", "sweep:2:workers", "id", `${Date.now() + 9000} {"name":"node7-41","host":"node7"}`);
  expect([await queue.workers(), await queue.workers()]).toEqual([[], []]);
  expect(notices).toEqual([expect.stringMatching(/node7-41 runs another release.*no trials/)]);
});
