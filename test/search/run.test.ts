// The search as `sweep run` drives it, with real trial processes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, sweep } from "../support/cli.js";
import { distinct } from "./support.js";

test("with 8 workers, every grid point runs exactly once", async () => {
  const cwd = scratch({
    "train.sh": `echo "$* $SWEEP_SEED" >> "$RUNS"; echo '{"loss": 1}'`,
    "grid.yaml": 'command: [sh, train.sh, "${args}"]\nseeds: [1, 2]\nparameters: {a: {min: 1, max: 10}, b: [x, y, z]}',
  });
  const env = { RUNS: join(cwd, "runs.txt") };
  expect((await sweep(["run", "grid.yaml", "--workers", "8"], { cwd, env })).status).toBe(0);
  const runs = readFileSync(env.RUNS, "utf8").trim().split("\n");
  expect([runs.length, distinct(runs)]).toEqual([60, 60]);
});

test("the example sweep learns, confirms its best, and trains nothing when run again", async () => {
  const dir = ["--dir", scratch()];
  const run = ["run", "sweeps/spirals.yaml", "--workers", "2", "--set", "run_cap=12", "--set", "confirm.top=1", ...dir];
  const { status, stderr } = await sweep(run);
  expect(status).toBe(0);
  const exported = async () => JSON.parse((await sweep(["export", "--format", "json", ...dir])).stdout);
  const trials = await exported();
  // A pruned trial that ends before it can be killed shows as completed too.
  const searched = trials.filter(({ id, seed }) => seed === 1 && stderr.includes(`completed ${id}`));
  const [best] = searched.toSorted((a, b) => a.metrics["dev/loss"] - b.metrics["dev/loss"]);
  expect(best.metrics["test/accuracy"]).toBeGreaterThan(0.7);
  expect(trials.slice(12)).toMatchObject([2, 3].map((seed) => ({ seed, params: best.params, state: "completed" })));
  expect((await sweep(run)).stderr).toContain(" 0 new");
  expect(await exported()).toEqual(trials);
});
