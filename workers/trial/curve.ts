// The steps that one run of one source of metrics has reported in one attempt, within limits that keep them storable.
import type { Step } from "../../src/task/protocol.js";
import type { Metric, Metrics, Segment } from "../../src/task/task.js";
import { Closing } from "./closing.js";
import type { Reading, Values } from "./readers/reader.js";
import { Renumbering } from "./resuming.js";

const MOST_NAMES = 10_000;
const MOST_STEPS = 500_000;
/** As JSON, counting this many bytes for each number. */
const MOST_BYTES = 64 * 2 ** 20;
const NUMBER_BYTES = 24;
const LARGE_STEP = 64;

export interface CurveRules {
  metric?: Metric;
  segment?: Segment;
  /** Steps without a number count on from this one. */
  lastStep: number;
  /** The steps before the checkpoint that this attempt carries on from, in rising order. */
  earlier?: Step[];
  /** For an attempt that may carry on from files of its own, or start again. It has shown which by its first score. */
  undecided?: { earlier: Step[]; carriesOn(values: Values): boolean };
  warn(message: string): void;
}

/** A metric's last value, and the one that it had when the sweep's metric was at its best. */
interface Trace {
  latest: Sample;
  atBest?: Sample;
}

/** Readings that follow each other with the same step share a `moment`. */
interface Sample {
  value: number | null;
  moment: number;
}

export function finite(value: number | null): number | null {
  return Number.isFinite(value) ? value : null;
}

function epochIn(values: Values): number | null | undefined {
  return values.find(([name]) => name === "epoch")?.[1];
}

/** Any text may name a metric, "__proto__" included. */
function setMetric(metrics: Metrics, name: string, value: number | null): void {
  if (name !== "__proto__") metrics[name] = value;
  else Object.defineProperty(metrics, name, { value, enumerable: true, writable: true, configurable: true });
}

export class Curve {
  readonly steps = new Map<number, Step>();
  readonly summary = new Map<string, number | null>();
  readonly closingScores = new Closing();
  /** The step at which the sweep's metric was first NaN. */
  nanAt?: number;
  /** Whether a step lay beyond the segment. */
  overran = false;
  /** Why no further step is taken. */
  overflow?: string;
  private readonly changed = new Set<Step>();
  /** For each large step, how many more values it must take before it is worth sending again. */
  private readonly waits = new Map<Step, number>();
  private newest?: Step;
  private readonly traces = new Map<string, Trace>();
  private best?: Sample & { step: number };
  private last: number;
  /** What has been reported at this moment, kept or not. */
  private open?: Map<string, number | null>;
  private moment = 0;
  private bytes = 0;
  private earlier: Map<number, Step>;
  private renumbering: Renumbering;
  private undecided: CurveRules["undecided"];
  /** Where the sweep's metric was last reported. */
  private scored?: { step: number; epoch?: number | null };
  /** The names that have been reported with or since the last value of the sweep's metric. */
  private closing = new Set<string>();
  /** Added to the steps of a program that counts them anew in each epoch. */
  private shift = 0;

  constructor(private readonly rules: CurveRules) {
    const { lastStep, earlier = [], segment, metric } = rules;
    this.last = lastStep;
    this.undecided = rules.undecided;
    this.earlier = new Map(earlier.map((step) => [step.step, step]));
    this.renumbering = new Renumbering(earlier, metric?.name, segment !== undefined);
  }

  has(name: string): boolean {
    return this.traces.has(name) || this.summary.has(name);
  }

  names(): string[] {
    return [...this.traces.keys(), ...this.summary.keys()];
  }

  /** A metric's value when the sweep's was reported at `step`, and whether they came together. Known for the best alone. */
  valueAt(step: number, name: string): { value: number | null; together: boolean } | undefined {
    const { best } = this;
    const trace = this.traces.get(name);
    if (best?.step !== step || !trace) return undefined;
    const sample = trace.latest.moment <= best.moment ? trace.latest : trace.atBest;
    return sample && { value: sample.value, together: sample.moment === best.moment };
  }

  /** Whether a name was reported after the last value of the sweep's metric, or with it. */
  isClosing(name: string): boolean {
    return this.closing.has(name);
  }

  /** Whether a reading begins another run: its epoch is an earlier one, or it gives an earlier step another score. */
  startsAgain({ step, values }: Reading): boolean {
    const { scored } = this;
    const [name, score] = values.find(([name]) => name === this.rules.metric?.name) ?? [];
    if (!scored || name === undefined || this.rules.segment) return false;
    const rise = (epochIn(values) ?? Number.NaN) - (scored.epoch ?? Number.NaN);
    const known = typeof step === "number" ? this.steps.get(step + this.shift)?.metrics[name] : undefined;
    if (known === score || rise > 0) return false;
    return rise < 0 || (known !== undefined && (step as number) + this.shift < scored.step);
  }

  /** Whether `valueAt` can answer for this step. */
  isBest(step: number): boolean {
    return this.best?.step === step;
  }

  /**
   * The steps to send on, or with `all` every one. A step is sent whole, so to keep the cost linear a large one goes
   * again only when half as much again has changed, when it gains the sweep's metric, or when the next begins.
   */
  takeChanges(all: boolean): Step[] {
    const steps = [...(all ? this.steps.values() : this.changed)];
    this.changed.clear();
    return steps.map((step) => {
      const size = Object.keys(step.metrics).length;
      if (size > LARGE_STEP) this.waits.set(step, size / 2);
      return { step: step.step, metrics: { ...step.metrics } };
    });
  }

  add(reading: Reading): void {
    const { step, values, summary = [] } = reading;
    this.decide(values);
    if (typeof step !== "number" && !this.open && summary.length === 0 && this.renumbering.isPreamble(values)) return;
    if (values.length > 0 || (typeof step === "number" && summary.length === 0)) this.addStep(reading);
    for (const [name, value] of summary) if (this.admits(name)) this.summary.set(name, finite(value));
  }

  private decide(values: Values): void {
    const { undecided, rules } = this;
    if (undecided?.carriesOn(values)) {
      const { earlier } = undecided;
      this.earlier = new Map(earlier.map((step) => [step.step, step]));
      this.renumbering = new Renumbering(earlier, rules.metric?.name, false);
      this.last = Math.max(this.last, earlier[earlier.length - 1].step);
      this.open = this.undecided = undefined;
    } else if (values.some(([name]) => name === rules.metric?.name)) this.undecided = undefined;
  }

  private numberFor(reading: Reading): number {
    const { step, values } = reading;
    if (typeof step !== "number") {
      const repeated = this.open ? undefined : this.renumbering.repeated(values);
      return repeated ?? this.last + (step === "fitting" && this.fits(values) ? 0 : 1);
    }
    const number = this.renumbering.numberFor(step, reading);
    const { scored } = this;
    const isNextEpoch = scored && (epochIn(values) ?? Number.NaN) > (scored.epoch ?? Number.NaN);
    if (isNextEpoch && reading.source !== "wandb" && number + this.shift < scored.step)
      this.shift = this.last + 1 - number;
    return number + this.shift;
  }

  private addStep(reading: Reading): void {
    const { metric, segment } = this.rules;
    const { values } = reading;
    const number = this.numberFor(reading);
    if (number !== this.last || !this.open) {
      this.open = new Map();
      this.last = number;
      this.moment++;
    }
    for (const [name, value] of values) if (this.open.size < MOST_NAMES) this.open.set(name, value);
    const score = values.findLast(([name]) => name === metric?.name);
    // Another metric may count batches where the sweep's counts epochs.
    if (segment && number > segment.until && (score || !metric)) this.overran = true;
    if (segment && (number > segment.until || (segment.after > 0 && number <= segment.after))) return;
    if (values.length === 0 || !this.hasRoom(score !== undefined)) return;
    const step = this.steps.get(number) ?? this.begin(number);
    const wait = (this.waits.get(step) ?? 0) - values.length;
    if (wait > 0 && !(score && !Object.hasOwn(step.metrics, score[0]))) this.waits.set(step, wait);
    else this.changed.add(step);
    if (score) this.place(number, score[1], reading);
    for (const [name, value] of values) if (this.admits(name)) this.record(step, name, finite(value));
    if (score) this.judge(number, score[1]);
  }

  private place(step: number, score: number | null, reading: Reading): void {
    if (step !== this.scored?.step) this.closing = new Set(this.open?.keys());
    this.scored = { step, epoch: epochIn(reading.values) };
    this.closingScores.add(step, finite(score), reading);
  }

  private begin(number: number): Step {
    if (this.newest && this.waits.has(this.newest)) this.changed.add(this.newest);
    this.newest = { step: number, metrics: { ...this.earlier.get(number)?.metrics } };
    this.steps.set(number, this.newest);
    return this.newest;
  }

  private fits(values: Values): boolean {
    const { open } = this;
    if (!open) return false;
    const known = values.filter(([name]) => open.has(name));
    return known.length < values.length && known.every(([name, value]) => Object.is(open.get(name), value));
  }

  private record({ metrics }: Step, name: string, value: number | null): void {
    if (!Object.hasOwn(metrics, name)) this.bytes += name.length + NUMBER_BYTES;
    setMetric(metrics, name, value);
    this.summary.delete(name);
    this.closing.add(name);
    const latest = { value, moment: this.moment };
    const trace = this.traces.get(name) ?? { latest };
    this.traces.set(name, trace);
    if (this.best && trace.latest.moment <= this.best.moment) trace.atBest = trace.latest;
    trace.latest = latest;
  }

  private judge(step: number, value: number | null): void {
    if (Number.isNaN(value)) this.nanAt ??= step;
    if (value === null || !Number.isFinite(value)) return;
    const { metric, segment } = this.rules;
    const sign = metric?.goal === "minimize" ? 1 : -1;
    if (segment || !this.best || sign * value < sign * (this.best.value as number)) {
      this.best = { step, value, moment: this.moment };
    }
  }

  private admits(name: string): boolean {
    const count = this.traces.size + this.summary.size;
    if (count < MOST_NAMES || this.has(name) || name === this.rules.metric?.name) return true;
    this.rules.warn(`only the first ${MOST_NAMES.toLocaleString("en")} names of metrics are kept`);
    return false;
  }

  /** A program that logs every batch of a long run should not fail for that, so the second half is kept for the metric. */
  private hasRoom(holdsMetric: boolean): boolean {
    const used = Math.max(this.steps.size / MOST_STEPS, this.bytes / MOST_BYTES);
    if (used >= 1) {
      this.overflow = `the trial reported more than ${MOST_STEPS.toLocaleString("en")} steps or 64 MB of metrics. Log less often.`;
      return false;
    }
    if (used < 0.5 || holdsMetric || !this.rules.metric) return true;
    this.rules.warn(`the trial has reported so much that only steps with "${this.rules.metric.name}" are now kept`);
    return false;
  }
}
