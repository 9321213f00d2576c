// Starts redis-server from the PATH or, failing that, from conda-forge. Plain JavaScript, so that benchmarks share it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { cachePath, withLock } from "../../dist/src/support/machine/cache.js";
import { findProgram, installFromCondaForge } from "../../dist/src/support/machine/programs.js";

/** The path of a program that is on the PATH, or else installed into the cache from conda-forge. */
export async function provideProgram(name, packages = [name]) {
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

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function launchRedis({ password = "", args = [] } = {}) {
  const program = await provideProgram("redis-server");
  const dir = mkdtempSync(join(tmpdir(), "sweep-redis-"));
  const port = await freePort();
  const url = `redis://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${port}`;
  const flags = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", dir, "--save", "", "--appendonly", "yes"];
  let server;

  const start = () =>
    new Promise((resolve, reject) => {
      server = spawn(program, [...flags, "--requirepass", password, ...args], { stdio: ["ignore", "pipe", "inherit"] });
      let log = "";
      server.stdout.on("data", (text) => {
        log += text;
        if (log.includes("Ready to accept connections")) resolve();
      });
      server.on("error", reject).on("exit", () => reject(new Error(`redis-server did not start:\n${log}`)));
    });
  const killNow = () => server.kill("SIGKILL");
  const kill = async () => {
    if (server.exitCode === null && server.signalCode === null && killNow()) await once(server, "exit");
  };
  const call = async (command, ...values) => {
    const client = new Redis(url);
    return client.call(command, ...values).finally(() => client.disconnect());
  };

  await start();
  process.on("exit", killNow);
  return {
    url,
    port,
    call,
    keys: async () => (await call("KEYS", "*")).sort(),
    /** SIGKILL. */
    kill,
    /** On the same port, with what the append-only file holds unless `empty`. */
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
