// What runs on the fault run's hosts: Redis under Sentinel, and sweep's own processes.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { provideProgram } from "../redis-server.js";
import { CLI, folderWith } from "../support.js";
import { addHost, type Host, ROUTER } from "./network.js";
import { type Started, start, until, type Variables } from "./support.js";

const PASSWORD = "faults";

interface ServiceOptions {
  cwd: string;
  env?: Variables;
  /** What it prints once it is up. */
  ready: RegExp;
  logs?: string;
}

type Place = Pick<Host, "name" | "start">;

/** A process on a host, started again after a fault as a service manager would. */
export class Service<Where extends Place = Host> {
  /** What it printed each time that it ended without being made to. */
  readonly crashes: string[] = [];
  process!: Started & { ended?: boolean };
  mayEnd?: (status: number | null) => boolean;

  constructor(
    readonly host: Where,
    private readonly command: string[],
    readonly options: ServiceOptions,
  ) {}

  get isUp(): boolean {
    return !this.process.ended && this.options.ready.test(this.process.stdout + this.process.stderr);
  }

  start(): this {
    const { cwd, env, logs } = this.options;
    const started: typeof this.process = this.host.start(this.command, cwd, env);
    this.process = started;
    for (const stream of [started.child.stdout, started.child.stderr]) {
      stream?.on(
        "data",
        (text) => logs && appendFileSync(join(logs, `${this.host.name}.log`), `${new Date().toISOString()} ${text}`),
      );
    }
    started.done.then((status) => {
      if (started.ended || this.mayEnd?.(status)) return;
      // Start-up fails by design while Redis is out of reach.
      if (this.isUp || !/^error: (cannot reach Redis|Redis at \S+ refused)/m.test(started.stderr)) {
        this.crashes.push(`${this.host.name} exited with ${status}: ${started.stderr.slice(-2000)}`);
      }
      this.start();
    });
    return this;
  }

  signal(name: NodeJS.Signals): void {
    this.process.child.kill(name);
  }

  stop(signal: NodeJS.Signals): Promise<unknown> {
    this.process.ended = true;
    this.signal(signal);
    return this.process.done;
  }

  async restart(signal: NodeJS.Signals): Promise<void> {
    await this.stop(signal);
    this.start();
  }
}

export function startSweepOn(host: Host, args: string[], options: ServiceOptions): Service {
  return new Service(host, [process.execPath, CLI, ...args], options).start();
}

/** Undefined if the server does not answer. */
async function ask<T = string>(host: string, port: number, ...command: [string, ...string[]]): Promise<T | undefined> {
  const password = port === 6379 ? PASSWORD : undefined;
  const client = new Redis({
    host,
    port,
    password,
    retryStrategy: () => null,
    connectTimeout: 2000,
    commandTimeout: 2000,
  });
  return once(client, "ready")
    .then(() => client.on("error", () => {}).call(...command) as Promise<T>)
    .catch(() => undefined)
    .finally(() => client.on("error", () => {}).disconnect());
}

export interface RedisPair {
  url: string;
  services: Service<Place>[];
  hosts: Host[];
  master(): Promise<Service>;
  call<T = string>(...command: [string, ...string[]]): Promise<T>;
  /** Waits until the replica is in step. */
  settled(): Promise<unknown>;
}

/** A master and its replica, each on a host of its own, and a sentinel on the router. */
export async function startRedisPair(logs?: string): Promise<RedisPair> {
  const program = await provideProgram("redis-server");
  const hosts = [await addHost("redis-a"), await addHost("redis-b")];
  const settings = `requirepass ${PASSWORD}\nmasterauth ${PASSWORD}\nappendonly yes\nsave ""\ntcp-keepalive 2\nrepl-diskless-sync-delay 0`;
  const servers = hosts.map((host, index) => {
    const role = index === 0 ? "" : `replicaof ${hosts[0].address} 6379`;
    const cwd = folderWith({ "redis.conf": `bind ${host.address}\n${settings}\n${role}\n` });
    return new Service(host, [program, "./redis.conf"], { cwd, logs, ready: /Ready to accept/ }).start();
  });
  const watching = [`monitor main ${hosts[0].address} 6379 1`, `auth-pass main ${PASSWORD}`];
  const timing = ["down-after-milliseconds main 1500", "failover-timeout main 4000"];
  const lines = [`bind ${ROUTER}`, "protected-mode no", ...[...watching, ...timing].map((line) => `sentinel ${line}`)];
  await until("the replica", async () =>
    /state=online/.test((await ask(hosts[0].address, 6379, "INFO", "replication")) ?? ""),
  );
  const router: Place = { name: "sentinel", start: ([first, ...args], cwd) => start(first, args, cwd) };
  const cwd = folderWith({ "sentinel.conf": lines.join("\n") });
  const sentinel = new Service(router, [program, "./sentinel.conf", "--sentinel"], {
    cwd,
    logs,
    ready: /monitor/,
  }).start();

  const master = (): Promise<Service> =>
    until("a master", async () => {
      const [address] = (await ask<string[]>(ROUTER, 26379, "SENTINEL", "get-master-addr-by-name", "main")) ?? [];
      return servers.find(({ host }) => host.address === address);
    });
  const call = <T = string>(...command: [string, ...string[]]): Promise<T> =>
    until<T>("Redis", async () => ask<T>((await master()).host.address, 6379, ...command));
  const settled = (): Promise<unknown> =>
    until("a replica in step", async () => /state=online/.test(await call("INFO", "replication")));
  await settled();
  return {
    url: `redis+sentinel://:${PASSWORD}@${ROUTER}/main`,
    services: [sentinel, ...servers],
    hosts,
    master,
    call,
    settled,
  };
}
