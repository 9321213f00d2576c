// Whatever a trial prints, writes or leaves running, at most that trial fails. One that must stop has time to save.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { board, coordinate, isRunning, until } from "../queue/harness.js";
import { scratch, sweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";

let redis: Awaited<ReturnType<typeof startRedis>>;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());
beforeEach(() => void vi.stubEnv("SWEEP_CACHE", scratch()));
afterEach(() => void vi.unstubAllEnvs());

describe.each(["local", "bullmq"])("on the %s queue", (kind) => {
  const open = () => coordinate({ redis: kind === "local" ? undefined : redis.url });

  test.each([
    ["a pipe", "mkfifo pipe"],
    ["links that dangle or loop", "ln -s nowhere a; ln -s b b; ln -s . c"],
    ["a name that is not UTF-8", "touch \"$(printf 'a\\377')\""],
    ["a path too long to name", "for i in $(seq 30); do mkdir $(printf %0200d 0); cd -P 0*; done; touch a"],
    ["a file for its output folder", "cd ..; rmdir output; touch output"],
    ["no folder at all", 'rm -r "$(dirname "$SWEEP_OUTPUT_DIR")"'],
  ])("the worker outlives a trial that leaves %s", async (_what, script) => {
    const { run, settings } = await open();
    // Node's own rm cannot remove what it cannot name.
    onTestFinished(() => void execFileSync("rm", ["-rf", join(settings.dir, "models")]));
    const { job } = board();
    const { state, error } = await run(job("a", `cd "$SWEEP_OUTPUT_DIR"; (${script}); say 1 1`));
    expect(state === "completed" || (state === "failed" && /output|folder|files/.test(error)), error).toBe(true);
    expect((await run(job("b", "say 1 1"))).state).toBe("completed");
  });

  test("thousands of files are kept", async () => {
    const { run, settings } = await open();
    await run(board().job("a", 'cd "$SWEEP_OUTPUT_DIR"; seq 2000 | xargs touch; say 1 1'));
    expect(readdirSync(join(settings.dir, "models/a"))).toHaveLength(2000);
  });

  test("a trial that is stopped gets SIGTERM, and may finish saving", async () => {
    vi.stubEnv("SWEEP_GRACE_SECONDS", "100");
    const { queue, of, outcome } = await open();
    const { job, read, signal } = board();
    const save = 'echo yes > "$BOARD/asked"; await go; echo yes > "$BOARD/saved"; exit';
    // The shell around the program ends at once.
    await queue.enqueue([await job("a", `(trap '${save}' TERM; say 1 1; await never); true`)]);
    await until(() => of("step", "a").length > 0);
    await queue.stop(["a"]);
    await until(() => read("asked"));
    signal("go");
    await until(() => read("saved"));
    expect((await outcome("a")).state).toBe("stopped");
  });
});

test("a trial that ignores SIGTERM is killed after the grace", async () => {
  vi.stubEnv("SWEEP_GRACE_SECONDS", "0.2");
  const { queue, outcome } = await coordinate();
  const { job, pid } = board();
  await queue.enqueue([await job("a", 'trap "" TERM; echo $$ > "$BOARD/pid"; await never')]);
  const id = await pid("pid");
  await queue.stop(["a"]);
  expect([(await outcome("a")).state, isRunning(id)]).toEqual(["stopped", false]);
});

test("a trial over its time limit fails, with no further attempt", async () => {
  const { run } = await coordinate();
  const outcome = await run(board().job("a", "while :; do say 1 1; sleep 0.05; done", { maxSeconds: 0.5 }));
  expect(outcome).toMatchObject({ state: "failed", attempts: 1, error: expect.stringContaining("budget.trial_time") });
});

// Those of a trial that has run for over a second are found in another way.
test.skipIf(!existsSync("/proc/self")).each([0.1, 1.1])("daemons end with their trial of %d s", async (seconds) => {
  const { run } = await coordinate();
  const { job, pid } = board();
  const daemon = (name: string) => `setsid sh -c 'echo $$ > "$0"; exec sleep 100' "$BOARD/${name}"`;
  const script = `${daemon("quiet")} >/dev/null 2>&1 & (${daemon("loud")} &); await quiet; await loud; sleep ${seconds}; say 1 1`;
  expect((await run(job("a", script))).state).toBe("completed");
  const ids = [await pid("quiet"), await pid("loud")];
  await until(() => !ids.some(isRunning));
});

test("whatever notices a trial prints, what is stored exports, imports and reports", async () => {
  const lines = [
    '{"sweep": "runtime", "backend": "torch", "device": 0, "versions": {"torch": "2.9", "cuda": null}}',
    '{"sweep": "runtime", "versions": null}',
    '{"sweep": "result", "metrics": {"loss": 1}, "best_step": null}',
    '{"sweep": "result", "metrics": {"accuracy": 1}}',
    '{"step": -1.5, "loss": 1e308, "": 1, "__proto__": 2, "a\\u0000\\ud800": 3}',
    '{"step": 1e300, "loss": 0}',
    '{"sweep": "result", "metrics": {"loss": 1}, "best_step": "7"}',
    '{"sweep": "result", "metrics": {"loss": 1}, "counts": {"a": 3}}',
    '{"sweep": "result", "metrics": {"loss": 1}, "cut": 1, "by_cut": 5}',
    '{"sweep": "failure", "reason": {"a": 1}}',
  ];
  const cwd = scratch({
    "lines.txt": `${lines.join("\n")}\n`,
    "t.sh": `echo '{"loss": 1}'; sed -n "\${1#--line=}p" lines.txt`,
    "s.yaml": `command: [sh, t.sh, "\${args}"]\nmetric: loss\nparameters: {line: [${lines.map((_, index) => index + 1)}]}`,
  });
  await sweep(["run", "s.yaml", "--workers", "1"], { cwd });
  const { stdout } = await sweep(["export"], { cwd });
  expect(JSON.parse(stdout).map(({ state }) => state[0])).toEqual([..."cccfccffff"]);
  writeFileSync(join(cwd, "export.json"), stdout);
  for (const args of [["import", "export.json"], ["report"]]) {
    const { status, stderr } = await sweep([...args, "--dir", "other"], { cwd });
    expect(status, stderr).toBe(0);
  }
});
