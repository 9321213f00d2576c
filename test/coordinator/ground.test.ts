// The sweep folder and Redis as they really are: moved, locked, on a network file system, or small.
import { execFileSync } from "node:child_process";
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { withLock } from "../../src/support/machine/cache.js";
import { scratch, sweep } from "../support/cli.js";
import { optionalProgram } from "../support/programs.js";
import { eventually, HELD, noneAlive, project, QUEUES, startsOf } from "./project.js";
import { shellProject } from "./shell-project.js";

const journalOf = (dir: string) => {
  const database = new Sqlite(join(dir, "results.sqlite"));
  onTestFinished(() => void database.close());
  return database.pragma("journal_mode", { simple: true });
};

describe.each(QUEUES)("on the %s queue", (queue) => {
  test("a run whose folder is deleted ends with an error", async () => {
    const toy = await project(HELD, queue);
    const run = toy.startRun();
    await toy.holding(2);
    rmSync(join(toy.folder, ".sweep"), { recursive: true });
    const { status, stderr } = await run.done;
    expect([status, stderr]).toEqual([2, expect.stringMatching(/error: .*moved or deleted/)]);
    await noneAlive(toy);
  });
});

test("results wait in Redis until a folder that was moved is put back", async () => {
  const toy = await project(HELD, "redis");
  toy.start(["worker", "--allow-commands", "--concurrency", "3"]);
  const run = toy.startRun("--workers", "0");
  await toy.holding(3);
  renameSync(join(toy.folder, ".sweep"), join(toy.folder, "away"));
  toy.openGate();
  expect((await run.done).status).toBe(2);
  renameSync(join(toy.folder, "away"), join(toy.folder, ".sweep"));
  expect((await toy.run("--workers", "0")).stdout).toContain("4 of 4 completed");
  expect(startsOf(toy)).toEqual([1, 2, 3, 4]);
});

test("Redis is given a window of a large grid, and --detach refuses one that cannot fit", async () => {
  const toy = await project("parameters: {x: {min: 1, max: 15000}}", "redis");
  execFileSync("redis-cli", ["-u", toy.redis.url, "config", "set", "maxmemory", "8mb"]);
  expect(await toy.sweep("run", "toy.yaml", "--detach")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Redis has room for about \d+ trials, and this sweep needs 15000/),
  });
  const run = toy.startRun("--workers", "0");
  await eventually(() => expect(run.output.stderr).toContain("No worker is connected"));
  const database = new Sqlite(join(toy.folder, ".sweep/results.sqlite"), { readonly: true });
  expect(database.prepare("SELECT count(owner) FROM trials").pluck().get()).toBe(1000);
  database.close();
});

test("a wait for a lock says what it is for", async () => {
  const toy = await project("parameters: {x: 1}");
  await toy.run();
  const other = new Sqlite(join(toy.folder, ".sweep/results.sqlite")).exec("BEGIN IMMEDIATE");
  const run = toy.startRun();
  const path = join(scratch(), "corpus");
  const notices: string[] = [];
  let waiting: Promise<string> | undefined;
  await withLock(path, async () => {
    waiting = withLock(
      path,
      async () => "done",
      (line) => notices.push(line),
    );
    await eventually(() => expect(notices).toEqual([expect.stringContaining(`another process to finish ${path}`)]));
  });
  expect(await waiting).toBe("done");
  await eventually(() => expect(run.output.stderr).toContain("Waiting for another program to unlock"));
  other.close();
  expect((await run.done).status).toBe(0);
});

test("a folder keeps a rollback journal once it has one, through kills and for every reader", async () => {
  const toy = await project(HELD);
  const first = toy.start(["run", "toy.yaml", "--workers", "2"], { SWEEP_JOURNAL: "rollback" });
  await toy.holding(2);
  first.child.kill("SIGKILL");
  await first.done;
  toy.openGate();
  expect((await toy.run()).stdout).toContain("4 of 4 completed");
  expect(journalOf(join(toy.folder, ".sweep"))).toBe("delete");
  expect((await toy.sweep("doctor")).stdout).toContain("journal mode: rollback");
});

const bindfs = existsSync("/dev/fuse") && process.getuid?.() === 0 && optionalProgram("bindfs");

test.skipIf(!bindfs)("a folder that moves to a remote kind of file system leaves the write-ahead log", async () => {
  const toy = shellProject("metric: loss\nparameters: {x: [1, 2]}");
  await toy.run({ set: ["x=1"] });
  const mount = scratch();
  execFileSync(bindfs, [toy.folder, mount]);
  onTestFinished(() => void execFileSync("umount", ["-l", mount]));
  expect((await sweep(["run", "s.yaml"], { cwd: mount })).stdout).toContain("2 of 2 completed (1 reused, 1 new)");
  expect((await sweep(["doctor"], { cwd: mount })).stdout).toContain("journal mode: rollback, on FUSE");
  expect(journalOf(toy.dir)).toBe("delete");
});
