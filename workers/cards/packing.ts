// Learns, for trials of one kind, how much of a card's memory one takes and how many at once get the most done.
// It does no input or output.
import type { MemoryRequest } from "./leases.js";
import { type CardReading, negligibleBytes } from "./readings.js";

const MOST_ON_A_CARD = 16;
/** The ended trials that the estimates go by. */
const REMEMBERED = 8;
const MEMORY_MARGIN = 1.15;
/** Until a trial has been measured, it starts on no card that has less than this part free. */
const UNMEASURED_PART = 1 / 4;
/** A trial that reports no step counts as under way once its card memory has not risen for this long. */
const STEADY_SECONDS = 15;
/** Trials this short are mostly starting or ending, so their cards are judged whatever they are doing. */
const SHORT_SECONDS = 10;
/** Processes take turns on a card, so one that is busier than this has no time for another. */
const SATURATED = 0.85;
const READINGS_TO_JUDGE = 4;
const STEPS_TO_JUDGE = 10;
const LEAST_GAIN = 1.05;
/** After more trials at once have gained nothing, this many readings pass before that is tried again. */
const READINGS_TO_FORGET = 600;

/** One attempt, as measured so far. */
export class Footprint {
  /** The most that it has held of any one card. */
  peakBytes = 0;
  /** Its peak when it got under way. Undefined while it is still starting. */
  earlyBytes?: number;
  seconds = 0;
  cpu = 0;
  hostBytes = 0;
  /** By the number of trials on its card. */
  readonly speeds = new Map<number, { steps: number; seconds: number }>();
  private steps = 0;
  private roseAt = 0;
  private company = 0;

  /** `company` is the number of trials on its card, or 0 while one of them is still starting. */
  observe(now: {
    seconds: number;
    steps: number;
    cardBytes: number;
    cpu: number;
    hostBytes: number;
    company: number;
  }): void {
    const { seconds, steps, cardBytes, company } = now;
    if (company > 0 && company === this.company) {
      const speed = this.speeds.get(company) ?? { steps: 0, seconds: 0 };
      this.speeds.set(company, {
        steps: speed.steps + steps - this.steps,
        seconds: speed.seconds + seconds - this.seconds,
      });
    }
    if (cardBytes > this.peakBytes) [this.peakBytes, this.roseAt] = [cardBytes, seconds];
    const [hasCard, isSteady] = [this.peakBytes > 0, seconds - this.roseAt >= STEADY_SECONDS];
    if (steps > 0 ? hasCard || isSteady : hasCard && isSteady) this.earlyBytes ??= this.peakBytes;
    [this.seconds, this.steps, this.company, this.cpu] = [seconds, steps, company, now.cpu];
    this.hostBytes = Math.max(this.hostBytes, now.hostBytes);
  }

  get isUnderWay(): boolean {
    return this.earlyBytes !== undefined;
  }

  /** In steps a second. */
  speedAmong(company: number): number | undefined {
    const speed = this.speeds.get(company);
    return speed && speed.steps >= STEPS_TO_JUDGE ? speed.steps / speed.seconds : undefined;
  }
}

/** What the worker has to give, beside its cards' time. */
export interface WorkerCapacity {
  cards: number;
  cores: number;
  freeHostBytes: number;
}

function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export class Packing {
  /** How many of these trials share a card. */
  atOnce = 1;
  readonly running = new Set<Footprint>();
  private ended: Footprint[] = [];
  /** What `atOnce` was before it last rose. */
  private before = 1;
  /** Sums over the readings of cards that had `atOnce` trials. */
  private evidence = { readings: 0, busy: 0, cpu: 0 };
  private restsFor = 0;

  /** For a trial that has ended, unless it crashed while it was starting, which says nothing of the others. */
  remember(footprint: Footprint, seconds: number): void {
    footprint.seconds = seconds;
    this.ended = [...this.ended, footprint].slice(-REMEMBERED);
  }

  /** The most that a recent trial has held of a card. */
  get peakBytes(): number | undefined {
    return this.peaks().at(-1);
  }

  /** A card with no other trial need only hold a typical one, or one large trial could keep the rest waiting for ever. */
  request(card: CardReading, share: number): MemoryRequest {
    const peaks = this.peaks();
    const needed = (peak: number | undefined): number =>
      peak === undefined
        ? card.totalBytes * Math.min(share, UNMEASURED_PART)
        : Math.min(peak * MEMORY_MARGIN, card.totalBytes - negligibleBytes(card));
    return { free: card.freeBytes, beside: needed(peaks.at(-1)), first: needed(peaks[(peaks.length - 1) >> 1]) };
  }

  /** What to keep for a running trial, which may grow as much as others have, say when it first evaluates. */
  reserve({ peakBytes, earlyBytes }: Footprint, card: CardReading, share: number): number {
    if (earlyBytes === undefined) return Math.max(peakBytes * MEMORY_MARGIN, this.request(card, share).beside);
    const growths = this.measured().map((other) => other.peakBytes - (other.earlyBytes ?? other.peakBytes));
    return Math.max(peakBytes, earlyBytes + Math.max(...growths)) * MEMORY_MARGIN;
  }

  /** Takes a reading of a card and this kind's trials on it, and may change `atOnce`. */
  judge(card: CardReading, trials: Footprint[], capacity: WorkerCapacity): void {
    if (trials.length !== this.atOnce || card.busy === undefined) return;
    const areShort = this.ended.length > 0 && this.ended.every(({ seconds }) => seconds < SHORT_SECONDS);
    if (!areShort && !trials.every(({ isUnderWay }) => isUnderWay)) return;
    const { evidence } = this;
    evidence.readings++;
    evidence.busy += card.busy;
    evidence.cpu += mean(trials.map(({ cpu }) => cpu));
    if (evidence.readings < READINGS_TO_JUDGE) return;
    if (this.gain() < LEAST_GAIN) {
      this.restsFor = READINGS_TO_FORGET;
      this.change(this.before);
      for (const trial of this.measured()) trial.speeds.clear();
    } else if (--this.restsFor < 0) {
      const more = this.mostUseful(card, capacity);
      if (more > this.atOnce) this.change(more);
    }
  }

  private measured(): Footprint[] {
    return [...this.ended, ...[...this.running].filter(({ isUnderWay }) => isUnderWay)];
  }

  /** In rising order. A trial with none was too short to be seen, or does not use its card. */
  private peaks(): number[] {
    return this.measured()
      .map(({ peakBytes }) => peakBytes)
      .filter((bytes) => bytes > 0)
      .sort((a, b) => a - b);
  }

  /** By how much the last rise multiplied a card's throughput. Each trial is compared with itself, as their steps differ. */
  private gain(): number {
    const { atOnce, before } = this;
    const ratios = this.measured().flatMap((trial) => {
      const [now, then] = [trial.speedAmong(atOnce), trial.speedAmong(before)];
      return now && then ? [now / then] : [];
    });
    return before < atOnce && ratios.length > 0 ? (mean(ratios) * atOnce) / before : Number.POSITIVE_INFINITY;
  }

  private mostUseful(card: CardReading, { cards, cores, freeHostBytes }: WorkerCapacity): number {
    const { atOnce, evidence } = this;
    const busy = evidence.busy / evidence.readings;
    if (busy >= SATURATED) return atOnce;
    const hostBytes = Math.max(1, ...this.measured().map((trial) => trial.hostBytes));
    const [smallest] = this.peaks();
    const limits = [
      Math.max(atOnce + 1, atOnce / busy),
      2 * atOnce,
      MOST_ON_A_CARD,
      smallest ? card.totalBytes / (smallest * MEMORY_MARGIN) : cores / cards,
      (MEMORY_MARGIN * cores) / cards / (evidence.cpu / evidence.readings),
      atOnce + freeHostBytes / cards / (hostBytes * MEMORY_MARGIN),
    ];
    return Math.floor(Math.min(...limits));
  }

  private change(atOnce: number): void {
    [this.before, this.atOnce] = [this.atOnce, atOnce];
    this.evidence = { readings: 0, busy: 0, cpu: 0 };
  }
}
