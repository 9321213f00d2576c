// A sweep folder's own Redis, for a run that is given none.

import { spawn } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, isIP, type Socket } from "node:net";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describeRedis, parseRedisUrl } from "../queue/redis/url.js";
import type { Store } from "../store/store.js";
import { InputError, messageOf } from "../support/errors.js";
import { cachePath, withLock } from "../support/machine/cache.js";
import { findConda, findProgram, installFromCondaForge } from "../support/machine/programs.js";
import { warning } from "../support/messages.js";
import { lastLines, writePrivately } from "./files.js";

const ANSWER_MS = 5000;

interface Server {
  url: string;
  /** The machine that it runs on. */
  machine: string;
}

/**
 * `local`: on loopback, and it ends with this process. `shared`: encrypted, on one address that other machines reach, and
 * it outlives a coordinator that is killed, so that their workers go on.
 */
type Reach = "local" | "shared";

/** Its third pipe closes however this process ends. */
const TIED = '(read -r _ <&3; kill $$) & exec "$0" - 3<&-';

async function installProgram(notify: (message: string) => void): Promise<string> {
  const prefix = cachePath("tools", "redis-server");
  const install = async (): Promise<void> => {
    if (existsSync(join(prefix, "installed"))) return;
    if (!findConda()) throw new Error("neither a fit redis-server nor conda is on the PATH");
    notify(`Installing Redis from conda-forge into ${prefix}`);
    await installFromCondaForge(prefix, ["redis-server"]);
    writeFileSync(join(prefix, "installed"), "");
  };
  await withLock(prefix, install, notify).catch((error) => {
    throw new InputError(
      `cannot start a Redis: ${messageOf(error)}. Install Redis 6.2 or later, built with TLS, or add --redis URL.`,
    );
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
  const client = new Redis(url, {
    ...parseRedisUrl(url).options,
    ...timeouts,
    enableReadyCheck: false,
    retryStrategy: () => null,
  });
  client.on("error", () => {});
  return client
    .call(command)
    .then(String, messageOf)
    .finally(() => client.disconnect());
}

/** Clients trust this one certificate, which they read from the shared folder. */
async function writeCertificate(file: string, keyFile: string, host: string): Promise<void> {
  const { generate } = await import("selfsigned");
  const year = 365 * 86_400_000;
  const made = await generate([{ name: "commonName", value: "sweep" }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - year),
    notAfterDate: new Date(Date.now() + 10 * year),
    extensions: [{ name: "subjectAltName", altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] }],
  });
  writePrivately(keyFile, made.private);
  writePrivately(file, made.cert);
}

export class OwnRedis {
  private readonly record: string;
  private readonly data: string;
  private readonly certificate: string;
  private readonly key: string;

  constructor(
    private readonly folder: string,
    private readonly reach: Reach,
    private readonly notify: (message: string) => void,
  ) {
    this.record = join(folder, "server.json");
    this.data = join(folder, "data");
    this.certificate = resolve(folder, "server.crt");
    this.key = resolve(folder, "server.key");
  }

  /** Whether it is running, or has been stopped with trials in it. */
  get exists(): boolean {
    return existsSync(this.data);
  }

  /** Gives its URL, having started it unless it runs already, here or on another login node. */
  provide(host = "127.0.0.1"): Promise<string> {
    return withLock(this.folder, async () => {
      let server = this.read();
      if (server && (await this.isUp(server))) return server.url;
      // Its jobs may still be waiting at the old address. And should it be alive after all, it holds that port.
      const isShared = this.reach === "shared";
      const kept = server?.machine === hostname() && new URL(server.url);
      if (!server || !kept || kept.hostname !== host || (kept.protocol === "rediss:") !== isShared) {
        const address = `:${randomBytes(24).toString("hex")}@${host}:${await freePort()}`;
        if (isShared) await writeCertificate(this.certificate, this.key, host);
        const url = isShared ? `rediss://${address}?ca=${encodeURIComponent(this.certificate)}` : `redis://${address}`;
        server = { url, machine: hostname() };
        writePrivately(this.record, JSON.stringify(server));
      }
      await this.start(server);
      if (this.reach === "shared") this.notify(`Started Redis at ${describeRedis(server.url)}`);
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

  /** The last run to need it stops it. Its data stays for as long as it holds trials. */
  async release(store: Store): Promise<void> {
    const runs = store.runs.list().filter(({ queue }) => queue === "redis");
    if (this.exists && !runs.some(({ alive }) => alive)) await this.stop({ keepData: runs.length > 0 });
  }

  private stop({ keepData }: { keepData: boolean }): Promise<void> {
    return withLock(this.folder, async () => {
      const server = this.read();
      if (server) await ask(server.url, "SHUTDOWN");
      if (server && (await this.isUp(server))) {
        this.notify(warning(`Redis at ${describeRedis(server.url)} has not stopped. Its log is in ${this.folder}.`));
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

  /** One that was built from source may lack TLS, which conda-forge's has. */
  private async start(server: Server): Promise<void> {
    const log = join(this.folder, "redis.log");
    mkdirSync(this.data, { recursive: true, mode: 0o700 });
    const found = findProgram("redis-server", "valkey-server");
    let failure = found && (await this.launch(found, server));
    if (!found || (failure && /tls/i.test(failure)))
      failure = await this.launch(await installProgram(this.notify), server);
    if (failure) throw new InputError(`Redis at ${describeRedis(server.url)} ${failure} ${lastLines(log)}`);
  }

  /** Gives what went wrong, if anything. */
  private async launch(program: string, server: Server): Promise<string | undefined> {
    const { port, password, hostname: host, protocol } = new URL(server.url);
    const encrypted = [
      "port 0",
      `tls-port ${port}`,
      "tls-auth-clients no",
      "tls-cert-file ../server.crt",
      "tls-key-file ../server.key",
    ];
    const settings = [
      ...(protocol === "rediss:" ? encrypted : [`port ${port}`]),
      ...[`bind ${host}`, `requirepass ${password}`, "logfile ../redis.log"],
      ...["appendonly yes", 'save ""', "maxmemory-policy noeviction", "pidfile ../redis.pid"],
    ];
    const script = this.reach === "local" ? TIED : 'exec "$0" - 3<&-';
    const child = spawn("/bin/sh", ["-c", script, program], {
      cwd: this.data,
      detached: true,
      stdio: ["pipe", "ignore", "pipe", "pipe"],
    });
    const [input, errors, tie] = [0, 2, 3].map((pipe) => child.stdio[pipe] as Socket);
    let [isGone, printed] = [false, ""];
    errors.on("data", (text) => (printed += text));
    for (const event of ["error", "exit"]) {
      child.on(event, () => {
        isGone = true;
        tie.destroy();
      });
    }
    // The settings go through a pipe, so that `ps` shows no password.
    input.on("error", () => {}).end(settings.join("\n"));
    for (const deadline = performance.now() + 6 * ANSWER_MS; !isGone && performance.now() < deadline; await sleep(50)) {
      if (!(await this.isUp(server))) continue;
      for (const handle of [child, errors, tie]) handle.unref();
      return undefined;
    }
    child.kill("SIGKILL");
    if (!isGone) return "does not answer there. Name this machine's address with --host.";
    const lacksTls = /TLS support/.test(lastLines(join(this.folder, "redis.log")));
    return `did not start${lacksTls ? " for lack of TLS" : ""}. ${printed.trim()}`;
  }
}
