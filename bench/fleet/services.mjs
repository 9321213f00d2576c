// What runs on the fault run's hosts: Redis under Sentinel, and sweep's own processes.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { provideProgram } from "../../test/support/redis-server.mjs";
import { folderWith } from "../support.mjs";
import { addHost, ROUTER } from "./network.mjs";
import { MAIN, start, until } from "./support.mjs";

const PASSWORD = "faults";

/** A process on a host, started again after a fault as a service manager would. */
class Service {
  /** What it printed each time that it ended without being made to. */
  crashes = [];

  constructor(host, command, { cwd, env, ready, logs }) {
    Object.assign(this, { host, command, cwd, env, ready, logs });
  }

  get isUp() {
    return !this.process.ended && this.ready.test(this.process.stdout + this.process.stderr);
  }

  start() {
    const started = this.host.start(this.command, this.cwd, this.env);
    this.process = started;
    for (const stream of this.logs ? [started.child.stdout, started.child.stderr] : []) {
      stream.on("data", (text) =>
        appendFileSync(join(this.logs, `${this.host.name}.log`), `${new Date().toISOString()} ${text}`),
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

  signal(name) {
    this.process.child.kill(name);
  }

  stop(signal) {
    this.process.ended = true;
    this.signal(signal);
    return this.process.done;
  }

  async restart(signal) {
    await this.stop(signal);
    this.start();
  }
}

export function startSweepOn(host, args, options) {
  return new Service(host, [process.execPath, MAIN, ...args], options).start();
}

/** Undefined if the server does not answer. */
async function ask(host, port, ...command) {
  const password = port === 6379 ? PASSWORD : undefined;
  const client = new Redis({ host, port, password, retryStrategy: null, connectTimeout: 2000, commandTimeout: 2000 });
  return once(client, "ready")
    .then(() => client.on("error", () => {}).call(...command))
    .catch(() => undefined)
    .finally(() => client.on("error", () => {}).disconnect());
}

/** A master and its replica, each on a host of its own, and a sentinel on the router. */
export async function startRedisPair(logs) {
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
  await until("the replica", async () => /state=online/.test(await ask(hosts[0].address, 6379, "INFO", "replication")));
  const router = { name: "sentinel", start: ([first, ...args], cwd) => start(first, args, cwd) };
  const cwd = folderWith({ "sentinel.conf": lines.join("\n") });
  const sentinel = new Service(router, [program, "./sentinel.conf", "--sentinel"], {
    cwd,
    logs,
    ready: /monitor/,
  }).start();

  const master = () =>
    until("a master", async () => {
      const [address] = (await ask(ROUTER, 26379, "SENTINEL", "get-master-addr-by-name", "main")) ?? [];
      return servers.find(({ host }) => host.address === address);
    });
  const call = (...command) => until("Redis", async () => ask((await master()).host.address, 6379, ...command));
  const settled = () => until("a replica in step", async () => /state=online/.test(await call("INFO", "replication")));
  await settled();
  return {
    url: `redis+sentinel://:${PASSWORD}@${ROUTER}/main`,
    services: [sentinel, ...servers],
    master,
    call,
    settled,
  };
}
