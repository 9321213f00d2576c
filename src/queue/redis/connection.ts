// A process's link to Redis. It fails fast at start-up and rides out any outage after that.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import { InputError, messageOf } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { connect, lockMs, watchForSilence } from "./client.js";
import { type Script, sourceOf } from "./lua.js";
import { ALIVE, NEWS } from "./names.js";
import { describeRedis } from "./url.js";

const DEFAULT_BUDGET = 2 * 2 ** 30;
const RETRY_MS = 500;
/** Replies of a Redis that is out of memory or disk, busy, starting, or failing over. */
const REFUSAL = /\b(OOM|MISCONF|BUSY|LOADING|READONLY|NOREPLICAS|MASTERDOWN)\b[^.]*/;
/** What a blocked read, or a batch of commands, gets when its server changes under it. */
const INTERRUPTED = /\b(UNBLOCKED|NOSCRIPT|EXECABORT)\b|aborted due to connection close/;

export interface ServerFacts {
  version: string;
  isReplica: boolean;
  /** Its `maxmemory`, or 0. */
  limit: number;
  /** The bytes that inputs, checkpoints and models may take together. */
  budget: number;
  /** Settings that put work at risk, each with its fix. */
  risks: string[];
}

export function infoField(info: string, name: string): string | undefined {
  return new RegExp(`^${name}:(.*?)\\r?$`, "m").exec(info)?.[1];
}

function readFacts(info: string, { password }: Redis["options"]): ServerFacts {
  const field = (name: string): string | undefined => infoField(info, name);
  const limit = Number(field("maxmemory") ?? 0);
  const risks: string[] = [];
  if (limit > 0 && field("maxmemory_policy") !== "noeviction") {
    risks.push("Redis may evict trials when it is full. Set maxmemory-policy to noeviction.");
  }
  if (field("aof_enabled") === "0") {
    risks.push("Redis will forget queued trials and waiting results if it restarts. Set appendonly to yes.");
  }
  if (password === "change-me") {
    risks.push("Redis's password is change-me, which anyone can guess. `sweep init` writes a random one to .env.");
  }
  return {
    version: field("redis_version") ?? "",
    isReplica: field("role") === "slave",
    limit,
    budget: Math.floor(limit / 2) || DEFAULT_BUDGET,
    risks,
  };
}

function explain(error: unknown): string {
  const cause = messageOf(error);
  return /NOPERM|can't (run|access|publish)/.test(cause)
    ? `${cause}. docs/fleet.md lists what its user must be allowed, and "sweep doctor" checks that.`
    : cause;
}

export class Connection {
  readonly id = randomUUID();
  readonly lockMs = lockMs();
  client!: Redis;
  server!: ServerFacts;
  /** After each, Redis may lack the last things that were written to it. */
  reconnections = 0;
  private subscriber!: Redis;
  private readonly watched = new Map<Redis, NodeJS.Timeout>();
  private readonly where: string;
  private complaint?: string;
  private foundReplicaAt = Number.NEGATIVE_INFINITY;
  private closed = false;

  private constructor(
    url: string,
    readonly notify: (message: string) => void,
  ) {
    this.where = `Redis at ${describeRedis(url)}`;
  }

  static async open(url: string, notify: (message: string) => void): Promise<Connection> {
    const connection = new Connection(url, notify);
    try {
      await connection.connect(url);
      return connection;
    } catch (error) {
      connection.close();
      throw error instanceof InputError ? error : new InputError(`${connection.where} refused: ${explain(error)}`);
    }
  }

  /** Whether a command sent now is likely to be carried out. */
  get isWorking(): boolean {
    return this.client.status === "ready" && this.complaint === undefined;
  }

  async onNews(listener: (message: string) => void): Promise<void> {
    this.subscriber.on("message", (_channel: string, message: string) => listener(message));
    await this.patiently(() => this.subscriber.subscribe(NEWS));
  }

  /** A further client, for a command that blocks. */
  another(): Redis {
    return this.watch(this.client.duplicate({ lazyConnect: false }).on("error", () => {}));
  }

  run<T>(name: Script, args: (string | number | Buffer)[]): Promise<T> {
    if (!(name in this.client)) this.client.defineCommand(name, { numberOfKeys: 0, lua: sourceOf(name) });
    const commands = this.client as unknown as Record<string, (args: unknown[]) => Promise<T>>;
    return this.patiently(() => commands[name](args));
  }

  chunk(key: string, field: string): Promise<Buffer | null> {
    return this.patiently(() => this.client.hgetBuffer(key, field));
  }

  /** Tries `work` again for as long as Redis refuses it for a reason that may pass. */
  async patiently<T>(work: () => Promise<T>): Promise<T> {
    for (let refused = false; ; await sleep(RETRY_MS)) {
      try {
        const result = await work();
        if (refused) this.sayItIsBack();
        return result;
      } catch (error) {
        const refusal = REFUSAL.exec(messageOf(error))?.[0];
        // ioredis's own error carries the command, which may hold the password.
        if (this.closed || !(refusal || INTERRUPTED.test(messageOf(error)))) {
          throw new InputError(`${this.where}: ${explain(error)}`);
        }
        if (refusal) this.complain(`refuses work (${refusal})`);
        refused ||= refusal !== undefined;
      }
    }
  }

  close(): void {
    this.closed = true;
    for (const [client, watch] of this.watched) {
      clearInterval(watch);
      client.disconnect();
    }
  }

  private async connect(url: string): Promise<void> {
    const foundReplica = (): void => {
      this.foundReplicaAt = performance.now();
    };
    this.client = this.watch(await connect(url, foundReplica));
    const info = await this.client.info();
    this.server = readFacts(info, this.client.options);
    if (infoField(info, "cluster_enabled") === "1") {
      throw new InputError(
        `${this.where} is a Redis Cluster, which sweep cannot use. Name a single server, or a master behind Sentinel.`,
      );
    }
    if (this.server.version.localeCompare("6.2", "en", { numeric: true }) < 0) {
      throw new InputError(`${this.where} is version ${this.server.version}. Use 6.2 or later.`);
    }
    this.subscriber = this.watch(await connect(url, foundReplica));
    await this.subscriber.subscribe(ALIVE + this.id);

    // A replica is left at each refusal, which is not worth a message each time.
    const isLeavingReplica = (): boolean => performance.now() - this.foundReplicaAt < 3 * RETRY_MS;
    this.client.on("close", () => isLeavingReplica() || this.complain("is away"));
    this.client.on("ready", () => {
      this.reconnections++;
      if (!isLeavingReplica()) this.sayItIsBack();
      // The others only read, so nothing would tell them that they are still with the old master.
      for (const other of this.watched.keys())
        if (other !== this.client && other.status === "ready") other.stream.destroy();
    });
  }

  private watch(client: Redis): Redis {
    this.watched.set(client, watchForSilence(client));
    return client;
  }

  private complain(complaint: string): void {
    if (!this.closed && this.complaint !== complaint)
      this.notify(warning(`${this.where} ${complaint}; waiting for it`));
    this.complaint = complaint;
  }

  private sayItIsBack(): void {
    if (this.complaint !== undefined) this.notify(`${this.where} is back`);
    this.complaint = undefined;
  }
}
