import type { Command } from "commander";
import { alignColumns, formatCounts, formatDuration, formatTrial, oneLine, plural } from "../coordinator/format.js";
import type { RunOptions } from "../coordinator/options.js";
import type { SweepPlan } from "../coordinator/planning/dry-run.js";
import type { RunSummary } from "../coordinator/run.js";
import { deviceOption, dirOption, notify, redisOption, repeated, trialsPerGpuOption, wholeNumber } from "./options.js";

const INTERRUPTED = 130;

function formatEstimate({ seconds, workers }: SweepPlan): string {
  if (seconds === 0) return "Estimated time: none for training, since the models are trained already";
  if (seconds === null) return "Estimated time: unknown until a trial of this sweep has finished";
  const on = workers > 0 ? plural(workers, "worker") : "one worker";
  return `Estimated time: ${formatDuration(seconds)} on ${on}`;
}

async function dryRun(file: string, options: RunOptions): Promise<void> {
  const { planSweep } = await import("../coordinator/planning/dry-run.js");
  const { formatOrigins } = await import("../coordinator/planning/planning.js");
  const plan = await planSweep(file, { ...options, notify });
  const lines = plan.missing.map((trial) => {
    return `${trial.id}  ${formatTrial(trial, plan.varying[trial.experiment])}${trial.scoreOnly ? " (scoring only)" : ""}`;
  });
  lines.push(`${plan.sweep}: ${formatOrigins(plan.planned, plan.unplanned)}`);
  if (plan.missing.length > 0) lines.push(formatEstimate(plan));
  console.log(lines.join("\n"));
}

function adviceAfter({ sweep, ending, trials, failed }: RunSummary, { redis }: RunOptions): string[] {
  if (ending === "interrupted") {
    const remote = redis ? ` Remote workers go on meanwhile; \`sweep cancel ${sweep}\` stops them.` : "";
    return [`Interrupted. Finished trials are stored, and the same command carries on.${remote}`];
  }
  if (ending === "cancelled") return ["The sweep was cancelled. The same command carries on."];
  if (ending === "detached")
    return ["The trials are in Redis. The same command without --detach collects their results."];
  if (trials.failed === 0) return [];
  const rows = failed.map(({ id, error }) => [`  ${id}`, oneLine(error ?? "")]);
  const heading = `${plural(trials.failed, "trial")} failed${failed.length < trials.failed ? ", among them" : ""}:`;
  return [
    heading,
    ...alignColumns(rows),
    "`sweep logs TRIAL` shows a trial's log, and --retry-failed runs them again.",
  ];
}

async function run(file: string, options: RunOptions): Promise<void> {
  const interruption = new AbortController();
  // A second signal ends the process at once; the workers' supervisor then ends the trials.
  const interrupt = (): void => (interruption.signal.aborted ? process.exit(INTERRUPTED) : interruption.abort());
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  // Node undoes what `nohup` does, so a run that does not print to the terminal is made to outlive it here.
  process.on("SIGHUP", process.stderr.isTTY ? interrupt : () => {});
  const { runSweep } = await import("../coordinator/run.js");
  const { createProgress } = await import("./progress.js");
  const progress = createProgress(process.stderr);
  const hooks = { signal: interruption.signal, notify: progress.notify, onStatus: progress.show };
  const summary = await runSweep(file, { ...options, ...hooks }).finally(progress.close);

  for (const line of adviceAfter(summary, options)) notify(line);
  const { sweep, trials, planned } = summary;
  if (planned) console.log(`${sweep}: ${formatCounts(trials)} (${planned.reused} reused, ${planned.new} new)`);
  if (summary.ending === "interrupted" || summary.ending === "cancelled") {
    // A download that the task had begun cannot be called off.
    process.stdout.write("", () => process.stderr.write("", () => process.exit(INTERRUPTED)));
  } else if (summary.ending === "finished" && summary.trials.failed > 0) process.exitCode = 1;
}

export function registerRun(program: Command): void {
  program
    .command("run")
    .description("run what a sweep file still lacks, and store the results")
    .argument("<file>", "the sweep file")
    .option("--profile <name>", "one of the file's profiles")
    .option("--set <key=value>", "override a parameter or a setting (repeatable)", repeated)
    .option("--only <experiment>", "run this experiment alone (repeatable)", repeated)
    .option("--workers <n>", "local workers (default: one a core or GPU; none with --redis)", wholeNumber(0))
    .addOption(redisOption())
    .addOption(deviceOption())
    .addOption(trialsPerGpuOption())
    .option("--dry-run", "list the missing trials and estimate their time")
    .option("--retry-failed", "run the failed trials again, and no others")
    .option("--detach", "leave the trials in Redis and return")
    .addOption(dirOption())
    .action((file: string, options: RunOptions & { dryRun?: boolean }) =>
      (options.dryRun ? dryRun : run)(file, options),
    );
}
