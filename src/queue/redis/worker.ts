// A pool of slots fed from Redis: all of `sweep worker`, and the workers that `sweep run --redis` keeps in its process.
import { mkdirSync } from "node:fs";
import { hostname } from "node:os";
import { InputError } from "../../support/errors.js";
import { cachePath } from "../../support/machine/cache.js";
import { atMost, Bell } from "../../support/waiting.js";
import type { Claim, OpenPool, Pool, TrialSource } from "../claim.js";
import { explainDiskError } from "../folder.js";
import { RedisClaim } from "./claim.js";
import type { Connection } from "./connection.js";
import { WORKERS } from "./names.js";
import { type Heartbeat, heartbeats, machineId, redisLeases } from "./presence.js";
import { JobSource } from "./source.js";

const HEARTBEAT_MS = 1000;
const LEAVE_MS = 4000;

export interface RedisWorkerOptions {
  openPool: OpenPool;
  /** As `KIND@VERSION`. */
  tasks: string[];
  /** Set for a coordinator's own workers. */
  database?: string;
  notify(message: string): void;
  fail(error: unknown): void;
}

/** How long a silent worker keeps its trials and cards. */
function lockMs(): number {
  const seconds = Number(process.env.SWEEP_LOCK_SECONDS || 15);
  if (!(seconds >= 0.5 && seconds <= 86_400)) throw new InputError("SWEEP_LOCK_SECONDS must be from 0.5 to 86400.");
  return Math.round(seconds * 1000);
}

export class RedisWorker implements TrialSource {
  private readonly lockMs = lockMs();
  private readonly machine = machineId();
  private readonly scratch: string;
  private readonly source: JobSource;
  private readonly pool: Pool;
  private readonly bell = new Bell();
  private readonly refused = new Set<string>();
  private neighbours = 1;
  private wake: () => void = () => {};
  private closing = false;
  private upkeep?: Promise<void>;

  constructor(
    private readonly redis: Connection,
    private readonly options: RedisWorkerOptions,
  ) {
    const scratch = cachePath("scratch", redis.id);
    this.scratch = scratch;
    this.source = new JobSource(redis, { ...options, lockMs: this.lockMs, scratch });
    const takeLease = redisLeases(redis, this.lockMs);
    const atHome = options.database !== undefined;
    this.pool = options.openPool({ takeLease, scratch, atHome, fail: this.fail });
  }

  async start(): Promise<void> {
    try {
      mkdirSync(this.scratch, { recursive: true });
    } catch (error) {
      throw explainDiskError(error, this.scratch);
    }
    await this.redis.onNews((message) => {
      if (message === "work") this.wake();
      else if (message === "queues") this.bell.ring();
      else this.source.revoke(message.replace("stop ", ""));
    });
    await this.beat();
    if (this.closing) return;
    this.pool.start(this);
    this.upkeep = this.keepUp().catch(this.fail);
  }

  windDown(): Claim[] {
    return this.pool.windDown();
  }

  /** Gives running trials back. Returns within seconds even if Redis is away, when their locks are left to run out. */
  async close(): Promise<void> {
    this.closing = true;
    this.bell.ring();
    const leaving = Promise.all([this.pool.leave(), this.upkeep]);
    await atMost(this.redis.client.status === "ready" ? LEAVE_MS : LEAVE_MS / 8, leaving);
    await atMost(LEAVE_MS / 8, Promise.all([this.source.close(), this.redis.client.hdel(WORKERS, this.redis.id)]));
    await this.pool.close();
  }

  heartbeat(): Heartbeat {
    const { tasks, database } = this.options;
    const slots = this.pool.slots.map(({ name, device, claim }) => {
      return { name, device, running: claim instanceof RedisClaim ? claim.identity : undefined };
    });
    return { host: hostname(), machine: this.machine, tasks, database, slots };
  }

  mayHaveWork(): boolean {
    return this.source.hasQueues;
  }

  take(worker: string): Promise<Claim | undefined> {
    return this.source.take(worker);
  }

  onWork(wake: () => void): void {
    this.wake = wake;
  }

  slotsOnMachine(): number {
    return this.neighbours;
  }

  private readonly fail = (error: unknown): void => {
    if (!this.closing) this.options.fail(explainDiskError(error, this.scratch));
  };

  private async beat(): Promise<void> {
    const all = await heartbeats(this.redis, { heartbeat: this.heartbeat(), ms: this.lockMs + 2 * HEARTBEAT_MS });
    this.neighbours = all.filter(({ machine }) => machine === this.machine).flatMap(({ slots }) => slots).length;
  }

  private async keepUp(): Promise<void> {
    while (!this.closing) {
      const seen = this.bell.rings;
      const [others] = await Promise.all([this.source.refresh(), this.beat()]);
      for (const task of others) this.explainRefusal(task);
      this.wake();
      await this.bell.wait(HEARTBEAT_MS, seen);
    }
  }

  private explainRefusal(task: string): void {
    if (this.refused.has(task)) return;
    this.refused.add(task);
    const kind = `${task.split("@")[0]}@`;
    const forbidden = kind === "command@" && !this.options.tasks.some((own) => own.startsWith(kind));
    this.options.notify(
      forbidden
        ? "command trials are waiting, which this worker takes only when started with --allow-commands"
        : `trials of ${task} are waiting, which this worker cannot run. Install the same version of sweep on both sides.`,
    );
  }
}
