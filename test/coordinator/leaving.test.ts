import { spawnSync } from "node:child_process";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { MAIN } from "../support/cli.js";
import { eventually, HELD, noneAlive, project, QUEUES, startsOf, states } from "./project.js";

describe.each(QUEUES)("on the %s queue", (queue) => {
  test("Ctrl-C exits 130 and leaves no process, and the same command carries on", async () => {
    const toy = await project(HELD, queue);
    const first = toy.startRun();
    await toy.holding(2);
    first.child.kill("SIGINT");
    expect(await first.done).toMatchObject({ status: 130, stderr: expect.stringContaining("Interrupted") });
    await noneAlive(toy);
    expect(toy.status().state).toBe(queue === "redis" ? "detached" : "stopped");

    toy.openGate();
    expect((await toy.run()).stdout).toContain("4 of 4 completed (1 reused");
    expect(startsOf(toy)).toEqual([1, 2, 2, 3, 3, 4]);
  });

  test("status, logs and cancel work from another terminal", async () => {
    const toy = await project(HELD, queue);
    const run = toy.startRun();
    const [{ id, params }] = await toy.holding(2);
    const follow = toy.start(["logs", id.slice(0, 8), "--follow"]);
    await eventually(() => expect(follow.output.stdout).toContain(`training ${params.x}\n`));
    expect(JSON.parse((await toy.sweep("status", "--json")).stdout)).toMatchObject({
      state: "running",
      trials: { total: 4, completed: 1, running: 2, queued: 1 },
      workers: [{ device: expect.any(String) }, {}],
      seconds_left: expect.any(Number),
    });
    const { stdout } = await toy.sweep("status", "toy");
    expect(stdout).toMatch(
      /^toy \(running\): 1 of 4 completed, 2 running, 1 queued.*Running:.*step 1, loss 3.*Workers:/s,
    );

    // While a coordinator runs, the database is all that `cancel` needs.
    const cancel = await toy.start(["cancel", "toy"], { REDIS_URL: "" }).done;
    expect(cancel).toMatchObject({ status: 0, stdout: "toy: 3 trials cancelled\n" });
    expect(await run.done).toMatchObject({ status: 130, stderr: expect.stringContaining("cancelled") });
    expect((await follow.done).status).toBe(0);
    await noneAlive(toy);
    expect(states(toy.trials())).toBe("completed cancelled cancelled cancelled");
    expect((await toy.redis?.keys()) ?? []).toEqual([]);

    toy.openGate();
    expect((await toy.run()).stdout).toContain("4 of 4 completed (1 reused, 3 new)");
  });
});

test("results of a detached sweep wait in Redis, and status and logs collect them", async () => {
  const toy = await project("parameters: {x: [1, 2], hold: 2}", "redis");
  const detached = await toy.sweep("run", "toy.yaml", "--detach");
  expect(detached.status).toBe(0);
  expect(detached.stderr).toMatch(/No worker is connected.*sweep worker --redis URL --allow-commands/);
  toy.start(["worker", "--allow-commands"]);
  await eventually(() => expect(toy.starts()).toHaveLength(2));
  await eventually(async () => {
    const status = JSON.parse((await toy.sweep("status", "--json")).stdout);
    expect(status).toMatchObject({ state: "detached", trials: { completed: 1, running: 1 }, workers: [{}] });
  });

  toy.openGate();
  expect((await toy.sweep("logs", toy.trials()[1].id, "--follow")).stdout).toMatch(/training 2\n.*done 2\n/s);
  expect((await toy.sweep("run", "toy.yaml")).stdout).toContain("2 of 2 completed");
  expect(startsOf(toy)).toEqual([1, 2]);
});

test("a detached sweep drops what an edit removes, and is cancelled through Redis", async () => {
  const toy = await project("parameters: {x: [1, 2, 3], hold: 1}", "redis");
  await toy.sweep("run", "toy.yaml", "--detach");
  expect((await toy.sweep("run", "toy.yaml", "--detach", "--set", "x=[2,3]")).stderr).toContain(
    "Stopping 1 queued trial",
  );
  const worker = toy.start(["worker", "--allow-commands"]);
  await eventually(() => expect(startsOf(toy)).toEqual([2]));

  const withoutRedis = await toy.start(["cancel", "toy"], { REDIS_URL: "" }).done;
  expect(withoutRedis).toMatchObject({ status: 2, stderr: expect.stringContaining("Add --redis URL") });
  expect((await toy.sweep("cancel", "toy")).stdout).toBe("toy: 2 trials cancelled\n");
  await noneAlive(toy);
  worker.child.kill("SIGTERM");
  await worker.done;
  expect(await toy.redis.keys()).toEqual([]);
});

test("an outcome in Redis of a trial that is already stored is cleared", async () => {
  const toy = await project("parameters: {x: 1}", "redis");
  await toy.sweep("run", "toy.yaml", "--detach");
  const worker = toy.start(["worker", "--allow-commands"]);
  await eventually(() => expect(worker.output.stderr).toContain("completed"));
  worker.child.kill("SIGTERM");
  await worker.done;
  const local = await toy.start(["run", "toy.yaml"], { REDIS_URL: "" }).done;
  expect(local.stderr).toContain("an earlier run left trials in Redis");
  expect(await toy.redis.keys()).not.toEqual([]);
  expect((await toy.sweep("run", "toy.yaml")).stdout).toContain("1 reused, 0 new");
  expect(await toy.redis.keys()).toEqual([]);
});

test("what Redis loses is queued again, with the coordinator away or present", async () => {
  const toy = await project("parameters: {x: [1, 2]}", "redis");
  await toy.sweep("run", "toy.yaml", "--detach");
  await toy.redis.restart({ empty: true });
  const run = toy.start(["run", "toy.yaml"]);
  await eventually(() => expect(run.output.stderr).toContain("No worker is connected"));
  await toy.redis.restart({ empty: true });
  await eventually(() => expect(run.output.stderr).toContain("no longer has 2 trials"));
  toy.start(["worker", "--allow-commands"]);
  expect((await run.done).stdout).toContain("2 of 2 completed");
  expect(startsOf(toy)).toEqual([1, 2]);
});

test("a disk that fills up gives a clear error and leaves the database sound", async () => {
  const toy = await project("parameters: {x: [1, 2, 3, 4, 5, 6], steps: 12}");
  // A limit on the size of files stands in for a full disk: the write-ahead log reaches it after a few trials.
  const limited = [
    "-c",
    'ulimit -f 700 && exec "$@"',
    "-",
    process.execPath,
    MAIN,
    "run",
    "toy.yaml",
    "--workers",
    "1",
  ];
  const env = { PATH: process.env.PATH, ...toy.env };
  const { status, stderr } = spawnSync("sh", limited, { cwd: toy.folder, env, encoding: "utf8" });
  expect(stderr).toMatch(/\nerror: .*results.sqlite: the disk is full.*\n$/);
  expect(status).toBe(2);
  const database = new Sqlite(join(toy.folder, ".sweep/results.sqlite"));
  expect(database.pragma("integrity_check", { simple: true })).toBe("ok");
  database.close();
  expect((await toy.run()).stdout).toMatch(/6 of 6 completed \([1-5] reused/);
});
