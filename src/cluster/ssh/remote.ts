// The program that runs on each host: a worker whose Redis lies at the other end of this process's standard pipes.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { defaultSlots } from "../../../workers/environment.js";
import { chooseGpus } from "../../../workers/gpus.js";
import { serve, type WorkerOptions } from "../../../workers/serve.js";
import { messageOf } from "../../support/errors.js";
import { type FromHost, type ToHost, Tunnel } from "./tunnel.js";

/** Nothing can be handed back without the link. The supervisor ends the trials, and other workers take them up. */
function giveUp(): never {
  process.exit(1);
}

const tunnel = new Tunnel<FromHost, ToHost>({
  input: process.stdin.on("close", giveUp),
  output: process.stdout.on("error", giveUp),
  received(message) {
    if ("leave" in message) process.kill(process.pid, "SIGTERM");
    else void work(message.start, message.isTunnelled);
  },
  silent: giveUp,
});

/** Gives a URL that leads there through a socket which only this user can open. */
async function listenForRedis(url: string): Promise<string> {
  // Not TMPDIR, since a socket's path must be short.
  const folder = mkdtempSync("/tmp/sweep-tunnel-");
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, "redis");
  await once(createServer((socket) => tunnel.forward(socket)).listen(path), "listening");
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
        narrate: (log) => tunnel.send({ log }),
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
