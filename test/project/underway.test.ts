// Trials that are still in Redis when the project is edited. Only their end or their stop tells what they read.
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { collecting } from "../../src/coordinator/collect.js";
import { Reuse } from "../../src/coordinator/planning/reuse.js";
import { NeedsCoordinatorError } from "../../src/support/errors.js";
import { startWorker, until } from "../queue/harness.js";
import { startRedis } from "../support/redis.js";
import { project, SHELL } from "./support.js";

/** Each trial reads its loss from a file of its own. One whose loss is neither 0 nor 1 never ends by itself. */
const SCRIPT = `${SHELL}n=$(cat n$x); for step in 1 2 3 4 5 6 7 8; do say $n; sleep 0.05; done; test $n = 0 -o $n = 1 || sleep 300`;

/** Enqueues a trial for each loss, and then sets the edited ones to 0. */
async function editedInRedis(losses: number[], edited: number[], settings = "") {
  const { url: redis } = await startRedis();
  const parameters = `parameters: {x: [${[...losses.keys()]}]}`;
  const toy = project({ "t.sh": SCRIPT, ...Object.fromEntries(losses.map((n, x) => [`n${x}`, `${n}`])) }, parameters);
  const trials = async () => (await toy.trials()).sort((a, b) => a.params.x - b.params.x);
  await toy.run({ redis, workers: 0, detach: true });
  const ids = (await trials()).map(({ id }) => id);
  for (const x of edited) toy.write(`n${x}`, "0");
  toy.configure(`${settings}\n${parameters}`);
  await startWorker(redis);
  await until(() => readFileSync(toy.starts).length > 0);
  const finish = async () => {
    await toy.run({ redis, workers: 0 });
    return (await trials()).map(
      ({ id, state, metrics }, x) => `${id === ids[x] ? "old" : "new"} ${state} ${metrics.loss}`,
    );
  };
  return { toy, redis, finish };
}

test("a stale trial runs again where it would be pruned, and one that is pruned for true steps does not", async () => {
  const { toy, finish } = await editedInRedis([1, 2, 3], [1], "early_terminate: {type: asha, min_iter: 2, eta: 3}");
  expect(await finish()).toEqual(["old completed 1", "new completed 0", "old pruned 3"]);
  expect(Object.keys((await toy.trials()).find(({ state }) => state === "pruned").reads[0])).toContain("rn2");
});

test("stale steps prune no other trial", async () => {
  const settings = "early_terminate: {type: asha, min_iter: 2, eta: 3}";
  const { toy, finish } = await editedInRedis([-9, 1], [0], settings);
  toy.write("n0", "5");
  // The worker takes the other trial, which is still queued, before the one that replaces the stale one.
  expect((await finish())[1]).toBe("old completed 1");
});

test("a second detached run leaves no trial from before an edit unchecked", async () => {
  const { toy, redis } = await editedInRedis([2], [0]);
  await expect(toy.run({ redis, workers: 0, detach: true })).rejects.toThrow(NeedsCoordinatorError);
});

test("a stale trial runs again where trials are paused and promoted", async () => {
  const { toy, finish } = await editedInRedis([2, 2], [0, 1], "early_terminate: true\nbudget: {steps: 100}");
  expect(await finish()).toEqual(Array(2).fill(expect.stringMatching(/ (completed|paused) 0$/)));
  expect(toy.notices.join()).toContain("began before the edit");
});

test("a trial that ends while it is being planned is checked all the same", async () => {
  const { toy, redis, finish } = await editedInRedis([1], [0]);
  const { identify } = Reuse.prototype;
  const spy = vi.spyOn(Reuse.prototype, "identify").mockImplementation(async function (request) {
    const identity = await identify.call(this, request);
    await collecting({ dir: toy.dir, redis, notify() {} }, ({ store }) =>
      until(() => store.trials.find(identity.id).state === "completed"),
    );
    return identity;
  });
  onTestFinished(() => spy.mockRestore());
  expect(await finish()).toEqual(["new completed 0"]);
});
