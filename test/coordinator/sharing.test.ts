// Runs that share a folder, and so each other's trials and workers.
import { describe, expect, test } from "vitest";
import { eventually, HELD, noneAlive, project, QUEUES, startsOf, states, sweepFile } from "./project.js";

const FINISHING = "toy is done. Its workers are finishing 1 trial that another run needs";

/** `toy` is done, having pruned x=5, which its worker goes on with because `other` needs it. */
async function prunedButNeeded(queue) {
  const asha = "early_terminate: {type: hyperband, min_iter: 2, eta: 2}";
  const toy = await project(`${asha}\nparameters: {x: [1, 5], steps: 4, hold: 5, late: 2}`, queue);
  toy.write("other.yaml", sweepFile("parameters: {x: 5, steps: 4, hold: 5, late: 2}", "other"));
  const run = toy.startRun();
  await toy.holding(1);
  await eventually(() => expect(toy.status("toy").trials.completed).toBe(1));
  const other = toy.start(["run", "other.yaml"]);
  await eventually(() => expect(other.output.stderr).toContain("1 already queued"));
  toy.openGate();
  await eventually(() => expect(run.output.stderr).toContain(FINISHING));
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
  await eventually(() => expect(run.output.stderr).toContain(FINISHING));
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
    await eventually(() => expect(second.output.stderr).toContain("already running"));
    await eventually(() => expect(other.output.stderr).toContain("0 reused, 1 new, 2 already queued"));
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
  expect((await run.done).status).toBe(130);
  await noneAlive(toy);
  expect(states(toy.trials("toy"))).toBe("completed");
  toy.openLateGate();
  expect((await toy.sweep("run", "other.yaml", "--workers", "1")).stdout).toContain("1 of 1 completed");
});

test("a sweep takes over a shared trial when the run that had it is cancelled", async () => {
  const toy = await project("parameters: {x: [2, 3], hold: 2}");
  toy.write("other.yaml", sweepFile("parameters: {x: 3, hold: 2}", "other"));
  toy.startRun();
  await toy.holding(2);
  const other = toy.start(["run", "other.yaml"]);
  await eventually(() => expect(other.output.stderr).toContain("1 already queued"));
  await toy.sweep("cancel", "toy");
  toy.openGate();
  expect((await other.done).stdout).toContain("1 of 1 completed");
  expect(states(toy.trials("toy"))).toBe("cancelled completed");
});
