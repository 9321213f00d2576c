import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { collectGarbage, deleteResults, listSweeps, readImportance } from "../../src/index.js";
import { HELD, project } from "./project.js";
import { script, shellProject } from "./shell-project.js";

const GRID = "metric: loss\nparameters: {x: [3, 1, 2]}";

test("a run ends with the best configuration, and sweep best gives it as JSON", async () => {
  const toy = shellProject(`${GRID}\nseeds: [1, 2]`, 'touch "$SWEEP_OUTPUT_DIR/m"; say $((x + SWEEP_SEED))');
  const { stderr } = await toy.sweep(["run", "s.yaml"]);
  const ids = (await toy.trials()).filter(({ params }) => params.x === 1).map(({ id }) => id);
  expect(stderr).toContain(`Best: loss 2.5 (the mean of 2 trials)\n  x=1\n  output: .sweep/models/${ids[0]}\n`);
  expect(JSON.parse((await toy.sweep(["best", "--json"])).stdout)).toEqual([
    {
      experiment: "default",
      params: { x: 1 },
      metrics: { loss: 2.5 },
      trials: ids,
      outputs: ids.map((id) => join(toy.dir, "models", id)),
    },
  ]);
});

test("importance names the parameter that decides the metric", async () => {
  const toy = shellProject("metric: loss\nparameters: {x: {min: 1, max: 8}, noise: [a, b, c]}");
  await toy.run({ workers: 2 });
  const { default: shares } = await readImportance(undefined, toy);
  expect(shares.x).toBeGreaterThan(0.9);
  expect(shares.x + shares.noise).toBeCloseTo(1);
  expect((await toy.sweep(["importance"])).stdout).toMatch(/^default:\n {2}x +\d+\.\d% +#+\n {2}noise/);
});

test("--rerun runs one finished trial again, and replaces its result and output", async () => {
  const toy = shellProject(GRID, "echo ${EXTRA:-0} > extra; say $((x + $(cat extra)))");
  await toy.run();
  const [{ id }] = await toy.trials();
  // What a trial inherits from its worker is no read.
  vi.stubEnv("EXTRA", "10");
  onTestFinished(() => void vi.unstubAllEnvs());
  toy.starts();
  await toy.run({ rerun: [id.slice(0, 8)] });
  expect(toy.starts()).toEqual(["--x=3"]);
  expect((await toy.trials()).map(({ metrics }) => metrics.loss)).toEqual([13, 1, 2]);
  expect(readFileSync(join(toy.dir, "models", id, "extra"), "utf8")).toBe("10\n");

  toy.write("t.sh", script("say 0"));
  await expect(toy.run({ rerun: [id] })).rejects.toThrow("the sweep no longer has such a trial");
  expect((await toy.trials())[0].metrics.loss).toBe(13);
});

test("delete says what will go, asks, and spares what another sweep uses", async () => {
  const toy = shellProject(GRID);
  await toy.run();
  const trials = await toy.trials();
  await toy.run({ set: ["name=other", "x=1"] });
  expect(await listSweeps(toy)).toMatchObject([
    { sweep: "other" },
    { sweep: "s", state: "finished", trials: { completed: 3 } },
  ]);

  const unasked = await toy.sweep(["delete", "s"]);
  expect(unasked).toMatchObject({ status: 2, stderr: expect.stringContaining("Add --yes") });
  expect(unasked.stdout).toMatch(/the sweep s\n.*the results of 2 trials.*keeps the results of 1 trial /s);
  expect((await toy.sweep(["delete", "s"], "n\n")).stderr).toContain("Nothing was removed");
  expect(trials.map(toy.hasOutput)).toEqual([true, true, true]);

  expect((await toy.sweep(["delete", "s"], "y\n")).status).toBe(0);
  expect(trials.map(toy.hasOutput)).toEqual([false, true, false]);
  expect((await toy.sweep(["list"])).stdout).toBe("other  finished  1 of 1 completed\n");
  expect((await toy.run()).planned).toMatchObject({ reused: 1, new: 2 });
});

test("a trial that two sweeps have leaves only the one that is named", async () => {
  const toy = shellProject(GRID);
  await toy.run({ set: ["name=other", "x=1"] });
  await toy.run();
  const [own, shared] = await toy.trials("s");
  await expect(deleteResults([shared.id], toy)).rejects.toThrow("belongs to other and s");
  await expect(deleteResults(["othr"], toy)).rejects.toThrow('Did you mean "other"?');
  expect(await deleteResults(["s", shared.id, own.id], toy)).toMatchObject({ trials: [own.id], shared: [shared.id] });
  expect((await toy.trials("s")).map(({ params }) => params.x)).toEqual([2]);
  expect(await toy.trials("other")).toMatchObject([{ id: shared.id, state: "completed" }]);
});

test("gc frees what no sweep has, but a search's history only when asked", async () => {
  const toy = shellProject(GRID);
  await toy.run();
  const grid = await toy.trials();
  await toy.run({ set: ["x=1"] });
  const search = ["name=search", "method=bayes", "x={min: 10, max: 99}"];
  await toy.run({ set: [...search, "run_cap=3"] });
  await toy.run({ set: [...search, "run_cap=1"] });
  mkdirSync(join(toy.dir, "models", "0123456789abcdef"));

  expect((await collectGarbage(toy)).trials.sort()).toEqual([grid[0].id, grid[2].id].sort());
  expect(grid.map(toy.hasOutput)).toEqual([false, true, false]);
  expect(existsSync(join(toy.dir, "models", "0123456789abcdef"))).toBe(false);
  expect((await toy.sweep(["gc"])).stderr).toBe("There is nothing to remove.\n");
  expect((await collectGarbage({ dir: toy.dir, all: true })).trials).toHaveLength(2);
});

test("a running sweep is not deleted, and goes on while another is", async () => {
  const toy = await project(HELD);
  const running = toy.startRun();
  await toy.holding(2);
  await toy.run("--set", "name=other", "--set", "x=0");
  for (const args of [["delete", "toy"], ["gc"]]) {
    expect(await toy.sweep(...args, "--yes")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("toy is running"),
    });
  }
  expect((await toy.sweep("delete", "other", "--yes")).status).toBe(0);
  toy.openGate();
  expect((await running.done).stdout).toContain("4 of 4 completed");
});
