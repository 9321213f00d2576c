// Where the numbers came from. It holds no date, path or host, so the same results always give the same text.

import type { ExperimentRecord, SweepResults, TrialRecord } from "../store/records.js";
import { compareText, distinct, groupBy } from "../support/collections.js";
import type { DataSource } from "../task/task.js";
import type { Fact } from "./content.js";
import { count, formatDuration, shellLine } from "./wording.js";

const MOST_SOURCES = 40;

/** A trial that two experiments share ran once. */
function distinctTrials({ trials }: SweepResults): TrialRecord[] {
  return [...new Map(trials.map((trial) => [trial.id, trial])).values()].sort((a, b) => compareText(a.id, b.id));
}

function tally(labels: string[], describe: (label: string, n: number) => string): string {
  return [...groupBy(labels.sort(), (label) => label)].map(([label, all]) => describe(label, all.length)).join(", ");
}

export function summarize(results: SweepResults): string {
  const states = distinctTrials(results).map(({ state }) => state);
  const byState = tally(states, (state, n) => `${n.toLocaleString("en-US")} ${state}`);
  return `Sweep ${results.sweep.name}: ${count(states.length, "trial")}${states.length > 0 ? ` (${byState})` : ""}.`;
}

function sourceFacts({ role, name, sha256, credit, generated, dropped = {} }: DataSource): Fact[] {
  const losses = Object.entries(dropped)
    .filter(([, n]) => n > 0)
    .sort(([a], [b]) => compareText(a, b))
    .map(([cause, n]) => `${cause}: ${n.toLocaleString("en-US")}`);
  return [
    { term: `Data (${role})`, text: `${name}${generated ? " (generated)" : ""}${credit ? `. ${credit}` : ""}` },
    { term: "SHA-256", text: sha256, code: true },
    ...(losses.length > 0 ? [{ term: "Left out", text: losses.join("; ") }] : []),
  ];
}

/** Experiments that an earlier run made, under values that the latest command does not set. */
function overrideFacts({ sweep: { command, experiments } }: SweepResults): Fact[] {
  const earlier = experiments.filter(({ set = [] }) => set.some((value) => !command.includes(value)));
  const flagsOf = ({ set = [] }: ExperimentRecord): string => shellLine(set.flatMap((value) => ["--set", value]));
  return [...groupBy(earlier, flagsOf)].map(([flags, group]) => ({
    term: "Run earlier with",
    text: `${shellLine(group.flatMap(({ name }) => ["--only", name]))} ${flags}`,
    code: true,
  }));
}

export function provenanceOf(results: SweepResults, sources: DataSource[]): Fact[] {
  const trials = distinctTrials(results);
  const runtimes = trials.flatMap(({ runtime }) => runtime ?? []);
  const versions = [
    `sweep ${results.sweep.version}`,
    ...distinct(trials.map(({ task }) => `${task.kind} task ${task.version}`)).sort(),
    ...distinct(runtimes.flatMap((runtime) => Object.entries(runtime.versions).map((pair) => pair.join(" ")))).sort(),
  ];
  const devices = tally(
    runtimes.map(({ device, backend }) => `${device} with ${backend}`),
    (device, n) => `${device} (${count(n, "trial")})`,
  );
  const timed = trials.flatMap(({ seconds }) => seconds ?? []);
  const total = timed.reduce((sum, seconds) => sum + seconds, 0);
  const unlisted = sources.length - MOST_SOURCES;
  return [
    { term: "Command", text: shellLine(results.sweep.command), code: true },
    ...overrideFacts(results),
    { term: "Versions", text: distinct(versions).join(", ") },
    { term: "Devices", text: devices || "not recorded" },
    { term: "Compute time", text: `${formatDuration(total)}, summed over ${count(timed.length, "trial")}` },
    ...sources.slice(0, MOST_SOURCES).flatMap(sourceFacts),
    ...(unlisted > 0 ? [{ term: "Data", text: `${count(unlisted, "more source")}, listed in results.json` }] : []),
  ];
}
