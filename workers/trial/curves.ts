// One attempt's curves: one for each source of metrics, each rank and each run. One of them is the trial's.
import { misfit } from "../../src/task/misfit.js";
import type { Summary } from "../../src/task/task.js";
import { Curve, type CurveRules } from "./curve.js";
import { Labels } from "./labels.js";
import { type Reading, SOURCES, type Source } from "./readers/reader.js";
import { metricsOfRun, runOfTrial } from "./runs.js";

const MOST_RANKS = 64;
const MOST_CURVES = 1000;
/** The rank of what no process has claimed as its own. */
const UNRANKED = Number.MAX_SAFE_INTEGER;
/** These show a run's last value as its score. */
const TRACKERS: Source[] = ["wandb", "mlflow"];
/** The best of a running mean is only its luckiest start. */
const RUNNING = /(^|[^a-z])(running|moving|cumulative|cum|so_far)($|[^a-z])/i;

interface Entry {
  source: Source;
  rank: number;
  isPart: boolean;
  /** The run that its readings came as, before their labels divided it. */
  origin: string;
  curve: Curve;
}

function keyOf({ source, rank = UNRANKED, run = "" }: Reading): string {
  return `${source} ${rank} ${run}`;
}

export class Curves {
  /** In order of preference. */
  private entries: Entry[] = [];
  /** The entry that each run now adds to. */
  private readonly open = new Map<string, Entry>();
  /** By run, from its first labelled reading on. */
  private readonly labelled = new Map<string, Labels>();
  /** Set at the end, where several runs had the metric. */
  private chosen?: Entry;
  /** Why no run can be called the trial's. */
  fault?: string;

  constructor(private readonly rules: CurveRules) {}

  /** The first that has the sweep's metric, or else the first of all. */
  leader(): Entry | undefined {
    const { metric } = this.rules;
    return this.chosen ?? (metric && this.entries.find(({ curve }) => curve.has(metric.name))) ?? this.entries[0];
  }

  /** The leading curve, then what else may hold values of the same model. A printed dictionary only repeats, or holds settings. */
  evidence(): Curve[] {
    const leader = this.leader();
    const { metric } = this.rules;
    const others = this.entries.filter(
      ({ source, rank, isPart, curve }) =>
        source !== "dictionaries" &&
        rank === this.entries.find((entry) => entry.source === source)?.rank &&
        (source !== leader?.source || (!isPart && curve !== leader.curve && !(metric && curve.has(metric.name)))),
    );
    return [leader, ...others].flatMap((entry) => entry?.curve ?? []);
  }

  /** How the trial is scored if the sweep file does not say. */
  usualSummary(): Summary {
    const { name = "" } = this.rules.metric ?? {};
    const holders = this.entries.filter(({ curve }) => curve.has(name));
    // A resumed attempt may have had nothing left to log.
    const isTracked = (holders.length > 0 ? holders : this.entries).some(({ source }) => TRACKERS.includes(source));
    return isTracked || RUNNING.test(name) ? "last" : "best";
  }

  add(reading: Reading): void {
    const origin = keyOf(reading);
    const labels = this.labelled.get(origin) ?? this.beginLabels(reading, origin);
    const isNews = labels?.add(reading);
    if (isNews) {
      this.entries = this.entries.filter((entry) => entry.origin !== origin);
      for (const [key, entry] of this.open) if (entry.origin === origin) this.open.delete(key);
    }
    for (const each of labels && isNews ? labels.readings : [reading]) this.file(labels?.sorted(each) ?? each, origin);
  }

  private beginLabels(reading: Reading, origin: string): Labels | undefined {
    const { metric } = this.rules;
    if (!metric || !reading.labels?.length || this.labelled.size >= MOST_CURVES) return undefined;
    const labels = new Labels(metric.name);
    for (const { curve } of this.entries.filter((entry) => entry.origin === origin)) {
      for (const { step, metrics } of curve.steps.values()) {
        labels.add({ ...reading, labels: [], step, values: Object.entries(metrics) });
      }
    }
    this.labelled.set(origin, labels);
    return labels;
  }

  private file(reading: Reading, origin: string): void {
    const { source, rank = UNRANKED, isPart = false } = reading;
    const { metric } = this.rules;
    const leader = this.leader();
    if (source === leader?.source && rank > leader.rank && (!metric || leader.curve.has(metric.name))) return;
    const key = keyOf(reading);
    let entry = this.open.get(key);
    // wandb's runs are told apart by their ids alone, as W&B does.
    if (!entry || (source !== "wandb" && entry.curve.startsAgain(reading))) {
      const isSpare = rank > 0 && rank < UNRANKED && this.entries.length >= MOST_RANKS;
      if (isSpare || (this.entries.length >= MOST_CURVES && (isPart || entry))) return;
      const isFirst = !this.entries.some(
        (other) => other.source === source && other.rank === rank && other.curve.steps.size > 0,
      );
      entry = {
        source,
        rank,
        isPart,
        origin,
        curve: new Curve(isFirst ? this.rules : { ...this.rules, earlier: [], undecided: undefined }),
      };
      this.open.set(key, entry);
      this.entries.push(entry);
      const order = ({ source }: Entry): number => SOURCES.indexOf(source);
      this.entries.sort((a, b) => order(a) - order(b) || a.rank - b.rank || Number(a.isPart) - Number(b.isPart));
    }
    entry.curve.add(reading);
  }

  /** Once all is read: of several runs that logged the metric, finds the one that stands for the trial. */
  settle(): void {
    const { metric } = this.rules;
    const leader = this.leader();
    if (!metric || !leader) return;
    const { source, rank, isPart } = leader;
    const runs = this.entries.filter(
      (entry) =>
        entry.source === source && entry.rank === rank && entry.isPart === isPart && entry.curve.has(metric.name),
    );
    if (runs.length < 2) return;
    const curves = runs.map(({ curve }) => curve);
    const own = runOfTrial(curves, metric);
    if (own) {
      this.chosen = { ...leader, curve: own };
    } else if (metric.summary) {
      // Each run is then one step.
      const curve = new Curve({ ...this.rules, earlier: [], segment: undefined });
      for (const [index, run] of curves.entries()) {
        curve.add({ source, step: index + 1, values: Object.entries(metricsOfRun(run, metric, this.usualSummary())) });
      }
      this.chosen = { ...leader, curve };
    } else {
      this.fault = misfit(
        `the program logged "${metric.name}" in ${runs.length} runs, or began to count its steps again, and none of them is plainly the trial's score. Add "summary: mean" to the metric to average the runs' scores, or "summary: last" for the last run's, or log one score under a name of its own.`,
      );
    }
  }
}
