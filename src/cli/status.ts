import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import {
  alignColumns,
  formatCounts,
  formatDuration,
  formatStep,
  formatTimeLeft,
  formatTrial,
  formatUnrunnable,
  oneLine,
  varyingKeys,
} from "../coordinator/format.js";
import type { SweepStatus } from "../store/status.js";
import { InputError } from "../support/errors.js";
import { warning } from "../support/messages.js";
import { dirOption, notify, redisOption } from "./options.js";

interface Options {
  dir: string;
  redis?: string;
  json?: boolean;
}

function section(heading: string, rows: string[][]): string[] {
  const lines = alignColumns(rows.map((row) => row.map(oneLine)));
  return rows.length === 0 ? [] : ["", `${heading}:`, ...lines.map((line) => `  ${line}`)];
}

function formatStatus({
  sweep,
  state,
  trials,
  experiments,
  running,
  failed,
  workers,
  seconds_left,
}: SweepStatus): string {
  const varying = varyingKeys([...running, ...failed].map(({ params }) => params));
  const planned = experiments.filter((experiment) => experiment.trials.total > 0 && experiment.name !== "default");
  return [
    `${sweep} (${state}): ${formatCounts(trials)}${formatTimeLeft(seconds_left)}`,
    ...section(
      "Experiments",
      planned.map((experiment) => [experiment.name, formatCounts(experiment.trials)]),
    ),
    ...section(
      "Running",
      running.map((trial) => [
        trial.id,
        formatTrial(trial, varying),
        formatStep(trial),
        formatDuration(trial.seconds),
        trial.worker ?? "",
      ]),
    ),
    ...section(
      failed.length < trials.failed ? `Failed (the first ${failed.length})` : "Failed",
      failed.map((trial) => [trial.id, formatTrial(trial, varying), trial.error ?? ""]),
    ),
    ...section(
      "Workers",
      workers.map(({ name, device, trials, trouble }) => [name, device, [...trials, trouble ?? ""].join(" ")]),
    ),
    ...experiments.flatMap(({ name, waiting }) => (waiting ? ["", oneLine(formatUnrunnable(name, waiting))] : [])),
  ].join("\n");
}

/** Redis is asked only about a detached sweep. A coordinator keeps the database up to date by itself. */
async function currentStatus(name: string | undefined, { dir, redis }: Options): Promise<SweepStatus> {
  const { withStore } = await import("../store/store.js");
  const stored = await withStore(dir, { readOnly: true }, (store) => store.status(name));
  if (stored.state !== "detached") return stored;
  if (!redis) {
    notify("This is how the sweep stood when its coordinator left. Add --redis URL to bring it up to date.");
    return stored;
  }
  const { collecting } = await import("../coordinator/collect.js");
  try {
    return await collecting({ dir, redis, notify }, async ({ store, catchUp, lookAtWorkers }) => {
      await catchUp();
      return store.status(stored.sweep, await lookAtWorkers(0));
    });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    notify(warning(`this is how the sweep stood when its coordinator left, because: ${error.message}`));
    return stored;
  }
}

async function printJobs(sweep: string, dir: string): Promise<void> {
  if (!existsSync(join(dir, "slurm"))) return;
  const [{ withStore }, { describeJobs }] = await Promise.all([
    import("../store/store.js"),
    import("../cluster/cluster.js"),
  ]);
  const jobs = await withStore(dir, { readOnly: true }, (store) => describeJobs(store, sweep));
  if (jobs) console.log(`\n${oneLine(jobs)}`);
}

export function registerStatus(program: Command): void {
  program
    .command("status")
    .description("show a sweep's trials, workers and time left")
    .argument("[name]", "the sweep (default: the latest)")
    .option("--json", "print JSON")
    .addOption(redisOption())
    .addOption(dirOption())
    .action(async (name: string | undefined, options: Options) => {
      const status = await currentStatus(name, options);
      console.log(options.json ? JSON.stringify(status, null, 2) : formatStatus(status));
      if (!options.json) await printJobs(status.sweep, options.dir);
      if (status.state === "stopped") notify("Nothing is working on this sweep. `sweep run` carries it on.");
    });
}
