// Large outputs, large sweeps and `--files`.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/cli.js";
import { board, COMMANDS, coordinate, fleet, jobFor, SHORT_LOCK, startWorker, until } from "./harness.js";

function filesIn(folder: string) {
  try {
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
  } catch {
    // A folder was removed while it was listed.
    return filesIn(folder);
  }
}

test("an output larger than Redis arrives whole, and so does one of many files", async () => {
  const { redis, run, file, settings } = await fleet({ args: ["--maxmemory", "20mb"] });
  await startWorker(redis.url);
  const { job, read } = board();
  const large = `cd "$SWEEP_OUTPUT_DIR"; mkdir sub; seq 3500000 > sub/m; echo small > a; touch empty
    cksum a empty sub/m > "$BOARD/sums"; say 1 1`;
  expect(await run(job("large", large))).toMatchObject({ state: "completed", attempts: 1 });
  const cwd = join(settings.dir, "models/large");
  expect(execFileSync("cksum", ["a", "empty", "sub/m"], { cwd, encoding: "utf8" })).toBe(read("sums"));
  expect(statSync(join(cwd, "sub/m")).size).toBeGreaterThan(20 * 2 ** 20);
  // Only the project's list of files is left.
  expect(Number(await redis.call("HGET", "sweep:bytes", "total"))).toBeLessThan(1000);
  expect(readdirSync(join(settings.dir, "work"))).toEqual([]);

  await run(job("many", 'cd "$SWEEP_OUTPUT_DIR"; for n in $(seq 500); do echo $n > $n; done; mkfifo pipe; say 1 1'));
  expect([readdirSync(join(settings.dir, "models/many")).length, file("models", "many", "432")]).toEqual([
    500,
    "432\n",
  ]);
  expect(file("logs", "many.log")).toContain("kept without pipe");
});

test("a sweep larger than Redis waits in its coordinator, and runs", async () => {
  const { redis, queue, outcome, notices, prefix } = await fleet({ args: ["--maxmemory", "8mb"] });
  const first = await board().job("", `say 1 1 # ${"x".repeat(100_000)}`);
  const ids = Array.from({ length: 100 }, (_, index) => `${index}`);
  expect(await queue.room(first)).toBeLessThan(40);
  await queue.enqueue(ids.map((id) => ({ ...first, id })));
  expect(await redis.call("SCARD", `${prefix}held`)).toBeLessThan(40);
  expect([(await queue.holding(ids)).size, notices.join()]).toEqual([100, expect.stringContaining("no room for more")]);
  await startWorker(redis.url, [...COMMANDS, "--concurrency=4"]);
  for (const id of ids) expect((await outcome(id)).state).toBe("completed");
  expect(await redis.call("INFO", "errorstats")).not.toContain("OOM");
});

test("results stay in Redis when the sweep folder has gone", async () => {
  const { redis, queue, failures, settings, of } = await fleet({}, { dir: join(scratch({ "dir/file": "" }), "dir") });
  await queue.enqueue([await board().job("a", 'echo m > "$SWEEP_OUTPUT_DIR/m"; say 1 1')]);
  renameSync(settings.dir, `${settings.dir}-moved`);
  const { output } = await startWorker(redis.url);
  expect(`${await until(() => failures[0])}`).toContain("was moved or deleted");
  await until(() => output.stderr.includes("completed"));
  await queue.close();
  expect([of("finished", "a"), existsSync(settings.dir)]).toEqual([[], false]);
  renameSync(`${settings.dir}-moved`, settings.dir);
  expect((await (await coordinate(settings)).outcome("a")).state).toBe("completed");
});

describe("--files", () => {
  test("carries inputs, one checkpoint and the model past a small Redis, and is empty afterwards", async () => {
    const files = scratch();
    const { redis, queue, outcome, settings, checkpointOf, workKeys } = await fleet(
      { args: ["--maxmemory", "4mb"] },
      { files },
    );
    const gate = join(scratch(), "gate");
    const script = `[ -e "$SWEEP_CHECKPOINT_DIR/2" ] && { cp "$SWEEP_CHECKPOINT_DIR/2" "$SWEEP_OUTPUT_DIR/m"; echo '{"step": 3, "loss": 1}'; exit; }
      cp "$1" "$SWEEP_CHECKPOINT_DIR/1"; echo '{"step": 1, "loss": 3}'; until [ -e ${gate} ]; do sleep 0.05; done
      mv "$SWEEP_CHECKPOINT_DIR/1" "$SWEEP_CHECKPOINT_DIR/2"; echo '{"step": 2, "loss": 2}'; sleep 100`;
    const project = scratch({ "t.sh": script, data: "x".repeat(9_000_000) });
    await queue.enqueue([await jobFor("a", project, ["sh", "t.sh", "data"], { retries: 0 })]);
    writeFileSync(join(project, "data"), "changed since");
    const first = await startWorker(redis.url, COMMANDS, SHORT_LOCK);
    const earlier = await until(() => checkpointOf("a"));
    writeFileSync(gate, "");
    await until(async () => (await checkpointOf("a")) !== earlier && !filesIn(files).join().includes(earlier));
    first.child.kill("SIGKILL");
    await startWorker(redis.url, COMMANDS, SHORT_LOCK);
    expect(await outcome("a")).toMatchObject({ state: "completed", attempts: 2 });
    expect(statSync(join(settings.dir, "models/a/m")).size).toBe(9_000_000);
    await until(() => filesIn(files).every((path) => path.includes("/inputs/")));
    await queue.close();
    expect(readdirSync(files)).toEqual([]);
    await until(async () => (await workKeys()).length === 0);
  });

  test("keeps nothing of a worker that wakes after another has its trial", async () => {
    const files = scratch();
    const { redis, queue, outcome, of, file } = await fleet({}, { files });
    const { job, signal, pid } = board();
    const script = `say 1 $LOSS; await $LOSS; echo $LOSS > "$SWEEP_OUTPUT_DIR/x"; say 2 $LOSS; echo $$ > "$BOARD/done$LOSS"`;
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
    expect(filesIn(files).filter((path) => !path.includes("/inputs/"))).toEqual([]);
    signal("3");
    await outcome("a");
    expect(file("models", "a", "x")).toBe("3\n");
  });

  test("hands over no damaged model, and a run without the flag collects and tidies", async () => {
    const files = scratch();
    const { redis, queue, settings } = await fleet({}, { files });
    const first = await board().job("", 'echo $SWEEP_TRIAL > "$SWEEP_OUTPUT_DIR/m"; say 1 1');
    await queue.enqueue(["damaged", "whole"].map((id) => ({ ...first, id })));
    await queue.close();
    const { output } = await startWorker(redis.url);
    await until(() => output.stderr.includes("trial whole completed"));
    for (const path of filesIn(files)) if (readFileSync(path, "utf8") === "damaged\n") writeFileSync(path, "DAMAGED\n");
    const back = await coordinate({ ...settings, files: undefined });
    await back.outcome("whole");
    expect([back.file("models", "whole", "m"), back.of("finished", "damaged")]).toEqual(["whole\n", []]);
    await back.queue.close();
    expect(readdirSync(files)).toEqual([]);
  });

  test("that a worker cannot reach fails no trial, and the worker says so", async () => {
    const files = join(scratch(), "files");
    const { redis, queue, of } = await fleet({}, { files });
    await queue.enqueue([await board().job("a", "say 1 1", { retries: 0 })]);
    renameSync(files, `${files}-unmounted`);
    await startWorker(redis.url);
    const { trouble } = await until(async () => (await queue.workers()).find((worker) => worker.trouble));
    expect(trouble).toContain(`this machine has no folder ${files}`);
    expect([of("finished", "a"), await queue.holding(["a"])]).toEqual([[], new Set(["a"])]);
  });
});
