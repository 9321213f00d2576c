// How trials, counts and times read in a terminal.
import { TRIAL_STATES } from "../store/records.js";
import type { RunningTrial, TrialCounts } from "../store/status.js";
import type { Params } from "../task/task.js";

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 99.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 100) return `${minutes} min`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : `${(minutes / 1440).toFixed(1)} days`;
}

export function formatTimeLeft(seconds: number | null): string {
  return seconds === null || seconds < 0.05 ? "" : `; about ${formatDuration(seconds)} left`;
}

export function formatNumber(value: number): string {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
}

/** Text from a sweep file or a trial, made to fit one line and to leave the terminal as it is. */
export function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ").trim();
}

const MOST_NAMED_FILES = 8;

export function formatFiles(files: string[]): string {
  const named =
    files.length > MOST_NAMED_FILES
      ? [...files.slice(0, MOST_NAMED_FILES - 1), `${files.length - MOST_NAMED_FILES + 1} more files`]
      : files;
  return oneLine(new Intl.ListFormat("en-GB").format(named));
}

/** The parameters that tell configurations apart: those that are not the same in all of them. */
export function varyingKeys(configurations: Params[]): string[] {
  const keys = new Set(configurations.flatMap(Object.keys));
  return [...keys].filter((key) => {
    const usual = JSON.stringify(configurations[0][key]);
    return configurations.some((params) => JSON.stringify(params[key]) !== usual);
  });
}

function formatParams(params: Params, keys: string[]): string[] {
  return keys
    .filter((key) => Object.hasOwn(params, key))
    .map((key) => {
      const value = params[key];
      if (typeof value === "number") return `${key}=${formatNumber(value)}`;
      return `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`;
    });
}

export function formatTrial(
  trial: { experiment: string; params: Params; seed: number; fold?: number },
  keys: string[] = [],
): string {
  const experiment = trial.experiment === "default" ? [] : [trial.experiment];
  const fold = trial.fold === undefined ? [] : [`fold ${trial.fold}`];
  return oneLine([...experiment, ...formatParams(trial.params, keys), `seed ${trial.seed}`, ...fold].join(" "));
}

export function formatUnrunnable(experiment: string, reason: string): string {
  return `The trials${experiment === "default" ? "" : ` of ${experiment}`} are waiting, because ${reason.replace(/\.$/, "")}.`;
}

export function formatCounts(counts: TrialCounts): string {
  const others = TRIAL_STATES.filter((state) => state !== "completed" && counts[state] > 0);
  return [
    `${counts.completed} of ${counts.total} completed`,
    ...others.map((state) => `${counts[state]} ${state}`),
  ].join(", ");
}

export function formatStep({ step, steps, metric, value }: RunningTrial): string {
  if (step === null) return "starting";
  const score = metric !== null && value !== null ? `, ${oneLine(metric)} ${formatNumber(value)}` : "";
  return `step ${step}${steps === null ? "" : `/${steps}`}${score}`;
}

/** Rows as lines, with every column but the last padded to one width. */
export function alignColumns(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at]))
      .join("  ")
      .trimEnd(),
  );
}
