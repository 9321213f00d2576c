// What a program learns of its trial, and what the trial records of the program.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { board, commandTask, coordinate, jobFor } from "../queue/harness.js";
import { scratch } from "../support/cli.js";
import { runSweep } from "./support.js";

test("the trial's macros work within a word and in env, and a later stage gets the best output", async () => {
  const folder = scratch({
    "first.sh": 'echo "${2#--x=}" > "${1#--out=}/weights"; echo "{\\"loss\\": ${2#--x=}}"',
    "second.sh": `test "$1 $KEEP" = "id=$SWEEP_TRIAL $SWEEP_CHECKPOINT_DIR/last" || exit 1
      echo "{\\"loss\\": $(cat "\${3#--init=}"), \\"seen\\": $2, \\"fold\\": $SWEEP_FOLD, \\"of\\": $SWEEP_FOLDS}"`,
    "s.yaml": `
metric: loss
seeds: [4]
experiments:
  first: {command: [sh, first.sh, "--out=\${output_dir}", "\${args}"], parameters: {x: [5, 3, 8]}}
  second:
    after: first
    folds: 2
    command: [sh, second.sh, "id=\${trial}", "\${seed}\${fold}", "\${args}"]
    env: {KEEP: "\${checkpoint_dir}/last"}
    parameters: {init: "\${best:first}/weights"}`,
  });
  const { trials } = await runSweep(folder, "s.yaml");
  expect(trials.filter(({ experiment }) => experiment === "second").map(({ metrics }) => metrics)).toEqual([
    { loss: 3, seen: 40, fold: 0, of: 2 },
    { loss: 3, seen: 41, fold: 1, of: 2 },
  ]);
});

test("a shell script's own variable, or a second $, keeps a macro's text", async () => {
  const { run, file } = await coordinate();
  const script = 'seed=1; echo ${seed} "$0" "$1"';
  await run(jobFor("a", scratch(), ["sh", "-c", script, "a$${seed}", "a${seed}"], { metric: undefined }));
  expect(file("logs/a.log")).toBe("1 a${seed} a7\n");
});

describe("a segment", () => {
  test("carries on from the checkpoint of the one before", async () => {
    const folder = scratch({
      "t.sh": `cd "$SWEEP_CHECKPOINT_DIR"; step=$(cat done 2>/dev/null || echo 0)
        test "$step" = "$SWEEP_AFTER_STEP" || exit 1
        while [ "$step" -lt "$1" ]; do step=$((step + 1)); echo "{\\"loss\\": -$step}"; echo $step > done; done`,
      "s.yaml": `
command: [sh, t.sh, "\${until_step}", "\${args}"]
metric: loss
method: pbt
population: {size: 2, generations: 2, interval: 3}
parameters: {x: {min: 0.0, max: 1.0}}`,
    });
    const { trials } = await runSweep(folder, "s.yaml");
    const curves = trials.map(({ steps }) => steps.map(({ step, metrics }) => `${step}:${metrics.loss}`).join(" "));
    expect(curves.sort()).toEqual([...Array(2).fill("1:-1 2:-2 3:-3"), ...Array(2).fill("4:-4 5:-5 6:-6")]);
  });

  const save = 'touch "$SWEEP_CHECKPOINT_DIR/state"';

  test.each([
    ["starts again from step 1", `${save}; say 1 1`, "reported no step from 3 to 4"],
    ["saves nothing", "say 3 1", "saved nothing"],
  ])("fails if the program %s", async (_what, script, error) => {
    const { run } = await coordinate();
    expect((await run(board().job("a", script, { segment: { after: 2, until: 4 } }))).error).toContain(error);
  });

  test("has its last step for a result, and fails if the program runs on", async () => {
    const { run } = await coordinate();
    const job = (id: string, more: string) =>
      board().job(id, `${save}; say 1 1; say 2 5; ${more}`, { segment: { after: 0, until: 2 } });
    expect((await run(job("a", ""))).result).toEqual({ metrics: { loss: 5 }, best_step: 2, summary: "last" });
    expect((await run(job("b", "say 3 0; await never"))).error).toContain("ran past SWEEP_UNTIL_STEP");
  });
});

test("a trial records the commit, and whether anything differs from it but files that it does not read", async () => {
  const folder = scratch({ "t.sh": "", "notes.txt": "" });
  const state = async (...words: string[]) =>
    (await (await commandTask(folder, ["sh", "t.sh", ...words])).prepare({})).git;
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.org", ...args], { cwd: folder }).toString();
  git("init", "-q");
  expect(await state()).toBeUndefined();
  git("add", ".");
  git("commit", "-qm", "first");
  const commit = git("rev-parse", "HEAD").trim();
  writeFileSync(join(folder, "new.csv"), "");
  expect([await state(), await state("new.csv")]).toEqual([
    { commit, dirty: false },
    { commit, dirty: true, changed: ["new.csv"] },
  ]);
  writeFileSync(join(folder, "notes.txt"), "edited");
  expect(await state()).toEqual({ commit, dirty: true, changed: ["notes.txt"] });
});
