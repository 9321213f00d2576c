// One attempt's curves: one for each source of metrics, each rank and each run. One of them is the trial's.
import { misfit } from "../../src/task/misfit.js";
import { bestStep, type Step } from "../../src/task/protocol.js";
import type { Metric, Summary } from "../../src/task/task.js";
import { Curve, type CurveRules } from "./curve.js";
import { type Reading, SOURCES, type Source } from "./readers/reader.js";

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
  curve: Curve;
}

function scoredSteps(curve: Curve, { name }: Metric): Step[] {
  return [...curve.steps.values()].filter(({ metrics }) => Object.hasOwn(metrics, name));
}

export class Curves {
  /** In order of preference. */
  private readonly entries: Entry[] = [];
  /** The entry that each run now adds to. */
  private readonly open = new Map<string, Entry>();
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
    const { source, rank = UNRANKED, run = "", isPart = false } = reading;
    const { metric } = this.rules;
    const leader = this.leader();
    if (source === leader?.source && rank > leader.rank && (!metric || leader.curve.has(metric.name))) return;
    const key = `${source} ${rank} ${run}`;
    let entry = this.open.get(key);
    // wandb's runs are told apart by their ids alone, as W&B does.
    if (!entry || (source !== "wandb" && entry.curve.startsAgain(reading))) {
      const isSpare = rank > 0 && rank < UNRANKED && this.entries.length >= MOST_RANKS;
      if (isSpare || (this.entries.length >= MOST_CURVES && (isPart || entry))) return;
      const isFirst = !this.entries.some(
        (other) => other.source === source && other.rank === rank && other.curve.steps.size > 0,
      );
      entry = { source, rank, isPart, curve: new Curve(isFirst ? this.rules : { ...this.rules, earlier: [] }) };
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
    const scores = runs.map(({ curve }) => this.scoreOf(curve, metric));
    const lengths = runs.map(({ curve }) => Math.max(1, scoredSteps(curve, metric).length));
    const values = scores.map(({ metrics }) => metrics[metric.name] ?? Number.NaN);
    const [lastLength, lastValue] = [lengths.pop(), values.pop() as number];
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    const isSingle = lastLength === 1 && lengths.every((length) => length > 1);
    // One value after one training is a closing test, and after several it sums them up.
    if (runs.length === 2 && isSingle) return;
    if (isSingle || (lastLength === 1 && Math.abs(lastValue - mean) <= 1e-6 * Math.abs(mean))) {
      this.chosen = runs.at(-1);
    } else if (metric.summary) {
      const curve = new Curve({ ...this.rules, earlier: [], segment: undefined });
      for (const [index, { metrics }] of scores.entries())
        curve.add({ source, step: index + 1, values: Object.entries(metrics) });
      this.chosen = { source, rank, isPart, curve };
    } else {
      this.fault = misfit(
        `the program logged "${metric.name}" in ${runs.length} runs, or began to count its steps again, and none of them is plainly the trial's score. Add "summary: mean" to the metric to average the runs' scores, or "summary: last" for the last run's, or log one score under a name of its own.`,
      );
    }
  }

  private scoreOf(curve: Curve, metric: Metric): Pick<Step, "metrics"> {
    const steps = scoredSteps(curve, metric);
    const step = bestStep(steps, { ...metric, summary: this.usualSummary() }) ?? steps.at(-1);
    return { metrics: { ...step?.metrics, ...Object.fromEntries(curve.summary) } };
  }
}
