// A sweep folder's own Redis, for a run that is given none. It outlives a coordinator that is killed, so that jobs go on.
import { spawn } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describeRedis } from "../queue/redis/url.js";
import { InputError, messageOf } from "../support/errors.js";
import { cachePath, withLock } from "../support/machine/cache.js";
import { findConda, findProgram, installFromCondaForge } from "../support/machine/programs.js";
import { lastLines, writePrivately } from "./files.js";

const ANSWER_MS = 5000;

interface Server {
  url: string;
  /** The machine that it runs on. */
  machine: string;
  /** The one address that it listens on, if the user named one. */
  bind?: string;
}

async function provideProgram(notify: (message: string) => void): Promise<string> {
  const found = findProgram("redis-server", "valkey-server");
  if (found) return found;
  const prefix = cachePath("tools", "redis-server");
  const install = async (): Promise<void> => {
    if (existsSync(join(prefix, "installed"))) return;
    if (!findConda()) throw new Error("neither redis-server nor conda is on the PATH");
    notify(`Installing Redis from conda-forge into ${prefix}`);
    await installFromCondaForge(prefix, ["redis-server"]);
    writeFileSync(join(prefix, "installed"), "");
  };
  await withLock(prefix, install, notify).catch((error) => {
    throw new InputError(`cannot start a Redis: ${messageOf(error)}. Install Redis 6.2 or later, or add --redis URL.`);
  });
  return join(prefix, "bin", "redis-server");
}

/** Below the ports that the system hands out, so that it is still free when the server has to start again. */
async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 32_000);
    const probe = createServer().listen(port);
    const isFree = await once(probe, "listening").catch(() => false);
    await new Promise((resolve) => probe.close(resolve));
    if (isFree) return port;
  }
}

/** Gives the reply, or the error's message. */
async function ask(url: string, command: "PING" | "SHUTDOWN"): Promise<string> {
  const { Redis } = await import("ioredis");
  const timeouts = { connectTimeout: ANSWER_MS, commandTimeout: ANSWER_MS, disconnectTimeout: 0 };
  const client = new Redis(url, { ...timeouts, enableReadyCheck: false, retryStrategy: () => null });
  client.on("error", () => {});
  return client
    .call(command)
    .then(String, messageOf)
    .finally(() => client.disconnect());
}

export class OwnRedis {
  private readonly record: string;
  private readonly data: string;

  constructor(
    private readonly folder: string,
    private readonly notify: (message: string) => void,
  ) {
    this.record = join(folder, "server.json");
    this.data = join(folder, "data");
  }

  /** Whether it is running, or has been stopped with trials in it. */
  get exists(): boolean {
    return existsSync(this.data);
  }

  /** Gives its URL, having started it unless it runs already, here or on another login node. */
  provide(host?: string): Promise<string> {
    return withLock(this.folder, async () => {
      let server = this.read();
      if (server && (await this.isUp(server))) return server.url;
      // Its jobs may still be waiting at the old address. And should it be alive after all, it holds that port.
      if (server?.machine !== hostname() || (host && host !== server.bind)) {
        const url = `redis://:${randomBytes(24).toString("hex")}@${host ?? hostname()}:${await freePort()}`;
        server = { url, machine: hostname(), bind: host };
        writePrivately(this.record, JSON.stringify(server));
      }
      await this.start(server);
      this.notify(`Started Redis at ${describeRedis(server.url)}`);
      return server.url;
    });
  }

  /** Login nodes kill long-lived processes. This starts it again as `url`, if that is an address of this machine. */
  revive(url: string): Promise<void> {
    return withLock(this.folder, async () => {
      const server = this.read() ?? { url, machine: hostname() };
      if (server.url !== url || server.machine !== hostname() || (await this.isUp(server))) return;
      writePrivately(this.record, JSON.stringify(server));
      await this.start(server);
    });
  }

  stop({ keepData }: { keepData: boolean }): Promise<void> {
    return withLock(this.folder, async () => {
      const server = this.read();
      if (server) await ask(server.url, "SHUTDOWN");
      if (server && (await this.isUp(server))) {
        this.notify(`warning: Redis at ${describeRedis(server.url)} has not stopped. Its log is in ${this.folder}.`);
      } else rmSync(keepData ? this.record : this.folder, { recursive: true, force: true });
    });
  }

  private read(): Server | undefined {
    return existsSync(this.record) ? JSON.parse(readFileSync(this.record, "utf8")) : undefined;
  }

  private async isUp({ url }: Server): Promise<boolean> {
    for (; ; await sleep(200)) {
      const reply = await ask(url, "PING");
      if (!reply.startsWith("LOADING")) return /^(PONG|BUSY|MISCONF)/.test(reply);
    }
  }

  private async start(server: Server): Promise<void> {
    const { port, password } = new URL(server.url);
    const log = join(this.folder, "redis.log");
    mkdirSync(this.data, { recursive: true, mode: 0o700 });
    const program = await provideProgram(this.notify);
    // The settings go through a pipe, so that `ps` shows no password.
    const child = spawn(program, ["-"], { cwd: this.data, detached: true, stdio: ["pipe", "ignore", "ignore"] });
    const settings = [
      ...[`port ${port}`, `bind ${server.bind ?? "* -::*"}`, `requirepass ${password}`, "logfile ../redis.log"],
      ...["appendonly yes", 'save ""', "maxmemory-policy noeviction", "pidfile ../redis.pid"],
    ];
    let gone = false;
    for (const event of ["error", "exit"]) child.on(event, () => (gone = true));
    child.stdin.on("error", () => {}).end(settings.join("\n"));
    for (const deadline = performance.now() + 6 * ANSWER_MS; !gone && performance.now() < deadline; await sleep(50)) {
      if (await this.isUp(server)) return child.unref();
    }
    const cause = gone ? "did not start" : "does not answer there. Name this machine's address with --host";
    child.kill("SIGKILL");
    throw new InputError(`Redis at ${describeRedis(server.url)} ${cause}. ${lastLines(log)}`);
  }
}
