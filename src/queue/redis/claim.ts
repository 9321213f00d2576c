// A worker's hold on a BullMQ job. All that it writes carries the lock's token, and is refused once another has the trial.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cachePath } from "../../support/machine/cache.js";
import { atMost } from "../../support/waiting.js";
import type { Step } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import type { Claim, Interruption, Progress } from "../claim.js";
import type { TrialEvent, TrialJob, TrialOutcome } from "../queue.js";
import { emptyFolder, type TrialFolders } from "../trial-folders.js";
import { download, megabytes, Snapshot } from "./blobs.js";
import { CheckpointSaver } from "./checkpoints.js";
import type { Connection } from "./connection.js";
import type { InputCache } from "./input-cache.js";
import type { Script } from "./lua.js";
import type { Bundle } from "./names.js";

/** Events gather for this long, so that a very short trial costs one message. */
const GATHER_MS = 25;
const MOST_GATHERED_LOG = 16 * 2 ** 20;
const LAST_CHECKPOINT_MS = 3000;
const BUDGET_POLL_MS = 500;

/** The BullMQ job behind a claim. */
export interface Lock {
  token: string;
  /** The start of its queue's keys. */
  base: string;
  jobId: string;
  ms: number;
  /** Removes the job, or puts it back at the head of its queue. */
  end(how: "complete" | "wait"): Promise<void>;
}

export interface ClaimDetails {
  job: TrialJob;
  progress: Progress;
  checkpoint?: Bundle;
  folder: string;
  worker: string;
  /** The start of the database's keys. */
  prefix: string;
  lock: Lock;
}

export class RedisClaim implements Claim {
  readonly control = new AbortController();
  readonly job: TrialJob;
  readonly progress: Progress;
  readonly folder: string;
  private readonly takenAt = performance.now();
  private readonly saver: CheckpointSaver;
  private readonly renewal: NodeJS.Timeout;
  private counts: [attempts: number, crashes: number];
  private events: TrialEvent[] = [];
  private text = "";
  private gathering?: NodeJS.Timeout;
  private sent: Promise<unknown> = Promise.resolve();
  private blobs = 0;
  private ended = false;
  private toldOfBudget = false;

  constructor(
    private readonly redis: Connection,
    private readonly inputs: InputCache,
    private readonly folders: TrialFolders,
    private readonly details: ClaimDetails,
  ) {
    ({ job: this.job, progress: this.progress, folder: this.folder } = details);
    this.counts = [this.progress.attempts, this.progress.crashes];
    this.saver = new CheckpointSaver(this.folder, (snapshot) => this.saveCheckpoint(snapshot), this.fail);
    const { base, jobId, ms } = details.lock;
    this.renewal = setTimeout(() => {
      this.write("worker/renew", [base, jobId, ms]).then(() => this.ended || this.renewal.refresh(), this.fail);
    }, ms / 4).unref();
  }

  get identity(): [prefix: string, trial: string] {
    return [this.details.prefix, this.job.id];
  }

  async restore(): Promise<void> {
    const { checkpoint, prefix } = this.details;
    this.folders.provide(this.folder);
    if (!checkpoint || (await download(this.redis, prefix, checkpoint, this.folder))) return;
    this.log("sweep: the checkpoint has gone from Redis, so this attempt starts without it\n");
    emptyFolder(this.folder);
  }

  locate(input: InputFile): Promise<string> {
    return this.inputs.locate(this.details.prefix, input);
  }

  started(attempt: number, crashes: number): void {
    this.counts = [attempt, crashes];
    this.events.push({ type: "started", trial: this.job.id, worker: this.details.worker, attempt });
    this.sendSoon();
  }

  step(step: Step): void {
    this.events.push({ type: "step", trial: this.job.id, step });
    this.sendSoon();
    this.saver.afterStep();
  }

  log(text: string): void {
    if (this.text.length > MOST_GATHERED_LOG) return;
    this.text += text;
    if (this.text.length > MOST_GATHERED_LOG) this.text += "\nsweep: some of this log is left out while Redis lags\n";
    this.sendSoon();
  }

  saved(): void {
    this.saver.afterStep();
  }

  async finish(outcome: TrialOutcome): Promise<void> {
    await this.saver.end(true);
    const model = outcome.state === "completed" ? await this.uploadModel() : undefined;
    this.events.push({ type: "finished", trial: this.job.id, outcome });
    await this.send("finish", model);
    await this.end("complete");
  }

  async giveBack(): Promise<void> {
    await atMost(LAST_CHECKPOINT_MS, this.saver.end(this.control.signal.reason === "lost"));
    // A stopped trial's job goes back too, and the next worker to take it discards it.
    await this.send("release").catch(() => {});
    await this.end("wait");
  }

  private readonly fail = (error: unknown): void => this.control.abort(error);

  private async end(how: "complete" | "wait"): Promise<void> {
    this.ended = true;
    clearTimeout(this.renewal);
    clearTimeout(this.gathering);
    const ending = this.details.lock.end(how);
    this.folders.discard(this.folder);
    // The next job is asked for on the same connection, so it need not wait for this reply.
    if (how === "wait") await ending;
  }

  private async write(script: Script, args: (string | number | Buffer)[]): Promise<number> {
    const { prefix, lock } = this.details;
    const reply = await this.redis.run<number | null>(script, [prefix, this.job.id, lock.token, ...args]);
    if (reply !== null) return reply;
    this.control.abort("lost" satisfies Interruption);
    throw new Error("the trial is no longer this worker's");
  }

  private sendSoon(): void {
    if (this.ended) return;
    this.gathering ??= setTimeout(() => this.send("progress").catch(this.fail), GATHER_MS);
  }

  /** One message at a time keeps them in order. Each takes all that has gathered by its turn. */
  private send(kind: "progress" | "checkpoint" | "finish" | "release", bundle?: Bundle): Promise<unknown> {
    const sending = this.sent.then(() => {
      clearTimeout(this.gathering);
      this.gathering = undefined;
      // The outcome may not leave with a message that is ahead of its own.
      const count = kind !== "finish" && this.events.at(-1)?.type === "finished" ? -1 : this.events.length;
      const events = this.events.slice(0, count);
      this.events = this.events.slice(count);
      const log = this.text;
      this.text = "";
      const seconds = this.progress.seconds + (performance.now() - this.takenAt) / 1000;
      const steps = events.flatMap((event) =>
        event.type === "step" ? [event.step.step, JSON.stringify(event.step)] : [],
      );
      const message = [kind, JSON.stringify(events), log, bundle ? JSON.stringify(bundle) : ""];
      return this.write("worker/report", [...message, ...this.counts, seconds, ...steps]);
    });
    this.sent = sending.catch(() => {});
    return sending;
  }

  /** Gives undefined when the budget has no room. */
  private async upload(kind: "checkpoint" | "model", snapshot: Snapshot): Promise<Bundle | undefined> {
    const { budget } = this.redis.server;
    const blob = `${this.details.lock.token}.${this.blobs++}`;
    if (await this.write("worker/reserve", [kind, blob, snapshot.bytes, budget])) {
      return snapshot.upload(blob, (field, chunk) => this.write("worker/put-chunk", [blob, field, chunk]));
    }
    if (!this.toldOfBudget) {
      const waiting = `its ${kind} of ${megabytes(snapshot.bytes)} waits for room in Redis, where files may take`;
      this.warn(`${waiting} ${megabytes(budget)}. Raise Redis's maxmemory for more.`);
    }
    this.toldOfBudget = true;
    return undefined;
  }

  private async saveCheckpoint(snapshot: Snapshot): Promise<boolean> {
    const bundle = await this.upload("checkpoint", snapshot);
    if (bundle && snapshot.isIntact()) await this.send("checkpoint", bundle);
    return bundle !== undefined;
  }

  private async uploadModel(): Promise<Bundle | undefined> {
    const output = join(this.folder, "output");
    const snapshot = new Snapshot(output, ["."]);
    try {
      if (snapshot.bytes > this.redis.server.budget) {
        const kept = cachePath("models", this.job.id);
        cpSync(output, kept, { recursive: true });
        this.warn(
          `its output of ${megabytes(snapshot.bytes)} is too large for Redis, and stays in ${kept} on its worker`,
        );
        return undefined;
      }
      while (snapshot.stamp) {
        const bundle = await this.upload("model", snapshot);
        if (bundle) return bundle;
        await sleep(BUDGET_POLL_MS, undefined, { signal: this.control.signal });
      }
      return undefined;
    } finally {
      snapshot.close();
    }
  }

  private warn(message: string): void {
    this.log(`sweep: ${message}\n`);
    this.redis.notify(`warning: trial ${this.job.id.slice(0, 12)}: ${message}`);
  }
}
