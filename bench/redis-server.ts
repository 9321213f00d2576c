// Starts redis-server from the PATH or, failing that, from conda-forge. The tests use it too.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { cachePath, withLock } from "../src/support/machine/cache.js";
import { findProgram, installFromCondaForge } from "../src/support/machine/programs.js";

/** The path of a program that is on the PATH, or else installed into the cache from conda-forge. */
export async function provideProgram(name: string, packages = [name]): Promise<string> {
  const found = findProgram(name);
  if (found) return found;
  const prefix = cachePath("tools", name);
  await withLock(prefix, async () => {
    if (existsSync(join(prefix, "installed"))) return;
    console.warn(`Installing ${name} from conda-forge into ${prefix}`);
    await installFromCondaForge(prefix, packages);
    writeFileSync(join(prefix, "installed"), "");
  });
  return join(prefix, "bin", name);
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export interface RedisServer {
  url: string;
  port: number;
  call(command: string, ...values: (string | number)[]): Promise<unknown>;
  keys(): Promise<string[]>;
  /** SIGKILL. */
  kill(): Promise<void>;
  /** On the same port, with what the append-only file holds unless `empty`. */
  restart(options?: { empty?: boolean }): Promise<void>;
  stop(): Promise<void>;
}

export async function launchRedis({ password = "", args = [] as string[] } = {}): Promise<RedisServer> {
  const program = await provideProgram("redis-server");
  const dir = mkdtempSync(join(tmpdir(), "sweep-redis-"));
  const port = await freePort();
  const url = `redis://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${port}`;
  const flags = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", dir, "--save", "", "--appendonly", "yes"];
  let server: ChildProcess;

  const start = (): Promise<void> =>
    new Promise((resolve, reject) => {
      server = spawn(program, [...flags, "--requirepass", password, ...args], { stdio: ["ignore", "pipe", "inherit"] });
      let log = "";
      server.stdout?.on("data", (text) => {
        log += text;
        if (log.includes("Ready to accept connections")) resolve();
      });
      server.on("error", reject).on("exit", () => reject(new Error(`redis-server did not start:\n${log}`)));
    });
  const killNow = (): boolean => server.kill("SIGKILL");
  const kill = async (): Promise<void> => {
    if (server.exitCode === null && server.signalCode === null && killNow()) await once(server, "exit");
  };
  const call: RedisServer["call"] = async (command, ...values) => {
    const client = new Redis(url);
    return client.call(command, ...values).finally(() => client.disconnect());
  };

  await start();
  process.on("exit", killNow);
  return {
    url,
    port,
    call,
    keys: async () => ((await call("KEYS", "*")) as string[]).sort(),
    kill,
    async restart({ empty = false } = {}) {
      await kill();
      if (empty) rmSync(join(dir, "appendonlydir"), { recursive: true, force: true });
      await start();
    },
    async stop() {
      await kill();
      process.off("exit", killNow);
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
