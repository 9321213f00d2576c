// Leases whole cards and shares of one, by UUID, which unlike an index is the same in every container. All the processes
// on a machine write what they hold into a ledger, so a lease of several cards is granted all at once or not at all.
import { randomUUID } from "node:crypto";
import type { CardLedger } from "../../src/queue/claim.js";
import { ROUNDING } from "../../src/queue/resources.js";

/** In bytes, of one card. */
export interface MemoryRequest {
  free: number;
  /** What must be free for the trial to start beside others. */
  beside: number;
  /** The same, on a card that has no other trial. */
  first: number;
}

/** `share` of each of `count` cards, out of `cards`. */
export interface CardRequest {
  cards: string[];
  count: number;
  share: number;
  /** For the cards that have been measured. */
  memory?: Map<string, MemoryRequest>;
}

/** In bytes, of one card: what trials have of it, and what more they are expected to take. */
export interface CardMemory {
  held: number;
  expected: number;
}

/** Its holder keeps `share` and `memory` up to date. */
export interface CardLease {
  cards: string[];
  share: number;
  memory: Map<string, CardMemory>;
  /** Aborted if this process was silent for so long that another has taken a card. */
  loss: AbortController;
}

export interface CardAnswer {
  lease?: CardLease;
  /** Without a lease, the cards that will have room soonest. There are none if other programs have filled too many. */
  awaited: string[];
}

interface Reservation {
  /** In cards' worth. */
  size: number;
  since: number;
}

/** What one process has of one card. */
interface LedgerEntry extends CardMemory {
  owner: string;
  until: number;
  share: number;
  /** It waits for the card. Smaller requests that came later leave the card alone, or it might never get it. */
  reservation?: Reservation;
}

function readPage(page: string): LedgerEntry[] {
  try {
    return JSON.parse(page);
  } catch {
    // Empty, or cut short by a power failure.
    return [];
  }
}

function total(parts: Partial<LedgerEntry>[], key: "share" | keyof CardMemory): number {
  return parts.reduce((sum, part) => sum + (part[key] ?? 0), 0);
}

export class CardLeases {
  private readonly owner = randomUUID();
  private readonly leases = new Set<CardLease>();
  /** For each ledger, the other processes' entries by card, as they were last read. */
  private readonly others: Map<string, LedgerEntry[]>[];
  private readonly leaseMs: number;
  private reservation?: Reservation & { cards: string[] };
  private writing: Promise<unknown> = Promise.resolve();
  private renewal?: NodeJS.Timeout;

  /** The first of `ledgers` grants a lease, and each further one must confirm it. */
  constructor(
    private readonly cards: string[],
    private readonly ledgers: CardLedger[],
    private readonly fail: (error: unknown) => void,
  ) {
    this.others = ledgers.map(() => new Map());
    this.leaseMs = Math.min(...ledgers.map(({ leaseMs }) => leaseMs));
  }

  /** Takes the least loaded cards that have room. With `queueUp`, a refused request keeps smaller ones off `awaited`. */
  take(request: CardRequest, queueUp: boolean): Promise<CardAnswer> {
    return this.inTurn(async () => {
      const before = this.reservation;
      for (;;) {
        let answer: CardAnswer = { awaited: [] };
        await this.write(this.ledgers[0], (now) => {
          if (queueUp) this.reservation = before;
          answer = this.grant(request, queueUp, now);
          if (answer.lease) this.leases.add(answer.lease);
        });
        const { lease } = answer;
        for (const ledger of this.ledgers.slice(1)) {
          await this.write(ledger, () => {
            if (lease?.cards.some((card) => this.isOverbooked(card))) this.leases.delete(lease);
          });
        }
        if (!lease || this.leases.has(lease)) return answer;
      }
    });
  }

  release(lease: CardLease): Promise<void> {
    this.leases.delete(lease);
    return this.publish();
  }

  async stopWaiting(): Promise<void> {
    if (!this.reservation) return;
    this.reservation = undefined;
    await this.publish();
  }

  /** Brings this process's entries up to date, which renews them too. */
  publish(): Promise<void> {
    return this.inTurn(async () => {
      for (const ledger of this.ledgers) await this.write(ledger);
    });
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.writing.then(work).finally(() => {
      clearTimeout(this.renewal);
      if (this.leases.size === 0 && !this.reservation) return;
      this.renewal = setTimeout(() => this.publish().catch(this.fail), this.leaseMs / 4).unref();
    });
    this.writing = done.catch(() => {});
    return done;
  }

  private write(ledger: CardLedger, decide?: (now: number) => void): Promise<void> {
    const others = this.others[this.ledgers.indexOf(ledger)];
    return ledger.update(this.cards, (pages, now) => {
      for (const [index, card] of this.cards.entries()) {
        others.set(
          card,
          readPage(pages[index]).filter(({ owner, until }) => owner !== this.owner && until > now),
        );
      }
      decide?.(now);
      for (const [index, card] of this.cards.entries()) {
        if (
          pages[index].includes(this.owner) ||
          total([...(others.get(card) ?? []), ...this.own(card)], "share") <= 1 + ROUNDING
        )
          continue;
        for (const lease of this.leasesOf(card)) {
          this.leases.delete(lease);
          lease.loss.abort();
        }
      }
      return this.cards.map((card) => this.page(card, others.get(card) ?? [], now));
    });
  }

  private leasesOf(card: string): CardLease[] {
    return [...this.leases].filter(({ cards }) => cards.includes(card));
  }

  private own(card: string): Partial<LedgerEntry>[] {
    return this.leasesOf(card).map(({ share, memory }) => ({ share, ...memory.get(card) }));
  }

  /** A process that writes into several ledgers counts once. */
  private everyone(card: string): Partial<LedgerEntry>[] {
    const entries = this.others.toReversed().flatMap((byCard) => byCard.get(card) ?? []);
    return [...new Map(entries.map((entry) => [entry.owner, entry])).values(), ...this.own(card)];
  }

  private isOverbooked(card: string): boolean {
    return total(this.everyone(card), "share") > 1 + ROUNDING;
  }

  private grant({ cards, count, share, memory }: CardRequest, queueUp: boolean, now: number): CardAnswer {
    const size = count * share;
    const since = queueUp && this.reservation?.size === size ? this.reservation.since : now;
    const candidates = cards
      .map((card) => {
        const entries = this.everyone(card);
        const { free, beside, first } = memory?.get(card) ?? { free: Number.POSITIVE_INFINITY, beside: 0, first: 0 };
        const load = total(entries, "share");
        const room = free - total(entries, "expected");
        const isPromised = entries.some(
          ({ reservation }) => reservation && reservation.size > size && reservation.since <= since,
        );
        const fits = !isPromised && load + share <= 1 + ROUNDING && room >= (load > 0 ? beside : first);
        return { card, load, room, beside, fits, willFit: free + total(entries, "held") >= first };
      })
      .sort((a, b) => a.load - b.load || b.room - a.room || 0);
    const chosen = candidates.filter(({ fits }) => fits).slice(0, count);
    if (chosen.length === count) {
      if (queueUp) this.reservation = undefined;
      const memories = new Map(chosen.map(({ card, beside }) => [card, { held: 0, expected: beside }]));
      return {
        lease: { cards: [...memories.keys()], share, memory: memories, loss: new AbortController() },
        awaited: [],
      };
    }
    const soonest = candidates.filter(({ willFit }) => willFit).slice(0, count);
    const awaited = soonest.length === count ? soonest.map(({ card }) => card) : [];
    if (queueUp) this.reservation = awaited.length > 0 ? { cards: awaited, size, since } : undefined;
    return { awaited };
  }

  private page(card: string, others: LedgerEntry[], now: number): string {
    const [share, held, expected] = (["share", "held", "expected"] as const).map((key) => total(this.own(card), key));
    const reservation = this.reservation?.cards.includes(card)
      ? { size: this.reservation.size, since: this.reservation.since }
      : undefined;
    const own =
      share > 0 || reservation
        ? [{ owner: this.owner, until: now + this.leaseMs, share, held, expected, reservation }]
        : [];
    return others.length + own.length > 0 ? JSON.stringify([...others, ...own]) : "";
  }
}
