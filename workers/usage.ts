// One claimed trial's use of its machine: the latest figures, for packing, and a thinned series of each attempt.
import type { AttemptUsage, UsageSample } from "../src/task/usage.js";
import type { ProcessTree } from "./processes.js";

const MOST_SAMPLES = 120;
/** A running attempt is reported whenever its age has grown by this factor, since a killed one reports no end. */
const REPORT_FACTOR = 1.5;

/** A mean of the loads and the peak of the memories. */
function merge(samples: UsageSample[]): UsageSample {
  const values = (key: keyof UsageSample): number[] => samples.flatMap((sample) => sample[key] ?? []);
  const mean = (all: number[]): number => Number((all.reduce((sum, value) => sum + value) / all.length).toFixed(2));
  const [cardMemory, cardBusy] = [values("cardMemory"), values("cardBusy")];
  return {
    t: Number(samples[samples.length - 1].t.toFixed(1)),
    cpu: mean(values("cpu")),
    memory: Math.max(...values("memory")),
    ...(cardMemory.length > 0 && { cardMemory: Math.max(...cardMemory) }),
    ...(cardBusy.length > 0 && { cardBusy: mean(cardBusy) }),
  };
}

/** Evenly spaced samples, which become half as many whenever they reach `MOST_SAMPLES`. */
export class Series {
  private kept: UsageSample[] = [];
  private gathered: UsageSample[] = [];
  private stride = 1;

  add(sample: UsageSample): void {
    if (this.gathered.push(sample) < this.stride) return;
    this.kept.push(merge(this.gathered.splice(0)));
    if (this.kept.length < MOST_SAMPLES) return;
    this.kept = this.kept.flatMap((_, index) => (index % 2 ? [] : merge(this.kept.slice(index, index + 2))));
    this.stride *= 2;
  }

  get samples(): UsageSample[] {
    return this.gathered.length > 0 ? [...this.kept, merge(this.gathered)] : this.kept;
  }
}

interface RunningAttempt {
  leader: number;
  /** How many it has reported. */
  steps(): number;
  startedAt: number;
  since: number;
  cpuSeconds: number;
  reportedSeconds: number;
  series: Series;
  latest?: UsageSample;
}

export class TrialUsage {
  running?: RunningAttempt;
  lastSeconds = 0;
  /** The end of what the last attempt printed. */
  lastOutput = "";

  constructor(
    private readonly worker: string,
    private readonly listener: (usage: AttemptUsage) => void,
  ) {}

  begin(leader: number, steps: () => number): void {
    const [startedAt, since] = [Date.now(), performance.now()];
    this.running = { leader, steps, startedAt, since, cpuSeconds: 0, reportedSeconds: 0, series: new Series() };
  }

  /** For an attempt that is running. */
  record(tree: ProcessTree, card: Pick<UsageSample, "cardMemory" | "cardBusy">): UsageSample {
    const running = this.running as RunningAttempt;
    const t = (performance.now() - running.since) / 1000;
    // A process that ends as an orphan takes its time with it.
    const cpu = Math.max(0, tree.cpuSeconds - running.cpuSeconds) / (t - (running.latest?.t ?? 0));
    running.cpuSeconds = tree.cpuSeconds;
    running.latest = { t, cpu, memory: tree.memoryBytes, ...card };
    running.series.add(running.latest);
    if (t >= REPORT_FACTOR * running.reportedSeconds) this.report(running);
    return running.latest;
  }

  end(lastOutput: string): void {
    if (this.running) this.report(this.running);
    this.lastSeconds = this.running?.reportedSeconds ?? 0;
    [this.running, this.lastOutput] = [undefined, lastOutput];
  }

  private report(running: RunningAttempt): void {
    const seconds = Math.round(performance.now() - running.since) / 1000;
    running.reportedSeconds = seconds;
    this.listener({ worker: this.worker, startedAt: running.startedAt, seconds, samples: [...running.series.samples] });
  }
}
