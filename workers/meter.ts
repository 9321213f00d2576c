// Measures a worker's running trials and its cards, once a second or so. It records each trial's usage, tells the packing
// what it needs to know, and says whether a trial that ran out of memory had that memory to itself.
import { existsSync } from "node:fs";
import { freemem } from "node:os";
import type { FailureKind, Offer } from "../src/queue/claim.js";
import { resourcesKey } from "../src/queue/resources.js";
import { formatSize } from "../src/support/quantities.js";
import type { CardLease, MemoryRequest } from "./cards/leases.js";
import { Footprint, Packing } from "./cards/packing.js";
import { type CardReading, negligibleBytes, readCards, usedBytes } from "./cards/readings.js";
import type { Gpu } from "./gpus.js";
import { countMemoryKills, type ProcessTree, ProcessTrees } from "./processes.js";
import type { TrialUsage } from "./usage.js";

const SAMPLE_MS = 1000;
/** Once no trial is younger than `YOUNG_SECONDS`. */
const SLOW_SAMPLE_MS = 5000;
const YOUNG_SECONDS = 60;
/** Reading the processes is to take no more than this part of the time. */
const MOST_EFFORT = 0.1;
const READING_KEPT_MS = 2000;

/** As PyTorch, JAX, TensorFlow, CuPy, NVIDIA's libraries and the built-in task say it. */
const CARD_FULL =
  /out of memory|OutOfMemory|OUT_OF_MEMORY|RESOURCE_EXHAUSTED|ResourceExhausted|OOM when|cudaErrorMemoryAllocation|_STATUS_(ALLOC_FAILED|NOT_INITIALIZED|INTERNAL_ERROR)|find a valid cuDNN algorithm|Free memory on device|No available memory|busy or unavailable/i;
const HOST_FULL = /\bMemoryError|ArrayMemoryError|std::bad_alloc|can(no|')t allocate memory/i;

/** A claimed trial. */
export interface MeteredTrial {
  readonly usage: TrialUsage;
  readonly packing: Packing;
  readonly lease?: CardLease;
  /** Whether its share of the card is the packing's to decide. */
  readonly isPacked: boolean;
  readonly footprint: Footprint;
  /** The kernel's count when it began. */
  readonly memoryKills: number;
  sharedCard: boolean;
  sharedHost: boolean;
}

export interface MeterOptions {
  gpus: Gpu[];
  cores: number;
  /** The leases have new figures, and more trials may fit. */
  measured(): void;
  notify(message: string): void;
}

export class Meter {
  private readonly trials = new Set<MeteredTrial>();
  private readonly packings = new Map<string, Packing>();
  private readonly trees = new ProcessTrees();
  /** The kinds whose processes the driver has been seen to list. In a container it lists none by the ids used there. */
  private readonly listed = new Set<Packing>();
  /** By card, what was in use before its present trials came. */
  private readonly baselines = new Map<string, number>();
  private readings = new Map<string, CardReading>();
  private reading?: { done: Promise<void>; endedAt?: number };
  private timer?: NodeJS.Timeout;
  private sampled = { at: 0, tookMs: 0 };

  constructor(private readonly options: MeterOptions) {}

  /** The most trials of any kind that the packing puts on a card. */
  get mostAtOnce(): number {
    return Math.max(1, ...[...this.packings.values()].map(({ atOnce }) => atOnce));
  }

  packingOf({ database, task, resources }: Offer): Packing {
    const kind = [database, task, resourcesKey(resources)].join(" ");
    const packing = this.packings.get(kind) ?? new Packing();
    this.packings.set(kind, packing);
    return packing;
  }

  /** What a trial of this offer asks of each card's memory. One that is to be `alone` asks for an empty card. */
  async request(offer: Offer, share: number, alone: boolean): Promise<Map<string, MemoryRequest>> {
    await this.readCards(READING_KEPT_MS);
    const requests = [...this.readings].map(([card, reading]): [string, MemoryRequest] => {
      const all = reading.totalBytes - negligibleBytes(reading);
      const whole = { free: reading.freeBytes, beside: all, first: all };
      return [card, alone ? whole : this.packingOf(offer).request(reading, share)];
    });
    return new Map(requests);
  }

  /** Such as "card 0 has 2 GB of 80 GB free". */
  describeCards(): string {
    const lines = this.options.gpus.flatMap(({ index, uuid }) => {
      const card = this.readings.get(uuid);
      return card ? `card ${index} has ${formatSize(card.freeBytes)} of ${formatSize(card.totalBytes)} free` : [];
    });
    return lines.join(", ");
  }

  add(usage: TrialUsage, offer: Offer, lease: CardLease | undefined, isPacked: boolean): MeteredTrial {
    const [packing, footprint] = [this.packingOf(offer), new Footprint()];
    const trial = {
      usage,
      packing,
      lease,
      isPacked,
      footprint,
      memoryKills: countMemoryKills(),
      sharedCard: false,
      sharedHost: false,
    };
    for (const card of lease?.cards ?? []) {
      const [reading, neighbours] = [this.readings.get(card), this.trialsOn(card)];
      if (reading && neighbours.length === 0) this.baselines.set(card, usedBytes(reading));
      if (neighbours.length > 0) for (const other of [trial, ...neighbours]) other.sharedCard = true;
    }
    if (this.trials.add(trial).size > 1) for (const other of this.trials) other.sharedHost = true;
    packing.running.add(footprint);
    this.timer ??= setTimeout(this.tick, SAMPLE_MS).unref();
    return trial;
  }

  remove(trial: MeteredTrial): void {
    this.trials.delete(trial);
    trial.packing.running.delete(trial.footprint);
    // The last reading still counts its memory.
    if (trial.lease) this.reading = undefined;
  }

  /** For an attempt that has just failed: which memory it ran out of, if it did so beside others. */
  async shortage(trial: MeteredTrial, reason: string): Promise<FailureKind | undefined> {
    // The worker's own guess at the cause of a SIGKILL is no evidence, since the kernel counts those that it sends.
    const wasKilled = /SIGKILL|status 137|signal: Killed/.test(reason);
    const said = `${wasKilled ? "" : reason}\n${trial.usage.lastOutput}`;
    const isCardFull = CARD_FULL.test(said);
    if (trial.lease && isCardFull) {
      // Its processes are gone, so all that the card holds now is somebody else's.
      this.reading = undefined;
      await this.readCards(0);
      const cards = trial.lease.cards.flatMap((card) => this.readings.get(card) ?? []);
      if (trial.sharedCard || cards.some((card) => usedBytes(card) > negligibleBytes(card))) return "full card";
    }
    const isHostFull =
      HOST_FULL.test(said) || (!trial.lease && isCardFull) || (wasKilled && countMemoryKills() > trial.memoryKills);
    return isHostFull && trial.sharedHost ? "full host" : undefined;
  }

  private trialsOn(card: string): MeteredTrial[] {
    return [...this.trials].filter(({ lease }) => lease?.cards.includes(card));
  }

  private readCards(keptMs: number): Promise<void> {
    const now = performance.now();
    if (this.reading && now - (this.reading.endedAt ?? now) <= keptMs) return this.reading.done;
    const reading: NonNullable<Meter["reading"]> = {
      done: readCards(this.options.gpus).then((readings) => {
        reading.endedAt = performance.now();
        if ((this.reading ?? reading) === reading) this.readings = readings;
      }),
    };
    this.reading = reading;
    return reading.done;
  }

  private readonly tick = async (): Promise<void> => {
    const isYoung = [...this.trials].some(({ footprint }) => footprint.seconds < YOUNG_SECONDS);
    const restMs = isYoung ? Math.min(SLOW_SAMPLE_MS, this.sampled.tookMs / MOST_EFFORT) : SLOW_SAMPLE_MS;
    if (performance.now() - this.sampled.at >= restMs) await this.sample();
    this.timer = this.trials.size > 0 ? setTimeout(this.tick, SAMPLE_MS).unref() : undefined;
  };

  private async sample(): Promise<void> {
    // The steps are counted first, so that the memory of a trial that has made one is read after it.
    const attempts = [...this.trials].flatMap((trial) => {
      const { running } = trial.usage;
      return running ? [{ trial, running, steps: running.steps() }] : [];
    });
    const hasCards = attempts.some(({ trial }) => trial.lease);
    if (hasCards) await this.readCards(0);
    const at = performance.now();
    const trees = await this.trees.read(attempts.map(({ running }) => running.leader));
    this.sampled = { at, tookMs: performance.now() - at };
    for (const { trial, running, steps } of attempts) {
      const tree = trees.get(running.leader);
      if (tree && trial.usage.running === running) this.record(trial, tree, steps);
    }
    if (!hasCards) return;
    this.repack();
    this.options.measured();
  }

  /** Without the driver's word, the card's trials share what it has gained since they came. */
  private heldBy(
    trial: MeteredTrial,
    { ids }: ProcessTree,
    card: string,
    reading: CardReading,
  ): { bytes: number; isExact: boolean } {
    const bytes = ids.reduce((sum, id) => sum + (reading.processes.get(id) ?? 0), 0);
    if (bytes > 0) this.listed.add(trial.packing);
    if (this.listed.has(trial.packing)) return { bytes, isExact: true };
    const baseline = Math.min(this.baselines.get(card) ?? 0, usedBytes(reading));
    this.baselines.set(card, baseline);
    const { length } = this.trialsOn(card);
    const listsOthers = [...reading.processes.keys()].some((id) => id > 1 && existsSync(`/proc/${id}`));
    return { bytes: (usedBytes(reading) - baseline) / length, isExact: length === 1 && !listsOthers };
  }

  private record(trial: MeteredTrial, tree: ProcessTree, steps: number): void {
    const { usage, footprint, lease, packing } = trial;
    const cards = (lease?.cards ?? []).flatMap((card) => {
      const reading = this.readings.get(card);
      return reading ? [{ card, reading, ...this.heldBy(trial, tree, card, reading) }] : [];
    });
    const busy = cards.flatMap(({ reading }) => reading.busy ?? []);
    const isExact = cards.length > 0 && cards.every(({ isExact }) => isExact);
    const { t, cpu, memory } = usage.record(tree, {
      cardMemory: isExact ? cards.reduce((sum, { bytes }) => sum + bytes, 0) : undefined,
      cardBusy: busy.length > 0 ? busy.reduce((sum, part) => sum + part) / busy.length : undefined,
    });
    const neighbours = lease ? this.trialsOn(lease.cards[0]) : [];
    const company = neighbours.every((other) => other.footprint.isUnderWay) ? neighbours.length : 0;
    const cardBytes = Math.max(0, ...cards.map(({ bytes }) => bytes));
    footprint.observe({ seconds: t, steps, cardBytes, cpu, hostBytes: memory, company });
    for (const { card, reading, bytes } of cards) {
      trial.sharedCard ||= usedBytes(reading) - bytes > negligibleBytes(reading);
      lease?.memory.set(card, {
        held: bytes,
        expected: Math.max(0, packing.reserve(footprint, reading, lease.share) - bytes),
      });
    }
  }

  private repack(): void {
    const { gpus, cores, notify } = this.options;
    const capacity = { cards: gpus.length, cores, freeHostBytes: Math.min(freemem(), process.availableMemory()) };
    for (const packing of this.packings.values()) {
      const before = packing.atOnce;
      const isOwn = (trial: MeteredTrial): boolean => trial.isPacked && trial.packing === packing;
      for (const [card, reading] of this.readings) {
        const own = this.trialsOn(card).filter(isOwn);
        packing.judge(
          reading,
          own.map(({ footprint }) => footprint),
          capacity,
        );
      }
      const { atOnce, peakBytes } = packing;
      // Shares only shrink while their trials run, so that no card is ever leased beyond the whole.
      for (const { lease } of [...this.trials].filter(isOwn))
        if (lease) lease.share = Math.min(lease.share, 1 / atOnce);
      if (atOnce === before) continue;
      const each = peakBytes ? `, each of which takes up to ${formatSize(peakBytes)}` : "";
      notify(
        atOnce > before
          ? `A card now runs up to ${atOnce} trials at once${each}.`
          : `${before} trials on a card did no more than ${atOnce}, so it goes back to ${atOnce}.`,
      );
    }
  }
}
