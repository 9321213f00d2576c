// A crash that the exit status would hide, as one before a shell's pipe, fails its trial. The shell does all else as it would.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { watchPipes } from "../../workers/trial/pipes.js";
import { scratch, sweep } from "../support/cli.js";
import { lacks, startPython } from "./support.js";

describe.each(["sh", "bash"])("in %s", (shell) => {
  test.each([
    ["sh t.sh 3 | tee log", [3]],
    ["cd . && A=1 sh t.sh 3 2>&1 | grep . | tee log; echo done", [3]],
    ["echo a | sh t.sh 3 |\n cat # it's | fine", [3]],
    ["sh -c 'kill -9 $$' | cat", [137]],
    ["(cd . && sh t.sh 3) | tee log", [3]],
    ["{ echo a; sh t.sh 3; } 2>&1 | tee log", [3]],
    ["for s in 0 3; do sh t.sh $s | tee log; done", [3]],
    ["for s in 0 3; do sh t.sh $s; done | tee log", [3]],
    ["if true; then sh t.sh $(echo 3 | cat) | cat; fi", [3]],
    ["go() { sh t.sh 3 | tee log; }; go", [3]],
    ["sh t.sh 3 | tee log & wait", [3]],
    ["cd . && \\\n sh t.sh \\\n 3 | \\\n tee log", [3]],
    ["sh t.sh 0 | tee log", []],
    ["sh t.sh 1 | head -1; sh t.sh 0", []],
    ["yes | sh t.sh 0 && echo on", []],
    ["sh t.sh 0 | grep absent | tee log", []],
    ["absent-tool 2> /dev/null | head -1; sh t.sh 0", []],
    ["if sh t.sh 3 | grep -q 3; then echo a; fi", []],
    ['x=$(sh t.sh 3 | cat); echo "$x | b" \'c | d\' e\\|f "$(echo "g | h")"', []],
    ["x=$(sh t.sh 3 | cat); echo $x 'a | b'", []],
    ["sh t.sh 4 | tee log; sh t.sh 3 | tee log || true", [4]],
    ["sh t.sh 3 | tee log || exit 1", [3]],
    ["sh t.sh 3 || echo again", []],
    ["case a in a|b) echo c;; esac", []],
  ])("%j tells of %j", (script, statuses) => {
    const cwd = scratch({ "t.sh": "echo $1; exit $1", hook: "" });
    const run = (text: string) => {
      const env = { ...process.env, SWEEP_HOOK_FILE: join(cwd, "hook") };
      const { status, stdout } = spawnSync(shell, ["-c", text], { cwd, env, encoding: "utf8" });
      return { status, stdout };
    };
    expect(run(watchPipes(script))).toEqual(run(script));
    const notes = readFileSync(join(cwd, "hook"), "utf8").split("\n").filter(Boolean);
    expect(notes.map((line) => JSON.parse(line).value)).toEqual(statuses);
  });
});

test("a trial that crashes before a pipe has failed", async () => {
  const cwd = scratch({
    "s.yaml": 'command: [sh, -c, "sh t.sh ${param:x} | tee log"]\nmetric: loss\nretries: 0\nparameters: {x: [0, 3]}',
    "t.sh": 'echo "{\\"loss\\": 1}"; echo "error: full" >&2; exit $1',
  });
  await sweep(["run", "s.yaml"], { cwd });
  expect(JSON.parse((await sweep(["export"], { cwd })).stdout)).toMatchObject([
    { state: "completed" },
    { state: "failed", error: expect.stringContaining("exited with status 3: error: full") },
  ]);
});

test.skipIf(lacks()).each([
  ["python train.py 2>&1 | tee log", "failed"],
  ["python train.py | tee log || true", "completed"],
  ["x=$(python train.py); echo $x", "completed"],
  ["set -o pipefail; python train.py | tee log || true", "completed"],
])("Python's exception in a script with %j leaves the trial %s", async (script, state) => {
  const settings = { command: ["bash", "run.sh"], files: { "run.sh": script } };
  const trial = await startPython("print('{\"loss\": 1}'); raise MemoryError", settings);
  expect(await trial.finished()).toMatchObject({ state });
});

const PROCESS = `import multiprocessing
def train(): print('{"loss": 1}', flush=True); raise MemoryError
process = multiprocessing.get_context("fork").Process(target=train)
process.start(); process.join()`;
const RUN = 'import wandb\nrun = wandb.init(); run.log({"loss": 1}); run.finish(exit_code=1)';

test.skipIf(lacks("wandb")).each([
  ["a process crashes", "failed", PROCESS],
  ["a process crashes and its parent looks", "completed", `${PROCESS}\nprint(process.exitcode)`],
  ["a process crashes and its parent trains on", "completed", `${PROCESS}\nprint('{"loss": 2}')`],
  ["its parent ends it", "completed", `${PROCESS}\nprocess.terminate()`],
  ["a run of wandb ends as failed", "failed", RUN],
  ["such a run is tried again", "completed", `${RUN}\nwandb.init().log({"loss": 1})`],
])("where %s, the trial has %s", { timeout: 300_000 }, async (_name, state, script) => {
  expect(await (await startPython(script)).finished()).toMatchObject({ state });
});
