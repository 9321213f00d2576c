import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { createProgress } from "../../src/cli/progress.js";
import { formatDuration } from "../../src/coordinator/format.js";
import { identify } from "../../src/coordinator/planning/identity.js";
import { PathAliases } from "../../src/coordinator/planning/path-aliases.js";
import { readResults, readStatus, runSweep } from "../../src/index.js";
import { scratch } from "../support/cli.js";

const input = (name, sha256, path = "/anywhere") => ({ name, sha256, path, bytes: 1 });
const usual = {
  task: { kind: "mentions", version: 1 },
  training: { rho: 0.1, sizes: { b: 1, a: 2 } },
  scoring: { tau: [0.5] },
  inputs: [input("a", "11"), input("b", "22")],
  seed: 1,
  metric: { name: "f1", goal: "maximize" },
};

function idsOf(changes = {}) {
  const { task, seed, metric, ...prepared } = { ...usual, ...changes };
  return identify(task, prepared, seed, metric);
}

test("ids are those that stored results were filed under", () => {
  expect(idsOf()).toMatchInlineSnapshot(`
    {
      "id": "2d65a433f12aa1c8",
      "trainingId": "fd883330c90ff07f",
    }
  `);
});

test("an id follows all that decides the numbers, and nothing else", () => {
  const changes = [
    {},
    { task: { kind: "mentions", version: 2 } },
    { task: { kind: "command", version: 1 } },
    { training: { ...usual.training, rho: "0.1" } },
    { inputs: [input("a", "22"), input("b", "11")] },
    { seed: 2 },
    { metric: { name: "f1", goal: "minimize" } },
    { metric: undefined },
  ];
  expect(new Set(changes.flatMap((change) => Object.values(idsOf(change)))).size).toBe(2 * changes.length);
  const moved = { training: { sizes: { a: 2, b: 1 }, rho: 0.1 }, inputs: [input("b", "22", "/x"), input("a", "11")] };
  expect(idsOf(moved)).toEqual(idsOf());
  const rescored = idsOf({ scoring: { tau: [0.4] } });
  expect([rescored.id === idsOf().id, rescored.trainingId === idsOf().trainingId]).toEqual([false, true]);
});

test("paths get short names that stay apart, and other text is left alone", () => {
  const params = {
    a: join(tmpdir(), "one/data"),
    b: [join(tmpdir(), "two/data")],
    route: "/no-such-root/v1",
    c: "x/y",
  };
  const paths = new PathAliases(params);
  expect(paths.hide(params)).toEqual({ ...params, a: ".../one/data", b: [".../two/data"] });
  expect(paths.restore(paths.hide(params))).toEqual(params);
  expect(paths.hideWithin(`a=[${params.a}]`)).toBe("a=[.../one/data]");
});

const status = {
  sweep: "toy",
  trials: { total: 4, completed: 1, running: 1, queued: 2, pruned: 0, failed: 0, cancelled: 0 },
  running: [
    { id: "ab", experiment: "span", seed: 1, step: 3, steps: 10, metric: "dev/f1", value: 51.4321, seconds: 12 },
  ],
  seconds_left: 300,
};
const BLOCK =
  "toy: 1 of 4 completed, 1 running, 2 queued; about 5 min left\n  ab  span seed 1  step 3/10, dev/f1 51.43  12 s\n";

function shown(isTTY: boolean) {
  vi.stubEnv("TERM", "xterm");
  const written: string[] = [];
  const progress = createProgress({ isTTY, write: (text) => written.push(text) });
  progress.show(status);
  progress.notify("a warning");
  progress.show(status);
  progress.close();
  return written;
}

test("off a terminal, progress is plain lines that do not repeat", () => {
  expect(shown(false)).toEqual([BLOCK, "a warning\n"]);
});

test("on a terminal, the block is redrawn under the messages and erased at the end", () => {
  const [erase, block] = ["\x1b[2F\x1b[J", `\x1b[?7l${BLOCK}\x1b[?7h`];
  expect(shown(true)).toEqual([block, `${erase}a warning\n${block}`, erase + block, erase]);
});

test("times are as exact as they are useful", () => {
  expect([0.04, 9.96, 150, 7199, 200_000].map(formatDuration)).toEqual([
    "0.0 s",
    "10 s",
    "3 min",
    "2 h 0 min",
    "2.3 days",
  ]);
});

test("the library runs a sweep and reads its results", async () => {
  const file = 'command: [sh, train.sh, "${args_no_hyphens}"]\nparameters: {x: [1, 2]}';
  const folder = scratch({ "tiny.yaml": file, "train.sh": 'echo "{\\"y\\": ${1#x=}}"' });
  const dir = join(folder, "results");
  const summary = await runSweep(join(folder, "tiny.yaml"), { dir, workers: 1 });
  expect(summary).toMatchObject({ sweep: "tiny", ending: "finished", trials: { completed: 2 }, planned: { new: 2 } });
  const { sweep, trials } = await readResults("tiny", { dir });
  expect(trials.map(({ metrics }) => metrics.y)).toEqual([1, 2]);
  expect(sweep.command).toEqual(["sweep", "run", "tiny.yaml"]);
  expect(await readStatus(undefined, { dir })).toMatchObject({ state: "finished", seconds_left: 0 });
});
