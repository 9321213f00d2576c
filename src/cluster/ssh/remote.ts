// The program that runs on each host: a worker whose Redis lies at the other end of this process's standard pipes.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { defaultSlots } from "../../../workers/environment.js";
import { chooseGpus } from "../../../workers/gpus.js";
import { serve, type WorkerOptions } from "../../../workers/serve.js";
import { messageOf } from "../../support/errors.js";
import { openTunnel } from "./tunnel.js";

const tunnel = openTunnel({
  input: process.stdin,
  output: process.stdout,
  received(message) {
    if ("leave" in message) process.kill(process.pid, "SIGTERM");
    else void work(message.start, message.isTunnelled);
  },
  // Nothing can be handed back without the link. The supervisor ends the trials, and other workers take them up.
  lost: () => process.exit(1),
});

/** Gives a URL that leads there through a socket which only this user can open. */
async function listenForRedis(url: string): Promise<string> {
  // Not TMPDIR, since a socket's path must be short.
  const folder = mkdtempSync("/tmp/sweep-tunnel-");
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, "redis");
  await once(createServer(tunnel.forward).listen(path), "listening");
  const { username, password, pathname } = new URL(url);
  return `redis://${username}:${password}@coordinator${pathname}?path=${path}`;
}

async function work(options: WorkerOptions, isTunnelled: boolean): Promise<void> {
  try {
    const redis = isTunnelled ? await listenForRedis(options.redis) : options.redis;
    const hasCards = (await chooseGpus(options.device, () => {})).length > 0;
    const concurrency = options.concurrency ?? (hasCards ? undefined : defaultSlots());
    await serve(
      { ...options, redis, concurrency },
      {
        notify: (notice) => tunnel.send({ notice }),
        narrate: console.error,
        ready: () => tunnel.send({ ready: true }),
      },
    );
    process.exit(0);
  } catch (error) {
    console.error(messageOf(error));
    process.exit(2);
  }
}

process.stderr.on("error", () => {});
