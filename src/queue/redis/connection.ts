// A process's link to Redis. It fails fast at start-up and rides out any outage after that.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { InputError, messageOf } from "../../support/errors.js";
import { type Script, sourceOf } from "./lua.js";
import { ALIVE, NEWS } from "./names.js";
import { describeRedis } from "./url.js";

const CONNECT_MS = 5000;
const DEFAULT_BUDGET = 2 * 2 ** 30;
/** Replies of a Redis that is out of memory or disk, busy, starting, or failing over. */
const PASSING_TROUBLE = /\b(OOM|MISCONF|BUSY|LOADING|READONLY|NOREPLICAS|MASTERDOWN)\b[^.]*/;

export interface ServerFacts {
  version: string;
  /** Its `maxmemory`, or 0. */
  limit: number;
  /** The bytes that inputs, checkpoints and models may take together. */
  budget: number;
  /** Settings that put work at risk, each with its mend. */
  risks: string[];
}

function mendFor(cause: string): string {
  if (/WRONGPASS|NOAUTH|AUTH/.test(cause)) return "Put the right password in the URL: redis://:PASSWORD@HOST:PORT.";
  if (/certificate/i.test(cause)) return "For a private authority, name its certificate in NODE_EXTRA_CA_CERTS.";
  return "Check the URL (rediss:// is for TLS), or start Redis: docker compose up -d redis.";
}

async function connect(url: string): Promise<Redis> {
  let connected = false;
  const client = new Redis(url, {
    lazyConnect: true,
    connectTimeout: CONNECT_MS,
    disconnectTimeout: 200,
    // Notices a link that has gone silent, as after a laptop's sleep.
    socketTimeout: 60_000,
    maxRetriesPerRequest: null,
    retryStrategy: (tries) => (connected ? Math.min(100 * tries, 1000) : null),
  });
  // Every BullMQ queue listens on the shared client. BullMQ adds to this limit, so 0 would not lift it.
  client.setMaxListeners(10_000);
  let timer: NodeJS.Timeout | undefined;
  try {
    await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${CONNECT_MS / 1000} s`)), CONNECT_MS);
      client.on("error", reject).connect().then(resolve, reject);
    });
  } catch (error) {
    client.disconnect();
    const cause = (messageOf(error) || String((error as NodeJS.ErrnoException).code)).replace(/\.$/, "");
    throw new InputError(`cannot reach Redis at ${describeRedis(url)}: ${cause}. ${mendFor(cause)}`);
  } finally {
    clearTimeout(timer);
  }
  connected = true;
  return client;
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
  return { version: field("redis_version") ?? "", limit, budget: Math.floor(limit / 2) || DEFAULT_BUDGET, risks };
}

export class Connection {
  readonly id = randomUUID();
  closed = false;
  private readonly clients: Redis[];
  private complaint?: string;

  private constructor(
    private readonly url: string,
    readonly client: Redis,
    private readonly subscriber: Redis,
    readonly server: ServerFacts,
    readonly notify: (message: string) => void,
  ) {
    this.clients = [client, subscriber];
    const where = `Redis at ${describeRedis(url)}`;
    client.on("close", () => this.complain(`${where} is away; waiting for it`));
    client.on("ready", () => {
      this.complaint = undefined;
      notify(`${where} is back`);
    });
  }

  static async open(url: string, notify: (message: string) => void): Promise<Connection> {
    const where = describeRedis(url);
    const clients = [await connect(url)];
    try {
      const server = readFacts(await clients[0].info(), clients[0].options);
      if (server.version.localeCompare("6.2", "en", { numeric: true }) < 0) {
        throw new InputError(`Redis at ${where} is version ${server.version}. Use 6.2 or later.`);
      }
      clients.push(await connect(url));
      const connection = new Connection(url, clients[0], clients[1], server, notify);
      await clients[1].subscribe(ALIVE + connection.id);
      return connection;
    } catch (error) {
      for (const client of clients) client.removeAllListeners("close").disconnect();
      throw error instanceof InputError ? error : new InputError(`Redis at ${where} refused: ${messageOf(error)}`);
    }
  }

  async onNews(listener: (message: string) => void): Promise<void> {
    this.subscriber.on("message", (_channel: string, message: string) => listener(message));
    await this.patiently(() => this.subscriber.subscribe(NEWS));
  }

  /** A further client, for a command that blocks. */
  another(): Redis {
    const client = this.client.duplicate({ lazyConnect: false }).on("error", () => {});
    this.clients.push(client);
    return client;
  }

  run<T>(name: Script, args: (string | number | Buffer)[]): Promise<T> {
    if (!(name in this.client)) this.client.defineCommand(name, { numberOfKeys: 0, lua: sourceOf(name) });
    const commands = this.client as unknown as Record<string, (args: unknown[]) => Promise<T>>;
    return this.patiently(() => commands[name](args));
  }

  /** Tries `work` again for as long as Redis refuses it for a reason that may pass. */
  async patiently<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        const trouble = PASSING_TROUBLE.exec(messageOf(error))?.[0];
        // ioredis's own error carries the command, which may hold the password.
        if (!trouble || this.closed) throw new InputError(`Redis at ${describeRedis(this.url)}: ${messageOf(error)}`);
        this.complain(`Redis at ${describeRedis(this.url)} refuses work (${trouble}); waiting for it`);
        await sleep(500);
      }
    }
  }

  close(): void {
    this.closed = true;
    for (const client of this.clients) client.disconnect();
  }

  private complain(message: string): void {
    if (!this.closed && this.complaint !== message) this.notify(`warning: ${message}`);
    this.complaint = message;
  }
}
