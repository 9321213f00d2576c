// A worker's end of the BullMQ queue: its heartbeat, and the news of work.

import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { explainDiskError } from "../../support/files/disk.js";
import { cachePath } from "../../support/machine/cache.js";
import { once } from "../../support/messages.js";
import { atMost, Waker } from "../../support/waiting.js";
import type { Claim, Consumer, Offer, SourceFacts, TrialSource } from "../claim.js";
import { capacityOf, type Profile } from "../profile.js";
import { LAST_CHECKPOINT_MS, RedisClaim } from "./claim.js";
import type { Connection } from "./connection.js";
import { JobSource } from "./jobs.js";
import { MACHINE } from "./names.js";
import { type Heartbeat, heartbeats, machineId, redisLedger, serves } from "./presence.js";

const HEARTBEAT_MS = 1000;
/** News and changes of health bring the next beat forward, but not by more than this allows. */
const SOONEST_BEAT_MS = 50;
const PEERS_KEPT_MS = 250;
const FAREWELL_MS = 500;

export interface RedisSourceOptions {
  /** As `KIND@VERSION`. */
  tasks: string[];
  /** The one database whose trials it takes. */
  database?: string;
  /** The `resourcesKey` of the only trials that it takes. A Slurm job is sized for those. */
  onlyResources?: string;
  /** Whether it runs in the coordinator's process. */
  atHome: boolean;
  /** Called whenever Redis has taken a heartbeat. */
  heard?(): void;
}

export class RedisSource implements TrialSource {
  private readonly machine = MACHINE + machineId();
  readonly facts: SourceFacts;
  private readonly jobs: JobSource;
  private readonly waker = new Waker();
  private readonly tellOnce = once((message) => this.redis.notify(message));
  private neighbours = 1;
  private others?: { at: number; all: Promise<Heartbeat[]> };
  private worker?: Consumer;
  private patientUntil?: number;
  private state: "working" | "leaving" | "closed" = "working";
  private upkeep?: Promise<void>;

  constructor(
    private readonly redis: Connection,
    private readonly options: RedisSourceOptions,
  ) {
    this.facts = {
      ledger: redisLedger(redis),
      scratch: cachePath("scratch", redis.id),
      alone: false,
      atHome: options.atHome,
    };
    this.jobs = new JobSource(redis, { ...options, ...this.facts });
  }

  async join(worker: Consumer): Promise<void> {
    this.worker = worker;
    mkdirSync(this.facts.scratch, { recursive: true });
    await this.redis.onNews((message) => this.hear(message));
    await this.beat(worker);
    if (this.state === "working") this.upkeep = this.keepUp(worker).catch(worker.fail);
  }

  changed(): void {
    this.waker.wake();
  }

  windDown(): void {
    if (this.state === "working") this.state = "leaving";
    this.changed();
  }

  /** While Redis is away, the trials' locks are left to run out. */
  isPatient(): boolean {
    this.patientUntil ??= performance.now() + LAST_CHECKPOINT_MS + HEARTBEAT_MS;
    return this.redis.isWorking && performance.now() < this.patientUntil;
  }

  explain(error: unknown): unknown {
    return explainDiskError(error, this.facts.scratch);
  }

  async close(): Promise<void> {
    const { redis, jobs } = this;
    this.state = "closed";
    this.waker.wake();
    const farewell = async (): Promise<unknown> => {
      await this.upkeep;
      return Promise.all([jobs.forgetQueues(), redis.run("worker/goodbye", ["", redis.id, this.machine])]);
    };
    await atMost(redis.isWorking ? 8 * FAREWELL_MS : FAREWELL_MS, farewell());
    jobs.close();
    await rm(this.facts.scratch, { recursive: true, force: true }).catch(() => {});
  }

  /** Undefined until the worker has joined. */
  heartbeat(): Heartbeat | undefined {
    const {
      worker,
      options: { tasks, database },
    } = this;
    if (!worker) return undefined;
    const slots = worker.slots.map(({ name, device, claim }) => {
      return { name, device, running: claim instanceof RedisClaim ? claim.identity : undefined };
    });
    return { ...worker.profile(), id: this.redis.id, tasks, database, leaving: this.state !== "working", slots };
  }

  offers(): Offer[] {
    return this.jobs.offers();
  }

  take(offer: Offer, worker: string): Promise<Claim | undefined> {
    return this.jobs.take(offer, worker);
  }

  async peers({ database, task }: Offer): Promise<Profile[]> {
    if (!this.others || performance.now() - this.others.at > PEERS_KEPT_MS) {
      this.others = { at: performance.now(), all: heartbeats(this.redis, { withMissing: true }) };
    }
    return (await this.others.all).filter(
      (peer) => peer.id !== this.redis.id && !peer.leaving && serves(peer, database) && peer.tasks.includes(task),
    );
  }

  slotsOnMachine(): number {
    return this.neighbours;
  }

  private hear(message: string): void {
    const [kind, subject, count] = message.split(" ");
    if (kind === "stopped" || kind === "paused") this.jobs.revoke(subject, kind);
    else if (kind === "recovered") this.worker?.recovered(subject);
    else if (kind === "queues") this.waker.wake();
    else if (this.jobs.hearOfWork(subject, Number(count))) this.worker?.work();
  }

  private async beat({ slots: own }: Consumer): Promise<void> {
    const { redis, machine } = this;
    const beat = [redis.id, JSON.stringify(this.heartbeat()), machine, own.length];
    const slots = await redis.run<string[]>("worker/beat", ["", ...beat, redis.lockMs + 2 * HEARTBEAT_MS]);
    this.options.heard?.();
    this.neighbours = Math.max(
      own.length,
      slots.reduce((sum, count) => sum + Number(count), 0),
    );
  }

  private async keepUp(worker: Consumer): Promise<void> {
    const isClosed = (): boolean => this.state === "closed";
    while (!isClosed()) {
      const seen = this.waker.count;
      const [others] = await Promise.all([this.jobs.refresh(capacityOf(worker.profile())), this.beat(worker)]);
      for (const task of others) this.explainRefusal(task);
      this.worker?.work();
      if (isClosed()) return;
      await sleep(SOONEST_BEAT_MS);
      await this.waker.wait(HEARTBEAT_MS - SOONEST_BEAT_MS, seen);
    }
  }

  private explainRefusal(task: string): void {
    const [kind] = task.split("@");
    const isUsersCode = ["command", "module"].includes(kind);
    this.tellOnce(
      isUsersCode && !this.options.tasks.some((own) => own.startsWith(`${kind}@`))
        ? `${kind} trials are waiting, which this worker takes only when started with --allow-commands`
        : `trials of ${task} are waiting, which this worker cannot run. Install the same version of sweep on both sides.`,
    );
  }
}
