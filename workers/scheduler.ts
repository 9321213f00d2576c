// Chooses which waiting trial a free slot takes, and sets aside its cards, cores and memory. Offers take turns by how much
// of the worker they have had. One whose turn it is but which does not fit yet keeps what it needs from those behind it,
// so small trials never starve a large one.
import type { Offer, TrialSource } from "../src/queue/claim.js";
import { capacityOf, type Profile } from "../src/queue/profile.js";
import { ROUNDING, timesFitting, whyUnrunnable } from "../src/queue/resources.js";
import { InputError } from "../src/support/errors.js";
import { SILENT_WAIT_MS } from "../src/support/waiting.js";
import type { CardAnswer, CardLease, CardLeases } from "./cards/leases.js";
import type { Health } from "./health.js";
import type { Meter } from "./meter.js";
import { cardCount, type Device, devicesOf, nextDevices, suspicion } from "./placement.js";
import { shortagesIn } from "./retries.js";

const MEASURES = ["cpus", "memoryBytes"] as const;
type Amounts = Record<(typeof MEASURES)[number], number>;

export interface Allocation {
  offer: Offer;
  lease?: CardLease;
  /** Whether nobody has named its share of the card, which then follows from measurements. */
  isPacked?: boolean;
  /** A retry that nobody is left to try. It is taken only to be ended. */
  hopeless?: boolean;
}

export interface SchedulerOptions {
  /** The user's, which comes before each task's own. */
  trialsPerGpu?: number;
  alone: boolean;
  profile(): Profile;
  notify(message: string): void;
}

function add(amounts: Amounts, { resources }: Offer, times: number): void {
  for (const measure of MEASURES) amounts[measure] += times * (resources?.[measure] ?? 0);
}

function needsHostAlone({ retry }: Offer): boolean {
  return shortagesIn(retry).includes("full host");
}

export class Scheduler {
  /** The most trials that have been seen to fit on one card. */
  mostPerCard = 1;
  private readonly used: Amounts = { cpus: 0, memoryBytes: 0 };
  /** When each offer's turn comes, on a clock that a trial moves on by its share of the worker. */
  private readonly turns = new Map<string, number>();
  private clock = 0;
  private readonly allocated = new Set<Allocation>();
  private blocked?: { key: string; since: number; told: boolean };

  constructor(
    private readonly health: Health,
    private readonly cards: CardLeases,
    private readonly meter: Meter,
    private readonly options: SchedulerOptions,
  ) {}

  /** Undefined if no trial can start now. */
  async next(source: TrialSource, slots: number): Promise<Allocation | undefined> {
    const profile = this.options.profile();
    const promised = { ...this.used };
    let promisedCards: string[] = [];
    let first: Offer | undefined;
    const isHostTaken = [...this.allocated].some(({ offer }) => needsHostAlone(offer));
    for (const offer of isHostTaken ? [] : this.inTurn(source.offers())) {
      const devices = await this.devicesFor(offer, profile, source);
      if (!devices) return { offer, hopeless: true };
      const count = cardCount(offer);
      const cards = devices.flatMap(({ card }) => card ?? []).filter((card) => !promisedCards.includes(card));
      const needsCards = devices.some(({ card }) => card);
      if ((needsCards ? cards : devices).length < count) continue;
      if (needsHostAlone(offer) && this.allocated.size > 0) break;

      add(promised, offer, 1);
      const fits = MEASURES.every(
        (measure) => !offer.resources?.[measure] || promised[measure] <= (profile[measure] ?? 0) + ROUNDING,
      );
      const { lease, awaited = [] } =
        fits && needsCards ? await this.lease(offer, cards, promisedCards.length === 0) : {};
      if (fits && (lease || !needsCards)) {
        if (!first) this.blocked = undefined;
        const allocation = { offer, lease, isPacked: lease && this.statedShare(offer) === undefined };
        this.allocate(allocation, profile, slots);
        return allocation;
      }
      first ??= offer;
      promisedCards = [...promisedCards, ...awaited];
    }
    if (promisedCards.length === 0) await this.cards.stopWaiting();
    this.explainWait(first);
    return undefined;
  }

  async release(allocation: Allocation): Promise<void> {
    const { offer, lease } = allocation;
    if (this.allocated.delete(allocation)) add(this.used, offer, -1);
    if (lease) await this.cards.release(lease);
  }

  /** Retries come first, since they have had their turn. */
  private inTurn(offers: Offer[]): Offer[] {
    for (const [key, turn] of this.turns) if (turn <= this.clock) this.turns.delete(key);
    const turnOf = ({ key, retry }: Offer): number => (retry ? -1 : (this.turns.get(key) ?? this.clock));
    return offers.sort((a, b) => turnOf(a) - turnOf(b));
  }

  private async lease(offer: Offer, cards: string[], queueUp: boolean): Promise<CardAnswer> {
    const share = this.statedShare(offer) ?? 1 / this.meter.packingOf(offer).atOnce;
    const memory = await this.meter.request(offer, share, shortagesIn(offer.retry).includes("full card"));
    return this.cards.take({ cards, count: cardCount(offer), share, memory }, queueUp);
  }

  private allocate(allocation: Allocation, profile: Profile, slots: number): void {
    const { offer, lease } = allocation;
    this.allocated.add(allocation);
    add(this.used, offer, 1);
    if (lease) this.mostPerCard = Math.max(this.mostPerCard, Math.floor(1 / lease.share + ROUNDING));
    if (offer.retry) return;
    const ofCards = lease ? (lease.cards.length * lease.share) / profile.cards.length : 0;
    const share = Math.max(1 / slots, ofCards, 1 / timesFitting(capacityOf(profile), offer.resources));
    this.clock = this.turns.get(offer.key) ?? this.clock;
    this.turns.set(offer.key, this.clock + share);
  }

  private statedShare({ task, resources, retry }: Offer): number | undefined {
    if (shortagesIn(retry).length > 0) return 1;
    if (resources?.gpus !== undefined) return Math.min(1, resources.gpus);
    const trialsPerGpu = this.options.trialsPerGpu ?? this.health.selfCheck(task)?.trialsPerGpu;
    return trialsPerGpu && 1 / trialsPerGpu;
  }

  /** This worker's devices that may take the offer now. Undefined for a retry that no device anywhere may take. */
  private async devicesFor(offer: Offer, profile: Profile, source: TrialSource): Promise<Device[] | undefined> {
    const own = devicesOf(profile, offer);
    const check = own.some(({ card }) => card)
      ? this.health.selfCheck(offer.task)
      : { failures: new Map<string, string>() };
    if (!check) return [];
    const fit = own.filter(({ card }) => !card || !check.failures.has(card));
    if (this.options.alone && fit.length < cardCount(offer)) {
      const lacks = whyUnrunnable([capacityOf(profile)], offer.resources) ?? [...check.failures.values()][0];
      throw new InputError(`this machine cannot run the sweep's trials. ${lacks}`);
    }
    const ready = fit.filter(({ card }) => !this.health.isResting(offer, card));
    const { retry } = offer;
    if (!retry || ready.length === 0) return ready;
    // No device could be a better one, so a large fleet is spared from reading all of its heartbeats.
    const blameless = ready.filter((device) => suspicion(device, retry.failures) === 0);
    if (blameless.length >= cardCount(offer)) return blameless;
    const others = (await source.peers(offer)).flatMap((peer) => devicesOf(peer, offer));
    return nextDevices(retry, [...own, ...others], cardCount(offer))?.filter((device) => ready.includes(device));
  }

  /** Says so once, if a worker that runs nothing waits for cards that other processes hold. */
  private explainWait(offer: Offer | undefined): void {
    if (offer?.key !== this.blocked?.key)
      this.blocked = offer && { key: offer.key, since: performance.now(), told: false };
    if (!this.blocked || this.blocked.told || this.allocated.size > 0) return;
    if (performance.now() - this.blocked.since < SILENT_WAIT_MS) return;
    this.blocked.told = true;
    const cause = shortagesIn(offer?.retry).includes("full card")
      ? "an empty GPU, for a trial that ran out of memory beside other programs"
      : "a GPU, since other sweeps, workers or programs on this machine hold the cards";
    this.options.notify([`waiting for ${cause}`, this.meter.describeCards()].filter(Boolean).join(": "));
  }
}
