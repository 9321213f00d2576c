// A pool of slots fed from Redis: all of `sweep worker`, and the workers that `sweep run --redis` keeps in its process.
import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { cachePath } from "../../support/machine/cache.js";
import { atMost, Bell } from "../../support/waiting.js";
import type { Claim, Offer, OpenPool, Pool, SourceListener, TrialSource } from "../claim.js";
import { explainDiskError } from "../folder.js";
import { capacityOf, type Profile } from "../profile.js";
import { LAST_CHECKPOINT_MS, RedisClaim } from "./claim.js";
import type { Connection } from "./connection.js";
import { MACHINE } from "./names.js";
import { type Heartbeat, heartbeats, machineId, redisLedger, serves } from "./presence.js";
import { JobSource } from "./source.js";

const HEARTBEAT_MS = 1000;
/** News and changes of health bring the next beat forward, but not by more than this allows. */
const SOONEST_BEAT_MS = 50;
const PEERS_KEPT_MS = 250;
const FAREWELL_MS = 500;

export interface RedisWorkerOptions {
  openPool: OpenPool;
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
  notify(message: string): void;
  fail(error: unknown): void;
}

export class RedisWorker implements TrialSource {
  private readonly machine = MACHINE + machineId();
  private readonly scratch: string;
  private readonly source: JobSource;
  private readonly pool: Pool;
  private readonly bell = new Bell();
  private readonly refused = new Set<string>();
  private neighbours = 1;
  private others?: { at: number; all: Promise<Heartbeat[]> };
  private listener?: SourceListener;
  private state: "working" | "leaving" | "closing" | "closed" = "working";
  private upkeep?: Promise<void>;

  constructor(
    private readonly redis: Connection,
    private readonly options: RedisWorkerOptions,
  ) {
    const { atHome } = options;
    const scratch = cachePath("scratch", redis.id);
    this.scratch = scratch;
    const changed = (): void => this.bell.ring();
    this.pool = options.openPool({
      ledger: redisLedger(redis),
      scratch,
      alone: false,
      atHome,
      changed,
      fail: this.fail,
    });
    this.source = new JobSource(redis, { ...options, scratch, capacity: capacityOf(this.pool.profile()) });
  }

  async start(): Promise<void> {
    try {
      mkdirSync(this.scratch, { recursive: true });
    } catch (error) {
      throw explainDiskError(error, this.scratch);
    }
    await this.redis.onNews((message) => this.hear(message));
    await this.beat();
    if (this.state !== "working") return;
    this.pool.start(this);
    this.upkeep = this.keepUp().catch(this.fail);
  }

  windDown(): Claim[] {
    if (this.state === "working") this.state = "leaving";
    return this.pool.windDown();
  }

  /** Gives running trials back. While Redis is away it does not wait for that, and their locks are left to run out. */
  async close(): Promise<void> {
    const { redis, source } = this;
    this.state = "closing";
    this.bell.ring();
    let deadline: number | undefined;
    await this.pool.leave(() => {
      deadline ??= performance.now() + LAST_CHECKPOINT_MS + HEARTBEAT_MS;
      return redis.isWorking && performance.now() < deadline;
    });
    this.state = "closed";
    this.bell.ring();
    const farewell = async (): Promise<unknown> => {
      await this.upkeep;
      return Promise.all([source.forgetQueues(), redis.run("worker/goodbye", ["", redis.id, this.machine])]);
    };
    await atMost(redis.isWorking ? 8 * FAREWELL_MS : FAREWELL_MS, farewell());
    // In this order, since Redis may come back while the trials' folders are being removed.
    source.close();
    await this.pool.close();
    await rm(this.scratch, { recursive: true, force: true }).catch(() => {});
  }

  heartbeat(): Heartbeat {
    const { tasks, database } = this.options;
    const slots = this.pool.slots.map(({ name, device, claim }) => {
      return { name, device, running: claim instanceof RedisClaim ? claim.identity : undefined };
    });
    return { ...this.pool.profile(), id: this.redis.id, tasks, database, leaving: this.state !== "working", slots };
  }

  offers(): Offer[] {
    return this.source.offers();
  }

  take(offer: Offer, worker: string): Promise<Claim | undefined> {
    return this.source.take(offer, worker);
  }

  listen(listener: SourceListener): void {
    this.listener = listener;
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

  private readonly fail = (error: unknown): void => {
    if (this.state === "working" || this.state === "leaving") this.options.fail(explainDiskError(error, this.scratch));
  };

  private hear(message: string): void {
    const [kind, subject, count] = message.split(" ");
    if (kind === "stop") this.source.revoke(subject);
    else if (kind === "recovered") this.listener?.recovered(subject);
    else if (kind === "queues") this.bell.ring();
    else if (this.source.hearOfWork(subject, Number(count))) this.listener?.work();
  }

  private async beat(): Promise<void> {
    const { redis, machine, pool } = this;
    const own = [redis.id, JSON.stringify(this.heartbeat()), machine, pool.slots.length];
    const slots = await redis.run<string[]>("worker/beat", ["", ...own, redis.lockMs + 2 * HEARTBEAT_MS]);
    this.options.heard?.();
    this.neighbours = Math.max(
      pool.slots.length,
      slots.reduce((sum, count) => sum + Number(count), 0),
    );
  }

  private async keepUp(): Promise<void> {
    const isClosed = (): boolean => this.state === "closed";
    while (!isClosed()) {
      const seen = this.bell.rings;
      const [others] = await Promise.all([this.source.refresh(), this.beat()]);
      for (const task of others) this.explainRefusal(task);
      this.listener?.work();
      if (isClosed()) return;
      await sleep(SOONEST_BEAT_MS);
      await this.bell.wait(HEARTBEAT_MS - SOONEST_BEAT_MS, seen);
    }
  }

  private explainRefusal(task: string): void {
    if (this.refused.has(task)) return;
    this.refused.add(task);
    const [kind] = task.split("@");
    const isUsersCode = ["command", "module"].includes(kind);
    this.options.notify(
      isUsersCode && !this.options.tasks.some((own) => own.startsWith(`${kind}@`))
        ? `${kind} trials are waiting, which this worker takes only when started with --allow-commands`
        : `trials of ${task} are waiting, which this worker cannot run. Install the same version of sweep on both sides.`,
    );
  }
}
