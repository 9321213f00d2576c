import { type Command, Option } from "commander";
import { alignColumns, formatCounts, formatDuration, formatTrial, oneLine, plural } from "../coordinator/format.js";
import type { RunOptions } from "../coordinator/options.js";
import type { SweepPlan } from "../coordinator/planning/dry-run.js";
import type { RunSummary } from "../coordinator/run.js";
import type { SweepStatus } from "../store/status.js";
import { InputError, NeedsCoordinatorError } from "../support/errors.js";
import { onShutdown } from "../support/machine/signals.js";
import { releaseStarter, runInBackground } from "./background.js";
import { describeBest } from "./best.js";
import { clusterOptions } from "./cluster.js";
import { type NotificationOptions, Notifier, notificationOptions } from "./notifications.js";
import {
  deviceOption,
  dirOption,
  notify,
  progress,
  redisOption,
  repeated,
  trialsPerGpuOption,
  wholeNumber,
} from "./options.js";
import type { Progress } from "./progress.js";
import { readTarget, type Target } from "./target.js";

const INTERRUPTED = 130;
const MOST_BEST = 20;

function formatEstimate({ seconds, workers }: SweepPlan): string {
  if (seconds === 0) return "Estimated time: none for training, since the models are trained already";
  if (seconds === null) return "Estimated time: unknown until a trial of this sweep has finished";
  const on = workers > 0 ? plural(workers, "worker") : "one worker";
  return `Estimated time: ${formatDuration(seconds)} on ${on}`;
}

async function dryRun({ file, source, script }: Target, options: RunOptions): Promise<void> {
  if (script) throw new InputError("an Optuna script's trials are known only as it runs.", { file: "--dry-run" });
  const { planSweep } = await import("../coordinator/planning/dry-run.js");
  const { formatOrigins } = await import("../coordinator/planning/planning.js");
  const plan = await planSweep(file, { ...options, source, notify, onProgress: progress });
  const lines = plan.missing.map((trial) => {
    return `${trial.id}  ${formatTrial(trial, plan.varying[trial.experiment])}${trial.scoreOnly ? " (scoring only)" : ""}`;
  });
  lines.push(`${plan.sweep}: ${formatOrigins(plan.planned, plan.unplanned)}`);
  if (plan.missing.length > 0) lines.push(formatEstimate(plan));
  console.log([...(plan.script ? [plan.script] : []), ...lines].join("\n"));
}

function describeFailures({ trials, errors, halts }: RunSummary): string[] {
  if (trials.failed === 0) return halts;
  const rows = errors.map(({ example, trials, error }) => [
    `  ${example}${trials > 1 ? ` and ${trials - 1} more` : ""}`,
    oneLine(error),
  ]);
  const listed = errors.reduce((sum, error) => sum + error.trials, 0);
  return [
    `${plural(trials.failed, "trial")} failed${listed < trials.failed ? ", among them" : ""}:`,
    ...alignColumns(rows),
    ...halts,
    "`sweep logs TRIAL` shows a trial's log, and --retry-failed runs them again.",
  ];
}

async function adviceAfter(summary: RunSummary, { redis, cluster, dir, only }: RunOptions): Promise<string[]> {
  const { sweep, ending } = summary;
  if (ending === "interrupted") {
    const remote = redis && !cluster ? ` Remote workers go on meanwhile; \`sweep cancel ${sweep}\` stops them.` : "";
    return [`Interrupted. Finished trials are stored, and the same command carries on.${remote}`];
  }
  if (ending === "cancelled") return ["The sweep was cancelled. The same command carries on."];
  if (ending === "detached")
    return ["The trials are in Redis. The same command without --detach collects their results."];
  const late =
    ending === "out of time"
      ? ["budget.time is spent. Finished trials are stored, and the same command carries on."]
      : [];
  const best = await describeBest(sweep, dir as string, only);
  const more = best.length > MOST_BEST ? [`\`sweep best\` has ${best.length - MOST_BEST} more.`] : [];
  return [...late, ...describeFailures(summary), ...best.slice(0, MOST_BEST).flat(), ...more];
}

/** Runs with progress and notifications, and gives the exit status and the lines that sum the run up. */
export async function followRun(
  { file, source, script }: Target,
  { webhook, notifyCommand, ...options }: RunOptions & NotificationOptions,
  display: Progress,
): Promise<{ summary: RunSummary; status: number; counts: string; advice: string[] }> {
  const notifier = new Notifier({ webhook, notifyCommand }, notify);
  const onStatus = (status: SweepStatus): void => {
    display.show(status);
    notifier.watch(status);
    releaseStarter(status.sweep);
  };
  const watched = { source, ...options, notify: display.notify, onStatus, onProgress: progress };
  const running: Promise<RunSummary & { status?: number }> = script
    ? (await import("../python/optuna/script.js")).runScript(script, watched, display.close)
    : (await import("../coordinator/run.js")).runSweep(file, watched);
  const summary = await running.finally(display.close).catch(async (error) => {
    if (!(error instanceof NeedsCoordinatorError)) await notifier.sendError(file, error);
    throw error;
  });

  const advice = await adviceAfter(summary, options);
  const { sweep, trials, planned, ending, halts } = summary;
  const counts = `${sweep}: ${formatCounts(trials)}`;
  const isStopped = ending === "interrupted" || ending === "cancelled";
  // A script's own `catch` says whether a failed trial is its failure.
  const status = summary.status ?? Number(ending !== "detached" && trials.failed + halts.length > 0);
  if (ending !== "detached") {
    const event = isStopped ? "stopped" : status !== 0 ? "failed" : "finished";
    await notifier.send({ event, sweep, text: [counts, ...advice].join("\n"), trials });
  } else if (notifier.isWanted) advice.push("Word of the end comes from the run that collects them.");
  const origins = planned ? ` (${planned.reused} reused, ${planned.new} new)` : "";
  return { summary, status: isStopped ? INTERRUPTED : status, counts: counts + origins, advice };
}

async function run(target: Target, flags: RunOptions & NotificationOptions): Promise<void> {
  const interruption = new AbortController();
  onShutdown((signal) => interruption.abort(signal));
  const display = (await import("./progress.js")).createProgress(process.stderr);
  const { summary, status, counts, advice } = await followRun(
    target,
    { ...flags, signal: interruption.signal },
    display,
  );
  process.exitCode = status;
  for (const line of advice) notify(line);
  if (summary.planned) console.log(counts);
  if (status === INTERRUPTED) {
    // A download that the task had begun cannot be called off.
    process.stdout.write("", () => process.stderr.write("", () => process.exit(INTERRUPTED)));
  }
}

export function registerRun(program: Command): void {
  const command = program
    .command("run")
    .description("run what a sweep file still lacks, and store the results")
    .usage("[options] <file> | [options] <script.py> [-- args...] | [options] -- <command...>")
    .argument("<what...>", "a sweep file; an Optuna script, with its arguments after --; or after --, a Hydra multirun")
    .option("--profile <name>", "one of the file's profiles")
    .option("--set <key=value>", "override a parameter or a setting (repeatable)", repeated)
    .option("--name <name>", "store the results under this name, in place of the file's")
    .option("--only <experiment>", "run this experiment alone (repeatable)", repeated)
    .option(
      "--workers <n>",
      "trials at once here or on each ssh host (default: one a core, or as many as the cards hold; none with --redis), or the most Slurm jobs (default: 4)",
      wholeNumber(0),
    )
    .addOption(redisOption())
    .addOption(deviceOption())
    .addOption(trialsPerGpuOption())
    .option("--tags <a,b>", "the local workers' tags", (text) =>
      text
        .split(",")
        .map((tag) => tag.trim())
        .filter(Boolean),
    )
    .addOption(
      new Option("--files <place>", "keep large files in this shared folder or s3://BUCKET/PREFIX, not in Redis").env(
        "SWEEP_FILES",
      ),
    )
    .option("--dry-run", "list the missing trials and estimate their time")
    .option("--retry-failed", "run the failed trials again, and no others")
    .option("--rerun <trial>", "run this finished trial again (repeatable)", repeated)
    .option(
      "--detach",
      "return at once: the trials wait in Redis, and a search that results steer goes on in the background",
    )
    .addOption(dirOption())
    .action(async (words: string[], options: RunOptions & { dryRun?: boolean }) => {
      const target = await readTarget(words, process.argv);
      if (options.dryRun) return dryRun(target, { ...options, detach: false });
      await run(target, options).catch(async (error) => {
        if (!(error instanceof NeedsCoordinatorError)) throw error;
        process.exitCode = await runInBackground(options.dir as string);
      });
    });
  for (const option of [...clusterOptions(), ...notificationOptions()]) command.addOption(option);
}
