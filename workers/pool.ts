// A worker's slots. One loop fills them with what the scheduler chooses, so an idle slot costs nothing.
import { hostname } from "node:os";
import type { Claim, Consumer, Interruption, Offer, Slot, TrialSource } from "../src/queue/claim.js";
import type { Profile } from "../src/queue/profile.js";
import { atMost, Waker, whileWaiting } from "../src/support/waiting.js";
import type { DeviceChoice } from "../src/task/task.js";
import { hostLedger } from "./cards/host-ledger.js";
import { CardLeases } from "./cards/leases.js";
import { inheritedEnvironment, usableCores, usableMemory } from "./environment.js";
import type { Gpu } from "./gpus.js";
import { Health } from "./health.js";
import { Meter, type MeteredTrial } from "./meter.js";
import { cardCount, type Device, deviceId, devicesOf, nextDevices, trustedDevices } from "./placement.js";
import { type Ending, endClaim, failTrial, type RetryPolicy, runWithRetries } from "./retries.js";
import { type Allocation, Scheduler } from "./scheduler.js";
import { TrialRun } from "./trial/attempts.js";
import { graceSeconds } from "./trial/child.js";
import { Supervisor } from "./trial/supervisor.js";
import { TrialUsage } from "./usage.js";

/** New trials wake the loop. This is for what does not: a card that another process has freed, or the end of a rest. */
const LOOK_AGAIN_MS = 500;
/** Enough to hide a distant Redis, and few enough that starting their processes holds up nothing else. */
const TAKES_AT_ONCE = 8;
const PATIENCE_ASKED_EVERY_MS = 250;

export interface PoolOptions {
  /** By default, as many as the cards hold, or 1. */
  slots?: number;
  device: DeviceChoice;
  gpus: Gpu[];
  /** By default, each task's own number. */
  trialsPerGpu?: number;
  /** By default, the machine's cores divided among its slots. */
  threads?: number;
  cpus?: number;
  memory?: number;
  tags?: string[];
  /** Their self-checks start with the pool. Any other task's starts when its first trial is on offer. */
  tasks?: string[];
  /** Kept from trials. */
  redis?: string;
  notify(message: string): void;
  /** Tells of each trial as it ends. */
  narrate?(message: string): void;
}

export class WorkerPool implements Consumer {
  readonly slots: Slot[] = [];
  private readonly facts: Omit<Profile, "troubles"> & { cpus: number };
  private readonly waker = new Waker();
  private readonly environment: NodeJS.ProcessEnv;
  private readonly supervisor: Supervisor;
  private readonly health: Health;
  private readonly cards: CardLeases;
  private readonly meter: Meter;
  private readonly scheduler: Scheduler;
  private readonly free: Slot[] = [];
  private readonly busy = new Set<Promise<void>>();
  private filling?: Promise<void>;
  private takes = 0;
  /** The trials that may still have a process. */
  private readonly attempting = new Set<Claim>();
  private lastBusy = performance.now();
  isLeaving = false;
  private onFailure?: (error: unknown) => void;

  constructor(
    private readonly source: TrialSource,
    private readonly options: PoolOptions,
  ) {
    const { gpus, notify } = options;
    const [name, cards] = [`${hostname()}-${process.pid}`, gpus.map(({ uuid }) => uuid)];
    this.facts = {
      name,
      host: hostname(),
      cards,
      cpus: options.cpus ?? usableCores(),
      memoryBytes: options.memory ?? usableMemory(),
      tags: options.tags ?? [],
      job: process.env.SLURM_JOB_ID,
      counts: { completed: 0, failed: 0, retried: 0 },
    };
    this.environment = inheritedEnvironment(options.redis);
    this.supervisor = new Supervisor(source.facts.scratch);
    this.health = new Health(name, cards, notify, () => {
      this.waker.wake();
      source.changed();
    });
    this.cards = new CardLeases(cards, [hostLedger, source.facts.ledger ?? []].flat(), this.fail);
    const measured = (): void => {
      this.cards.publish().catch(this.fail);
      this.addSlots();
      this.waker.wake();
    };
    this.meter = new Meter({ gpus, cores: this.facts.cpus, measured, notify });
    const trialsPerGpu = options.trialsPerGpu ?? (options.gpus.some(({ exclusive }) => exclusive) ? 1 : undefined);
    this.scheduler = new Scheduler(this.health, this.cards, this.meter, {
      ...options,
      alone: source.facts.alone,
      trialsPerGpu,
      profile: () => this.profile(),
    });
    this.addSlots();
  }

  /** How long it has been since a trial ran. */
  get idleMs(): number {
    if (this.health.isChecking) this.lastBusy = performance.now();
    return this.slots.some(({ claim }) => claim) ? 0 : performance.now() - this.lastBusy;
  }

  profile(): Profile {
    return { ...this.facts, troubles: this.health.troubles() };
  }

  /** `onFailure` gets why the worker cannot go on, as with a folder that it may not write. Its trial is given back. */
  async start(onFailure: (error: unknown) => void): Promise<void> {
    this.onFailure = onFailure;
    await this.source.join(this).catch(this.fail);
    if (this.isLeaving) return;
    this.supervisor.start();
    this.lastBusy = performance.now();
    for (const task of this.options.tasks ?? []) this.health.selfCheck(task);
    this.filling = this.fill(this.source).catch(this.fail);
  }

  work(): void {
    this.waker.wake();
  }

  recovered(trial: string): void {
    this.health.completedElsewhere(trial);
  }

  /** Starts no further trial. Gives those that are still running. */
  windDown(): Claim[] {
    this.isLeaving = true;
    this.source.windDown();
    this.waker.wake();
    return this.slots.flatMap(({ claim }) => (claim && !claim.control.signal.aborted ? [claim] : []));
  }

  /** Ends the running trials, and gives them back once they have had their time to save. */
  async close(): Promise<void> {
    this.onFailure = undefined;
    for (const claim of this.windDown()) claim.control.abort("leaving" satisfies Interruption);
    const savedBy = performance.now() + 1000 * graceSeconds();
    let left = false;
    const leaving = (async () => {
      await this.filling;
      await Promise.all(this.busy);
      left = true;
    })();
    const wait = async (): Promise<void> => {
      do await atMost(PATIENCE_ASKED_EVERY_MS, leaving);
      while (!left && ((this.attempting.size > 0 && performance.now() < savedBy) || this.source.isPatient()));
    };
    await whileWaiting(wait(), () => this.options.notify("waiting for the running trials to save their checkpoints"));
    // In this order, since the queue may come back while the trials' folders are being removed.
    await this.source.close();
    await this.supervisor.close();
  }

  readonly fail = (error: unknown): void => {
    this.windDown();
    this.onFailure?.(this.source.explain(error));
  };

  /** Without a stated number, slots are added when trials turn up that share a card among more of them. */
  private addSlots(): void {
    const { slots, gpus, trialsPerGpu = 1 } = this.options;
    const count =
      slots ?? Math.max(1, gpus.length * Math.max(trialsPerGpu, this.scheduler.mostPerCard, this.meter.mostAtOnce));
    while (this.slots.length < count) {
      const name = count === 1 ? this.facts.name : `${this.facts.name}/${this.slots.length + 1}`;
      const slot = { name, device: this.describeDevice([]) };
      this.slots.push(slot);
      this.free.push(slot);
    }
  }

  private describeDevice(gpus: Gpu[]): string {
    if (gpus.length > 0) return `gpu ${gpus.map(({ uuid }) => uuid).join()} ${gpus[0].name}`.trim();
    return this.options.gpus.length > 0 ? "gpu (none leased)" : "cpu";
  }

  private async fill(source: TrialSource): Promise<void> {
    while (!this.isLeaving) {
      const seen = this.waker.count;
      if (this.free.length === 0) await this.cards.stopWaiting();
      // The cards come first, so that a slot never sits on a trial that a worker with a free card could run.
      const mayTake = this.free.length > 0 && this.takes < TAKES_AT_ONCE;
      const allocation = mayTake && (await this.scheduler.next(source, this.slots.length));
      if (allocation) {
        this.addSlots();
        const serving: Promise<void> = this.serve(this.free.shift() as Slot, allocation, source)
          .catch(this.fail)
          .finally(() => this.busy.delete(serving));
        this.busy.add(serving);
      } else await this.waker.wait(LOOK_AGAIN_MS, seen);
    }
    await this.cards.stopWaiting();
  }

  private async serve(slot: Slot, allocation: Allocation, source: TrialSource): Promise<void> {
    const { offer, lease } = allocation;
    const gpus = this.options.gpus.filter(({ uuid }) => lease?.cards.includes(uuid));
    try {
      this.takes++;
      slot.claim = await (this.isLeaving ? Promise.resolve(undefined) : source.take(offer, slot.name)).finally(() => {
        this.takes--;
        if (this.free.length > 0) this.waker.wake();
      });
      const { claim } = slot;
      if (!claim) return;
      const interrupt = (): void => claim.control.abort("leaving" satisfies Interruption);
      if (this.isLeaving || lease?.loss.signal.aborted) interrupt();
      lease?.loss.signal.addEventListener("abort", interrupt);
      slot.device = this.describeDevice(gpus);
      await this.run(claim, slot.name, allocation, gpus, source);
      this.lastBusy = performance.now();
    } finally {
      slot.claim = undefined;
      slot.device = this.describeDevice([]);
      const released = this.scheduler.release(allocation);
      this.free.push(slot);
      this.waker.wake();
      await released;
    }
  }

  private async run(
    claim: Claim,
    worker: string,
    allocation: Allocation,
    gpus: Gpu[],
    source: TrialSource,
  ): Promise<void> {
    const { notify, narrate } = this.options;
    const { atHome, scratch } = source.facts;
    const { environment, supervisor } = this;
    const { offer, hopeless } = allocation;
    const { cpus, gpus: asked } = offer.resources ?? {};
    const shared = Math.max(1, Math.floor(this.facts.cpus / source.slotsOnMachine()));
    const threads = cpus ? Math.ceil(cpus) : (this.options.threads ?? shared);
    const device = gpus.length > 0 ? "gpu" : asked === 0 ? "cpu" : this.options.device;
    const usage = new TrialUsage(worker, (attempt) => claim.used(attempt));
    const metered = this.meter.add(usage, offer, allocation.lease, allocation.isPacked === true);
    const trial = new TrialRun(claim, {
      worker,
      device,
      gpus,
      threads,
      atHome,
      scratch,
      environment,
      supervisor,
      usage,
      notify,
    });
    const cards = allocation.lease?.cards ?? [undefined];
    const name = `trial ${claim.job.id.slice(0, 12)}`;
    narrate?.(`${name} started`);

    this.attempting.add(claim);
    const work = hopeless
      ? failTrial(claim, trial, claim.progress.reason ?? "its last attempt failed")
      : runWithRetries(claim, trial, this.policy(claim, metered, offer, cards, source));
    const ending = await endClaim(
      claim,
      trial,
      work.finally(() => this.attempting.delete(claim)),
    ).finally(() => this.meter.remove(metered));
    narrate?.(`${name} ${describeEnding(ending)}`);

    const state = typeof ending === "object" && "state" in ending ? ending.state : undefined;
    if (state === "completed" || state === "failed") this.facts.counts[state]++;
    // A trial that was pruned or paused ran well enough to be judged.
    if (state === "completed" || ending === "stopped" || ending === "paused")
      for (const card of cards) this.health.succeeded(offer, card);
    if (state === "completed") this.health.completedElsewhere(claim.job.id);
    if (state === "completed" || metered.footprint.isUnderWay)
      metered.packing.remember(metered.footprint, usage.lastSeconds);
  }

  private policy(
    { job }: Claim,
    metered: MeteredTrial,
    offer: Offer,
    cards: (string | undefined)[],
    source: TrialSource,
  ): RetryPolicy {
    const isHere = ({ worker, card }: Device): boolean => worker === this.facts.name && cards.includes(card);
    const decide: RetryPolicy["decide"] = async (history, kind) => {
      for (const card of cards) this.health.failed(offer, card, job.id, history.reason ?? "");
      const sites = [...(await source.peers(offer)), this.profile()].flatMap((profile) => devicesOf(profile, offer));
      const isTrusted = trustedDevices(sites).some(isHere);
      if (kind === "worker" || !isTrusted) for (const card of cards) this.health.slowDown(offer, card);
      const next = nextDevices({ ...history, retries: job.retries, waitedMs: 0 }, sites, cardCount(offer));
      if (next) this.facts.counts.retried++;
      return next && (next.filter(isHere).length === cards.length ? "here" : "elsewhere");
    };
    const sites = cards.map((card) => deviceId(this.facts.name, card));
    const shortage: RetryPolicy["shortage"] = (reason) => this.meter.shortage(metered, reason);
    return { sites, host: this.facts.host, atHome: source.facts.atHome, shortage, decide };
  }
}

const INTERRUPTIONS: Record<Interruption, string> = {
  stopped: "stopped",
  paused: "paused",
  lost: "is no longer this worker's",
  leaving: "given back",
};

function describeEnding(ending: Ending): string {
  if (typeof ending === "string") return INTERRUPTIONS[ending];
  if ("handedOver" in ending) return `waits to be tried elsewhere: ${ending.handedOver}`;
  return `${ending.state}${ending.error ? `: ${ending.error}` : ""}`;
}
