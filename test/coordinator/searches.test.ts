import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { planSweep } from "../../src/index.js";
import { eventually, noneAlive, project, QUEUES, sweepFile } from "./project.js";

const ASHA = "early_terminate: {type: asha, min_iter: 1, eta: 2}";

describe.each(QUEUES)("on the %s queue", (queue) => {
  test("pruned trials free their workers, stay pruned, and are not reused as finished", async () => {
    // The trials of x=5 and x=6 never end unless they are stopped.
    const grid = "parameters: {x: [1, 2, 5, 6], steps: 4, hold: 5}";
    const toy = await project(grid, queue);
    await toy.run("--set", "x=[1,2]");
    toy.write("toy.yaml", sweepFile(`${ASHA}\n${grid}`));
    expect((await toy.run()).stdout).toContain("2 of 4 completed, 2 pruned");
    const pruned = () => toy.trials("toy").filter(({ state }) => state === "pruned");
    expect(
      pruned()
        .map(({ metrics }) => metrics.loss)
        .sort(),
    ).toEqual([6, 7]);
    await noneAlive(toy);

    expect((await toy.run()).stderr).toContain("2 reused, 0 new, 2 pruned without a run");
    expect(pruned()).toHaveLength(2);

    toy.openGate();
    toy.write("full.yaml", sweepFile(grid, "full"));
    expect((await toy.sweep("run", "full.yaml", "--workers", "2")).stdout).toBe(
      "full: 4 of 4 completed (2 reused, 2 new)\n",
    );
    expect(toy.trials("full").map(({ steps }) => steps.length)).toEqual([4, 4, 4, 4]);
    expect((await toy.redis?.keys()) ?? []).toEqual([]);
  });

  test("a TPE search carries on after its coordinator is killed", async () => {
    const toy = await project("method: bayes\nrun_cap: 8\nparameters: {x: {min: 0.0, max: 1.0}, hold: 0.4}", queue);
    const first = toy.startRun();
    await toy.holding(2);
    first.child.kill("SIGKILL");
    await first.done;
    const before = toy.trials();
    expect(before.length).toBeLessThan(8);

    toy.openGate();
    await toy.run();
    const after = toy.trials();
    expect(after.map(({ state }) => state)).toEqual(Array(8).fill("completed"));
    expect(after.slice(0, before.length).map(({ id }) => id)).toEqual(before.map(({ id }) => id));
    for (const { params } of before.filter(({ state }) => state === "completed")) {
      expect(toy.starts().filter(({ x }) => x === params.x)).toHaveLength(1);
    }
    expect((await toy.run("--set", "run_cap=9")).stdout).toContain("8 reused, 1 new");
  });
});

test("an interrupted trial that its stored steps get pruned leaves no checkpoint", async () => {
  const grid = "parameters: {x: [1, 5], steps: 4, hold: 5}";
  const toy = await project(grid);
  const first = toy.startRun();
  const [{ id }] = await toy.holding(1);
  await eventually(() => expect(toy.status().trials.completed).toBe(1));
  first.child.kill("SIGTERM");
  await first.done;
  expect(toy.has(`.sweep/work/${id}`)).toBe(true);
  toy.write("toy.yaml", sweepFile(`${ASHA}\n${grid}`));
  expect((await toy.run()).stderr).toContain("1 reused, 0 new, 1 pruned without a run");
  expect(toy.has(`.sweep/work/${id}`)).toBe(false);
});

test("confirm gives further seeds to the best configurations alone", async () => {
  const toy = await project("seeds: [1]\nconfirm: {top: 2, seeds: [2, 3]}\nparameters: {x: [3, 1, 4, 2]}");
  expect((await toy.run()).stderr).toContain("0 reused, 4 new, and up to 4 more");
  expect(
    toy
      .trials()
      .map(({ params, seed }) => `${params.x}/${seed}`)
      .join(" "),
  ).toBe("3/1 1/1 4/1 2/1 1/2 1/3 2/2 2/3");
  expect((await toy.run()).stdout).toContain("8 reused, 0 new");
});

test.each([
  ["method: bayes\nrun_cap: 3", /toy.yaml:5: method: bayes .* needs its coordinator/],
  [ASHA, /toy.yaml:5: early_terminate .* needs its coordinator/],
  ["confirm: {top: 1, seeds: [7]}", /toy.yaml:5: confirm .* needs its coordinator/],
])("the library cannot detach under %s", async (setting, message) => {
  const toy = await project(`${setting}\nparameters: {x: [1, 2, 3]}`);
  // A plan makes the same checks as a run, and never connects.
  const options = { dir: join(toy.folder, ".sweep"), redis: "redis://127.0.0.1:1", detach: true };
  await expect(planSweep(join(toy.folder, "toy.yaml"), options)).rejects.toThrow(message);
});
