// A task of the user's own, and the examples.
import { appendFileSync, cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { taskNames } from "../../src/task/registry.js";
import { startWorker } from "../queue/harness.js";
import { scratch, sweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { lacks, runSweep } from "./support.js";

function example(name: string) {
  const folder = scratch();
  cpSync(join(packageRoot, "examples", name), folder, { recursive: true });
  return folder;
}

test("the example task runs on a remote worker, and an edit to it runs its trials again", async () => {
  const folder = example("task");
  const { url } = await startRedis();
  await startWorker(url);
  const { trials } = await runSweep(folder, "sweep.yaml", "--redis", url, "--set", "seeds=1");
  expect(trials.toSorted((a, b) => a.metrics.error - b.metrics.error).map(({ params }) => params.k)).toEqual([
    9, 1, 81,
  ]);
  const missing = async (...args: string[]) =>
    (await sweep(["run", "sweep.yaml", "--set", "seeds=1", "--dry-run", ...args], { cwd: folder })).stdout;
  expect(await missing("--set", "points=100")).toContain("3 reused");
  appendFileSync(join(folder, "neighbours.mjs"), "// edited\n");
  expect(await missing()).toContain("0 reused");
});

test("only a worker that allows commands takes a user's task", async () => {
  expect(await taskNames(true)).toContain("module@1");
  expect(await taskNames(false)).not.toContain("module@1");
});

test("trials that differ only in scoring share one training", async () => {
  const folder = scratch({
    "s.yaml": "task: ./task.js\nmetric: loss\nparameters: {size: 2.0, threshold: [1, 2]}",
    "script.js": `export const script = 'test -e trained/model; echo "{\\\\"loss\\\\": $0, \\\\"trained\\\\": $?}"; touch "$1/model"';`,
    "task.js": `import { script } from "./script.js";
      export const createTask = () => ({ prepare: ({ size, threshold }) => ({ training: { size }, scoring: { threshold } }) });
      export const launcher = {
        launch: ({ payload, outputFolder }) => ({ program: "sh", args: ["-c", script, payload.size * payload.threshold, outputFolder] }),
      };`,
  });
  const { trials } = await runSweep(folder, "s.yaml");
  expect(trials.map(({ metrics }) => metrics)).toEqual([
    { loss: 2, trained: 1 },
    { loss: 4, trained: 0 },
  ]);
});

const withTask = (task: string, launch = "() => ({})") =>
  `export const createTask = () => (${task}); export const launcher = { launch: ${launch} };`;

test.each([
  ["export const createTask = {", 2, /s\.yaml:1.*cannot load/],
  ["export const other = 1;", 2, /must export "createTask" and "launcher"/],
  [withTask("{ prepare: () => ({}) }"), 2, /prepare\(\) of \.\/task\.mjs gave a wrong training/],
  [
    withTask('{ prepare() {}, check() { throw Object.assign(new Error("too big"), { key: "k" }); } }'),
    2,
    /yaml:4.*too big/,
  ],
  [withTask("{ prepare: () => ({ training: {} }) }", '() => { throw new Error("no card"); }'), 1, /Error: no card/],
])("a mistake in a task is reported without a stack: %s", async (code, status, message) => {
  const cwd = scratch({ "s.yaml": "task: ./task.mjs\nretries: 0\nparameters:\n  k: 1", "task.mjs": code });
  const result = await sweep(["run", "s.yaml"], { cwd });
  expect([result.status, result.stderr]).toEqual([status, expect.stringMatching(message)]);
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test.skipIf(lacks("torch"))("the PyTorch example learns, and keeps its model", { timeout: 300_000 }, async () => {
  const folder = example("pytorch");
  const { trials } = await runSweep(
    folder,
    "sweep.yaml",
    ...["seeds=1", "lr=0.01", "hidden=64"].flatMap((set) => ["--set", set]),
  );
  expect(trials[0].metrics.accuracy).toBeGreaterThan(0.9);
  expect(existsSync(join(folder, ".sweep/models", trials[0].id, "model.pt"))).toBe(true);
});
