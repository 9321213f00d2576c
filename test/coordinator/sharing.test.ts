// Runs that share a folder, and so each other's trials and workers.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { eventually, HELD, noneAlive, project, QUEUES, startsOf, states, sweepFile } from "./project.js";

const FINISHING = "toy is done. Its workers are finishing 1 trial that another run needs";
const ASHA = "early_terminate: {type: asha, min_iter: 2, eta: 2}";
/** Once the gate opens, x=5 is pruned at its second step, after which it waits for the late gate. */
const GATED = "steps: 4, hold: 5, late: 2";
const PRUNING = `${ASHA}\nparameters: {x: [1, 5], ${GATED}}`;
const NEEDING = `parameters: {x: 5, ${GATED}}`;

const completes = (toy, name, count) => eventually(() => expect(toy.status(name).trials.completed).toBe(count));
const says = (run, text) => eventually(() => expect(run.output.stderr).toContain(text));

/** Under the database's write lock, so that the run is not frozen while it holds that lock itself. */
async function freeze(toy, { child }) {
  const database = new Sqlite(join(toy.folder, ".sweep/results.sqlite"), { timeout: 60_000 }).exec("BEGIN IMMEDIATE");
  child.kill("SIGSTOP");
  await eventually(() => expect(execFileSync("ps", ["-o", "stat=", "-p", `${child.pid}`]).toString()).toContain("T"));
  database.close();
}

/** `toy` is done, having pruned x=5, which its worker goes on with because `other` needs it. */
async function prunedButNeeded(queue) {
  const toy = await project(PRUNING, queue);
  toy.write("other.yaml", sweepFile(NEEDING, "other"));
  const run = toy.startRun();
  await toy.holding(1);
  await completes(toy, "toy", 1);
  const other = toy.start(["run", "other.yaml"]);
  await says(other, "1 already queued");
  toy.openGate();
  await says(run, FINISHING);
  return { toy, run, other };
}

/** `toy` is done, and one of its workers has x=5 of the detached sweep `other`, whose x=6 and x=7 wait. */
async function doneWithAnothersTrial() {
  const toy = await project("parameters: {x: 1, hold: 1}", "redis");
  toy.write("other.yaml", sweepFile("parameters: {x: 5, late: 1}", "other"));
  const run = toy.startRun();
  await toy.holding(1);
  await toy.sweep("run", "other.yaml", "--detach");
  await eventually(() => expect(startsOf(toy)).toEqual([1, 5]));
  toy.openGate();
  await says(run, FINISHING);
  await toy.sweep("run", "other.yaml", "--detach", "--set", "x=[5,6,7]");
  return { toy, run };
}

describe.each(QUEUES)("on the %s queue", (queue) => {
  test("coordinators of one sweep, and of one that overlaps it, run each trial once", async () => {
    const toy = await project(HELD, queue);
    toy.write("other.yaml", sweepFile("parameters: {x: [3, 4, 5], hold: 2}", "other"));
    const first = toy.startRun();
    await toy.holding(2);
    const second = toy.startRun();
    const other = toy.start(["run", "other.yaml", "--workers", "1"]);
    await says(second, "already running");
    await says(other, "0 reused, 1 new, 2 already queued");
    toy.openGate();
    for (const run of [first, second, other]) expect((await run.done).status, run.output.stderr).toBe(0);
    expect(startsOf(toy)).toEqual([1, 2, 3, 4, 5]);
    expect(states(toy.trials("other"))).toBe("completed completed completed");
  });

  test("a run finishes a trial that it has pruned and another sweep needs", async () => {
    const { toy, run, other } = await prunedButNeeded(queue);
    toy.openLateGate();
    expect(await run.done).toMatchObject({ status: 0, stderr: expect.stringMatching(/pruned \w+ x=5/) });
    expect((await other.done).stdout).toContain("1 of 1 completed");
    expect(startsOf(toy)).toEqual([1, 5]);
  });

  test("the next run of a sweep does not wait for one that is done", async () => {
    const { toy, run } = await prunedButNeeded(queue);
    expect((await toy.run("--set", "x=2")).stdout).toContain("1 of 1 completed");
    expect(run.child.exitCode).toBeNull();
  });

  test("two sweeps that both prune a trial stop it", async () => {
    const toy = await project(PRUNING, queue);
    toy.write("other.yaml", sweepFile(PRUNING, "other"));
    if (toy.redis) toy.start(["worker", "--allow-commands", "--concurrency=2"]);
    const run = toy.redis ? toy.start(["run", "toy.yaml"]) : toy.startRun();
    await toy.holding(1);
    await completes(toy, "toy", 1);
    const other = toy.start(["run", "other.yaml"]);
    await says(other, "1 already queued");
    // So that the owner prunes first, while the other still needs the trial.
    await freeze(toy, other);
    toy.openGate();
    await (toy.redis ? run.done : says(run, FINISHING));
    other.child.kill("SIGCONT");
    for (const { done } of [run, other]) expect((await done).stdout).toContain("1 of 2 completed, 1 pruned");
    await noneAlive(toy);
  });

  test("a run stops such a trial once the other sweep is cancelled", async () => {
    const { toy, run } = await prunedButNeeded(queue);
    await toy.sweep("cancel", "other");
    expect((await run.done).status).toBe(0);
    await noneAlive(toy);
    expect((await toy.redis?.keys()) ?? []).toEqual([]);
  });
});

test("a run that is done finishes the trial that it took from another sweep, and takes no more", async () => {
  const { toy, run } = await doneWithAnothersTrial();
  toy.openLateGate();
  expect((await run.done).status).toBe(0);
  expect(startsOf(toy)).toEqual([1, 5]);
  expect(states(toy.trials("other"))).toBe("completed queued queued");
});

test.each([
  ["Ctrl-C", (_toy, run) => run.child.kill("SIGINT")],
  ["sweep cancel", (toy) => toy.sweep("cancel", "toy")],
])("%s gives that trial back instead", async (_how, stop) => {
  const { toy, run } = await doneWithAnothersTrial();
  await stop(toy, run);
  expect(await run.done).toMatchObject({ status: 0, stdout: expect.stringContaining("1 of 1 completed") });
  await noneAlive(toy);
  expect(states(toy.trials("toy"))).toBe("completed");
  toy.openLateGate();
  expect((await toy.sweep("run", "other.yaml", "--workers", "1")).stdout).toContain("1 of 1 completed");
});

test("a run that is done hands over the trials that it has not started", async () => {
  const toy = await project(`seeds: [1, 2]\n${PRUNING}`);
  toy.write("other.yaml", sweepFile(`seeds: [1, 2]\n${NEEDING}`, "other"));
  await toy.run("--set", "x=1");
  const run = toy.startRun("--workers", "1");
  await toy.holding(1);
  const other = toy.start(["run", "other.yaml"]);
  await says(other, "2 already queued");
  toy.openGate();
  await says(run, FINISHING);
  await eventually(() => expect(startsOf(toy)).toEqual([1, 1, 5, 5]));
  toy.openLateGate();
  expect((await other.done).stdout).toContain("2 of 2 completed");
  expect(startsOf(toy)).toEqual([1, 1, 5, 5]);
});

test("an experiment that is not being run keeps no trial going", async () => {
  const experiments = "experiments: {a: {parameters: {x: [1, 5]}}, b: {parameters: {x: 5}}}";
  const toy = await project(`${ASHA}\nparameters: {${GATED}}\n${experiments}`);
  const interrupted = toy.startRun("--only", "b");
  await toy.holding(1);
  interrupted.child.kill("SIGINT");
  await interrupted.done;
  const run = toy.startRun("--only", "a");
  await completes(toy, "toy", 1);
  toy.openGate();
  expect((await run.done).stdout).toContain("1 of 2 completed, 1 pruned");
  await noneAlive(toy);
});

test("a detached sweep keeps a trial that another sweep takes over and then drops", async () => {
  const toy = await project("parameters: {x: 5, hold: 5}", "redis");
  toy.write("other.yaml", sweepFile("parameters: {x: 5, hold: 5}", "other"));
  await toy.sweep("run", "other.yaml", "--detach");
  toy.start(["worker", "--allow-commands"]);
  await eventually(() => expect(startsOf(toy)).toEqual([5]));
  await toy.sweep("run", "toy.yaml", "--detach");
  expect(toy.status("other").state).toBe("detached");
  expect((await toy.sweep("run", "toy.yaml", "--detach", "--set", "x=1")).stderr).not.toContain("Stopping");
  toy.openGate();
  expect((await toy.sweep("run", "other.yaml")).stdout).toContain("1 of 1 completed");
  expect(startsOf(toy).filter((x) => x === 5)).toEqual([5]);
});

test("two coordinators that fetch the same models both finish, and keep every one", async () => {
  const toy = await project("", "redis");
  toy.write("save.sh", `echo "$1" > "$SWEEP_OUTPUT_DIR/model"; echo '{"loss": 1}'`);
  toy.write("toy.yaml", 'name: toy\ncommand: [sh, save.sh, "${args}"]\nparameters: {x: {min: 1, max: 200}}\n');
  const first = toy.start(["run", "toy.yaml"]);
  await says(first, "200 new");
  const second = toy.start(["run", "toy.yaml"]);
  await says(second, "already running");
  toy.start(["worker", "--allow-commands"]);
  for (const run of [first, second]) expect((await run.done).status, run.output.stderr).toBe(0);
  expect(toy.trials().filter(({ id }) => toy.has(`.sweep/models/${id}/model`))).toHaveLength(200);
});

test("a sweep takes over a shared trial when the run that had it is cancelled", async () => {
  const toy = await project("parameters: {x: [2, 3], hold: 2}");
  toy.write("other.yaml", sweepFile("parameters: {x: 3, hold: 2}", "other"));
  toy.startRun();
  await toy.holding(2);
  const other = toy.start(["run", "other.yaml"]);
  await says(other, "1 already queued");
  await toy.sweep("cancel", "toy");
  toy.openGate();
  expect((await other.done).stdout).toContain("1 of 1 completed");
  expect(states(toy.trials("toy"))).toBe("cancelled completed");
});
