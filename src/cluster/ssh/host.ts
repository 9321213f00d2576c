// Keeps one worker running on one host: it installs and starts it, and does so again whenever the host comes back.

import { appendFile } from "node:fs";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectSecurely } from "node:tls";
import type { WorkerOptions } from "../../../workers/serve.js";
import { graceSeconds } from "../../../workers/trial/child.js";
import { parseRedisUrl } from "../../queue/redis/url.js";
import { messageOf } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { type Installation, install, startScript } from "./install.js";
import { RemoteScript } from "./shell.js";
import { type FromHost, type ToHost, Tunnel } from "./tunnel.js";

const [SOONEST_RETRY_MS, LATEST_RETRY_MS] = [1000, 30_000];
/** Beyond a trial's own time to save, for its checkpoint to come through the tunnel. */
const HAND_BACK_MS = 300_000;

export interface HostOptions {
  sweep: Installation["sweep"];
  worker: WorkerOptions;
  directory: string;
  setup: string[];
  log: string;
  notify(message: string): void;
  /** Its `failures` have risen. */
  failed(): void;
}

function dial(url: string): Socket {
  const { hosts, options } = parseRedisUrl(url);
  const address = { host: hosts[0], port: Number(new URL(url).port || 6379) };
  return (
    typeof options.tls === "object" ? connectSecurely({ ...address, ...options.tls }) : connect(address)
  ).setNoDelay();
}

export class Host {
  /** Since its worker was last ready. */
  failures: string[] = [];
  hasWorked = false;
  isReady = false;
  private tunnel?: Tunnel<ToHost, FromHost>;
  private readonly stopping = new AbortController();
  private readonly cutting = new AbortController();
  private readonly serving: Promise<void>;

  constructor(
    readonly name: string,
    private readonly options: HostOptions,
  ) {
    this.serving = this.keepServing();
  }

  /** Resolves once the worker has handed its trials back and ssh has ended. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.tunnel?.send({ leave: true });
    const cut = setTimeout(() => this.cutting.abort(), this.isReady ? 1000 * graceSeconds() + HAND_BACK_MS : 0);
    await this.serving;
    clearTimeout(cut);
  }

  private async keepServing(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const cause = await this.serve().then(() => "its worker was told to stop", messageOf);
      const wasReady = this.isReady;
      [this.isReady, this.tunnel] = [false, undefined];
      if (signal.aborted) return;
      if (this.failures.push(cause) === 1) {
        const event = wasReady ? "has dropped out, and will be used again when it is back" : "is not in use yet";
        this.options.notify(warning(`${this.name} ${event}: ${cause.split("\n").at(-1)}`));
      }
      this.options.failed();
      const restMs = Math.min(SOONEST_RETRY_MS * 1.5 ** (this.failures.length - 1), LATEST_RETRY_MS);
      await sleep(restMs, undefined, { signal }).catch(() => {});
    }
  }

  private async serve(): Promise<void> {
    const { name, options } = this;
    const { signal } = this.cutting;
    let isAnnounced = false;
    const installation = await install(name, options.sweep, signal, () => {
      if (!isAnnounced) options.notify(`Copying the worker to ${name}`);
      isAnnounced = true;
    });
    const remote = new RemoteScript(name, startScript(installation, options.directory, options.setup), signal);
    const { child } = remote;
    child.stderr.on("data", (text: string) => this.log(text));
    await remote.ready;
    let isSilent = false;
    this.tunnel = new Tunnel({
      input: child.stdout,
      output: child.stdin,
      dial: () => dial(options.worker.redis),
      received: (message) => this.hear(message),
      silent() {
        isSilent = true;
        child.kill("SIGKILL");
        // A shared connection's master holds the pipes too.
        for (const pipe of child.stdio) pipe?.destroy();
      },
    });
    this.tunnel.send({ start: options.worker, isTunnelled: !parseRedisUrl(options.worker.redis).options.sentinels });
    await remote.ended.catch((error) => {
      throw isSilent ? new Error("it has stopped answering") : error;
    });
  }

  private log(text: string): void {
    appendFile(this.options.log, text, () => {});
  }

  private hear(message: FromHost): void {
    const { notify } = this.options;
    if ("log" in message) this.log(`${message.log}\n`);
    else if ("notice" in message) notify(message.notice.replace(/^(warning: )?/, (start) => `${start}${this.name}: `));
    else {
      if (this.failures.length > 0) notify(`${this.name} is ${this.hasWorked ? "back" : "now in use"}.`);
      [this.isReady, this.hasWorked, this.failures] = [true, true, []];
    }
  }
}
