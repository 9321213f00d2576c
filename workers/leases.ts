// Leases whole cards and shares of one, by UUID, which unlike an index is the same in every container. All the processes
// on a machine write what they hold into one ledger, so a lease of several cards is granted all at once or not at all.
import { randomUUID } from "node:crypto";
import type { CardLedger } from "../src/queue/claim.js";
import { ROUNDING } from "../src/queue/resources.js";

/** `share` of each of `count` cards, out of `cards`. */
export interface CardRequest {
  cards: string[];
  count: number;
  share: number;
}

export interface CardLease {
  cards: string[];
  share: number;
  /** Aborted if this process was silent for so long that another has taken a card. */
  loss: AbortController;
}

/** What one process has of one card. */
interface Entry {
  owner: string;
  until: number;
  share: number;
  /** It waits for this many cards' worth. Smaller requests that came later leave the card alone, or it might never get it. */
  wish?: { size: number; since: number };
}

function readPage(page: string): Entry[] {
  try {
    return JSON.parse(page);
  } catch {
    // Empty, or cut short by a power failure.
    return [];
  }
}

export class CardLeases {
  private readonly owner = randomUUID();
  private readonly leases = new Set<CardLease>();
  private wish?: { cards: string[]; size: number; since: number };
  private writing: Promise<unknown> = Promise.resolve();
  private renewal?: NodeJS.Timeout;

  constructor(
    private readonly cards: string[],
    private readonly ledger: CardLedger,
    private readonly fail: (error: unknown) => void,
  ) {}

  get holdsNone(): boolean {
    return this.leases.size === 0;
  }

  /** Takes the least loaded cards that have room. With `queueUp`, a refused request keeps smaller ones off its cards. */
  take(request: CardRequest, queueUp: boolean): Promise<CardLease | undefined> {
    return this.write({ ...request, queueUp });
  }

  release(lease: CardLease): Promise<unknown> {
    this.leases.delete(lease);
    return this.write();
  }

  async stopWaiting(): Promise<void> {
    if (!this.wish) return;
    this.wish = undefined;
    await this.write();
  }

  private held(card: string): CardLease[] {
    return [...this.leases].filter(({ cards }) => cards.includes(card));
  }

  /** Brings this process's entries up to date, which renews them too. */
  private write(request?: CardRequest & { queueUp: boolean }): Promise<CardLease | undefined> {
    const written = this.writing.then(async () => {
      let lease: CardLease | undefined;
      const before = this.wish;
      await this.ledger.update(this.cards, (pages, now) => {
        // An earlier round of this call may have been overtaken.
        if (lease) this.leases.delete(lease);
        if (request?.queueUp) this.wish = before;
        const others = new Map(this.cards.map((card, index) => [card, this.othersOn(card, pages[index], now)]));
        lease = request && this.grant(request, others, now);
        if (lease) this.leases.add(lease);
        return this.cards.map((card) => this.page(card, others.get(card) ?? [], now));
      });
      clearTimeout(this.renewal);
      if (this.leases.size > 0 || this.wish) {
        this.renewal = setTimeout(() => this.write().catch(this.fail), this.ledger.leaseMs / 4).unref();
      }
      return lease;
    });
    this.writing = written.catch(() => {});
    return written;
  }

  private load(card: string, others: Entry[]): number {
    return [...others, ...this.held(card)].reduce((sum, { share }) => sum + share, 0);
  }

  private othersOn(card: string, page: string, now: number): Entry[] {
    const others = readPage(page).filter(({ owner, until }) => owner !== this.owner && until > now);
    if (!page.includes(this.owner) && this.load(card, others) > 1 + ROUNDING) {
      for (const lease of this.held(card)) {
        this.leases.delete(lease);
        lease.loss.abort();
      }
    }
    return others;
  }

  private grant(
    request: CardRequest & { queueUp: boolean },
    others: Map<string, Entry[]>,
    now: number,
  ): CardLease | undefined {
    const { count, share, queueUp } = request;
    const size = count * share;
    const since = queueUp && this.wish?.size === size ? this.wish.since : now;
    const cards = request.cards
      .map((card) => ({ card, entries: others.get(card) ?? [] }))
      .filter(({ entries }) => !entries.some(({ wish }) => wish && wish.size > size && wish.since <= since))
      .map(({ card, entries }) => ({ card, load: this.load(card, entries) }))
      .filter(({ load }) => load + share <= 1 + ROUNDING)
      .sort((a, b) => a.load - b.load)
      .slice(0, count)
      .map(({ card }) => card);
    const granted = cards.length === count;
    if (queueUp) this.wish = granted ? undefined : { cards: request.cards, size, since };
    return granted ? { cards, share, loss: new AbortController() } : undefined;
  }

  private page(card: string, others: Entry[], now: number): string {
    const share = this.load(card, []);
    const wish = this.wish?.cards.includes(card) ? { size: this.wish.size, since: this.wish.since } : undefined;
    const own = share > 0 || wish ? [{ owner: this.owner, until: now + this.ledger.leaseMs, share, wish }] : [];
    return others.length + own.length > 0 ? JSON.stringify([...others, ...own]) : "";
  }
}
