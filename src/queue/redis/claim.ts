// A worker's hold on a BullMQ job. All that it writes carries the lock's token, and is refused once another has the trial.

import type { Artifacts } from "../../artifacts/artifacts.js";
import type { Bundle, StoreFolder } from "../../artifacts/bundle.js";
import type { InputCache } from "../../artifacts/cache.js";
import { CheckpointSaver } from "../../artifacts/checkpoints.js";
import type { Observation } from "../../project/observation.js";
import { messageOf } from "../../support/errors.js";
import { once, warning } from "../../support/messages.js";
import { unlessAborted } from "../../support/waiting.js";
import type { Step } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import type { AttemptUsage } from "../../task/usage.js";
import type { Claim, FailureHistory, Interruption, Progress } from "../claim.js";
import { GATHER_MS, type TrialEvent, type TrialJob, type TrialOutcome } from "../queue.js";
import type { TrialFolders } from "../trial-folders.js";
import type { Connection } from "./connection.js";
import type { Script } from "./lua.js";
import { NEWS } from "./names.js";
import { TrialFiles } from "./trial-files.js";

const MOST_GATHERED_LOG = 16 * 2 ** 20;
/** How long a trial that leaves this worker waits for its last checkpoint to be stored. */
export const LAST_CHECKPOINT_MS = 300_000;

/** The BullMQ job behind a claim. */
export interface Lock {
  token: string;
  /** Removes the job, puts it back at the head of its queue, or leaves it where it is. */
  end(how: "complete" | "wait" | "aside"): Promise<void>;
}

/** What all of a worker's claims use. */
export interface Shared {
  redis: Connection;
  artifacts: Artifacts;
  inputs: InputCache;
  folders: TrialFolders;
}

export interface ClaimDetails {
  job: TrialJob;
  progress: Progress;
  checkpoint?: Bundle;
  /** What the trial had saved before it came into this queue. */
  resumed: InputFile[];
  /** Whether `progress` is from then too. */
  isResumed: boolean;
  folder: string;
  worker: string;
  /** The start of the database's keys. */
  prefix: string;
  store?: StoreFolder;
  lock: Lock;
}

type Message =
  | { kind: "progress" | "release" }
  | { kind: "checkpoint" | "part"; bundle: Bundle }
  | { kind: "finish" | "pause"; outcome: TrialOutcome; bundle?: Bundle }
  | { kind: "retry"; history: FailureHistory };

export class RedisClaim implements Claim {
  readonly control = new AbortController();
  readonly job: TrialJob;
  readonly progress: Progress;
  readonly folder: string;
  readonly keepsFolder = false;
  private readonly takenAt = performance.now();
  /** Aborted once nothing that this worker writes can count. */
  private readonly fence = new AbortController();
  private readonly files: TrialFiles;
  private readonly saver: CheckpointSaver;
  private readonly renewal: NodeJS.Timeout;
  private counts: [attempts: number, crashes: number];
  private events: TrialEvent[] = [];
  private readonly steps: Map<number, Step>;
  /** The connection's `reconnections` when Redis was last known to have all of those. */
  private stepsKnownAt: number;
  private text = "";
  private gathering?: NodeJS.Timeout;
  private sent: Promise<unknown> = Promise.resolve();
  private ended = false;

  constructor(
    private readonly shared: Shared,
    private readonly details: ClaimDetails,
  ) {
    ({ job: this.job, progress: this.progress, folder: this.folder } = details);
    const { lockMs, server } = shared.redis;
    const renew = (): Promise<number> => this.write("worker/renew", [lockMs]);
    this.counts = [this.progress.attempts, this.progress.crashes];
    this.steps = new Map(this.progress.steps.map((step) => [step.step, step]));
    this.stepsKnownAt = details.isResumed ? -1 : shared.redis.reconnections;
    this.files = new TrialFiles(shared.artifacts, {
      ...details,
      trial: this.job.id,
      token: details.lock.token,
      budget: server.budget,
      fenced: this.fence.signal,
      interrupted: this.control.signal,
      write: (script, args) => this.write(script, args),
      renew,
      locate: (input) => this.locate(input),
      warn: (message) => this.warn(message),
    });
    this.saver = new CheckpointSaver(
      this.folder,
      (fileSet) => this.files.saveCheckpoint(fileSet, (bundle) => this.send({ kind: "checkpoint", bundle })),
      (error) => this.fence.signal.aborted || this.warn(`its checkpoint is not saved: ${messageOf(error)}`),
    );
    this.renewal = setTimeout(() => {
      renew().then(() => this.ended || this.renewal.refresh(), this.fail);
    }, lockMs / 4).unref();
  }

  get identity(): [prefix: string, trial: string] {
    return [this.details.prefix, this.job.id];
  }

  async restore(): Promise<void> {
    this.shared.folders.provide(this.folder);
    if (!(await this.files.restore())) this.log("sweep: the checkpoint has gone, so this attempt starts without it\n");
  }

  locate(input: InputFile): Promise<string> {
    return this.shared.inputs.locate(this.details.prefix, input, this.details.store);
  }

  started(attempt: number, crashes: number): void {
    this.counts = [attempt, crashes];
    this.events.push({ type: "started", trial: this.job.id, worker: this.details.worker, attempt });
    this.sendSoon();
  }

  step(step: Step): void {
    this.steps.set(step.step, step);
    const last = this.events.at(-1);
    // A step that is reported again holds all that it did before.
    if (last?.type === "step" && last.step.step === step.step) this.events.pop();
    this.events.push({ type: "step", trial: this.job.id, step });
    this.sendSoon();
    this.saver.afterStep();
  }

  observed(observation: Observation): void {
    this.events.push({ type: "observed", trial: this.job.id, observation });
    this.sendSoon();
  }

  used(usage: AttemptUsage): void {
    this.events.push({ type: "usage", trial: this.job.id, usage });
    this.sendSoon();
  }

  log(text: string): void {
    if (this.text.length > MOST_GATHERED_LOG) return;
    this.text += text;
    if (this.text.length > MOST_GATHERED_LOG) this.text += "\nsweep: some of this log is left out while Redis lags\n";
    this.sendSoon();
  }

  saved(): void {
    if (this.control.signal.reason !== "stopped") this.saver.lookOnceMore();
  }

  async finish(outcome: TrialOutcome): Promise<void> {
    // The coordinator has ended a stopped trial itself.
    if (outcome.state === "stopped") return this.end("complete");
    if (outcome.state === "paused") {
      await this.saveLastCheckpoint();
      // Refused if the coordinator took this worker for dead, and has paused the trial itself.
      await this.send({ kind: "pause", outcome }).catch(() => {});
      return this.end("complete");
    }
    await this.saver.end(true);
    const bundle =
      outcome.state === "completed"
        ? await this.files.uploadModel((part) => this.send({ kind: "part", bundle: part }))
        : undefined;
    await this.send({ kind: "finish", outcome, bundle });
    if (outcome.state === "completed" && this.progress.failures.length > 0) {
      this.shared.redis.client.publish(NEWS, `recovered ${this.job.id}`).catch(() => {});
    }
    await this.end("complete");
  }

  async handOver(history: FailureHistory): Promise<void> {
    await this.saveLastCheckpoint();
    this.counts[1] = history.crashes;
    await this.send({ kind: "retry", history });
    await this.end("aside");
  }

  async giveBack(): Promise<void> {
    await this.saveLastCheckpoint();
    await this.send({ kind: "release" }).catch(() => {});
    await this.end("wait");
  }

  /** Sends nothing more, and leaves the lock to run out. What was read from a folder as it is removed must not count. */
  abandon(): void {
    this.control.abort("lost" satisfies Interruption);
    this.fallSilent();
  }

  private readonly fail = (error: unknown): void => this.control.abort(error);

  /** This time limit does not keep the process alive, as a timer would after Redis has been given up on. */
  private async saveLastCheckpoint(): Promise<void> {
    const saving = this.saver.end(this.fence.signal.aborted);
    await unlessAborted(saving, AbortSignal.timeout(LAST_CHECKPOINT_MS)).catch(() => {
      this.warn(`its last checkpoint is not saved, since that took over ${LAST_CHECKPOINT_MS / 60_000} minutes`);
    });
  }

  private fallSilent(): void {
    this.ended = true;
    this.fence.abort("lost" satisfies Interruption);
    clearTimeout(this.renewal);
    clearTimeout(this.gathering);
    void this.saver.end(true);
  }

  private async end(how: Parameters<Lock["end"]>[0]): Promise<void> {
    if (this.ended) return;
    this.fallSilent();
    const ending = this.details.lock.end(how);
    void this.shared.folders.discard(this.folder);
    // The next job is asked for on the same connection, so it need not wait for this reply.
    if (how === "wait") await ending;
  }

  private async write(script: Script, args: (string | number | Buffer)[]): Promise<number> {
    if (this.ended) throw new Error("this worker has let go of the trial");
    const { prefix, lock } = this.details;
    const reply = await this.shared.redis.run<number | Interruption>(script, [
      prefix,
      this.job.id,
      lock.token,
      ...args,
    ]);
    if (typeof reply === "number") return reply;
    this.control.abort(reply);
    this.fence.abort(reply);
    throw new Error("the trial is no longer this worker's");
  }

  private sendSoon(): void {
    if (this.ended) return;
    this.gathering ??= setTimeout(() => this.send({ kind: "progress" }).catch(this.fail), GATHER_MS);
  }

  /** One message at a time keeps them in order. Each takes all that has gathered by its turn. */
  private send(message: Message): Promise<unknown> {
    const sending = this.sent.then(() => {
      clearTimeout(this.gathering);
      const { events, text, job } = this;
      [this.events, this.text, this.gathering] = [[], "", undefined];
      const { reconnections } = this.shared.redis;
      // A checkpoint must never be in Redis without the steps that led to it.
      const added = events.flatMap((event) => (event.type === "step" ? [event.step] : []));
      const steps = this.stepsKnownAt === reconnections ? added : [...this.steps.values()];
      this.stepsKnownAt = reconnections;
      if ("outcome" in message) events.push({ type: "finished", trial: job.id, outcome: message.outcome });
      const bundle = "bundle" in message ? message.bundle : undefined;
      return this.write("worker/report", [
        ...[message.kind, JSON.stringify(events), text],
        ...(bundle ? [JSON.stringify(bundle), bundle.blob, bundle.chunks] : ["", "", 0]),
        message.kind === "retry" ? JSON.stringify({ ...message.history, retries: job.retries }) : "",
        ...this.counts,
        this.progress.seconds + (performance.now() - this.takenAt) / 1000,
        ...steps.flatMap((step) => [step.step, JSON.stringify(step)]),
      ]);
    });
    this.sent = sending
      .then(() => this.stepsKnownAt === this.shared.redis.reconnections || this.sendSoon())
      .catch(() => {});
    return sending;
  }

  private readonly warn = once((message) => {
    this.log(`sweep: ${message}\n`);
    this.shared.redis.notify(warning(`trial ${this.job.id.slice(0, 12)}: ${message}`));
  });
}
