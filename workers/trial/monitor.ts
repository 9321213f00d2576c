// Watches the process of one attempt: reads it, and ends it when it must not go on.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { FileSet } from "../../src/artifacts/file-set.js";
import type { Claim } from "../../src/queue/claim.js";
import { messageOf } from "../../src/support/errors.js";
import { TrialFailure } from "../../src/task/failures.js";
import { Child, type ChildRequest, type Ending, isBySigterm, setLongTimeout } from "./child.js";
import type { Readout } from "./readout.js";
import type { Supervisor } from "./supervisor.js";

const POLL_MS = 100;
/** A longer gap between two polls means that the worker itself was suspended, and perhaps the trial with it. */
const LONGEST_POLL_MS = 1000;
/** A machine that shuts down signals its processes one after another, and the worker may hear of it after its trial. */
const SHUTDOWN_MS = 1000;
/** The share of its time that a trial which exited with 0 waits for such a signal, with and without a checkpoint. */
const DOUBT = { saved: 0.5, unsaved: 0.02 };
/** A program that prints a step and then saves has begun to by now. */
const SAVING_BEGINS_MS = 1000;
const SAVING_ENDS_MS = 60_000;
const STEPS_BEFORE_PAUSE = 2;

export class Monitor {
  /** Why the trial has failed, whatever its process says. */
  failure?: string;
  /** Whether the program was ended for running past its segment, which is no fault. */
  overran = false;
  /** Whether it ended by itself, and well, before a stop or a pause could reach it. */
  wasDone = false;
  private readonly child: Child;
  private readonly startedAt = performance.now();
  private steps = { count: 0, at: this.startedAt, ms: 0 };
  private polledAt = this.startedAt;
  private silentMs = 0;
  private hung = false;
  private hasEnded = false;
  private polling?: Promise<void>;

  constructor(
    private readonly claim: Claim,
    private readonly readout: Readout,
    request: Omit<ChildRequest, "printed">,
    supervisor: Supervisor,
  ) {
    const printed: ChildRequest["printed"] = (stream, text) => {
      this.silentMs = 0;
      try {
        if (this.failure === undefined) readout.printed(stream, text);
        this.review();
      } catch (error) {
        this.unreadable(error);
      }
    };
    this.child = new Child({ ...request, printed }, supervisor);
  }

  /** `seconds` is the time that earlier attempts have taken. */
  async finish(seconds: number): Promise<Ending> {
    const { child, claim } = this;
    const { signal } = claim.control;
    const { maxSeconds } = claim.job;
    let isAtRest = false;
    // What a trial saves is of no use once another worker has it, or this one's disk has failed.
    const interrupt = (): void => {
      if (signal.reason === "paused")
        void this.untilSaved().then((isQuiet) => {
          isAtRest = isQuiet;
          child.terminate();
        });
      else if (signal.reason === "stopped" || signal.reason === "leaving") child.terminate();
      else child.kill();
    };
    signal.addEventListener("abort", interrupt);
    if (signal.aborted) interrupt();
    let isLate = false;
    const timeUp = (): void => {
      isLate = true;
      child.terminate();
    };
    const deadline = maxSeconds === undefined ? undefined : setLongTimeout(timeUp, maxSeconds - seconds);
    const poller = setInterval(() => this.poll(), POLL_MS);
    const ending = await child.ending.finally(() => {
      this.hasEnded = true;
      signal.removeEventListener("abort", interrupt);
      clearTimeout(deadline);
      clearInterval(poller);
    });
    await this.polling;
    await this.readout.end().catch((error) => this.unreadable(error));
    this.review();
    if (isLate) this.failure ??= `the trial ran for longer than its limit of ${maxSeconds} s (budget.trial_time)`;
    const isAmiss = isLate || this.overran || this.hung || this.failure !== undefined;
    const doubtMs = isAmiss || signal.aborted ? 0 : await this.doubtMs(ending, seconds);
    await (doubtMs >= POLL_MS / 10 ? sleep(doubtMs, undefined, { signal }).catch(() => {}) : nextTurn());
    const isWhole = ending.how === "exited" || child.handledSigterm || isAtRest;
    if (signal.aborted && isWhole && !child.wasKilled) claim.saved();
    this.wasDone = signal.reason === "paused" && !child.wasTerminated && ending.how === "exited" && ending.status === 0;
    return this.hung ? { how: "hung" } : ending;
  }

  /** How long to wait for a signal to this worker, which would mean that the trial was cut short. */
  private async doubtMs(ending: Ending, earlierSeconds: number): Promise<number> {
    if (isBySigterm(ending)) return SHUTDOWN_MS;
    if (ending.how !== "exited" || ending.status !== 0 || this.readout.notices.result) return 0;
    if (this.claim.job.metric && this.steps.count === 0) return SHUTDOWN_MS * DOUBT.saved;
    const ranMs = 1000 * earlierSeconds + performance.now() - this.startedAt;
    if (ranMs < POLL_MS) return 0;
    return Math.min(SHUTDOWN_MS, ranMs * ((await this.savedAt()) > 0 ? DOUBT.saved : DOUBT.unsaved));
  }

  /** A pause is decided just after a step, which is when a program writes its checkpoint. False if it still does. */
  private async untilSaved(): Promise<boolean> {
    const lastStep = this.steps.count + STEPS_BEFORE_PAUSE;
    const deadline = performance.now() + SAVING_ENDS_MS;
    while (!this.hasEnded && this.steps.count < lastStep && performance.now() < deadline) {
      const quietMs = Math.min(SAVING_BEGINS_MS, this.steps.ms / 2);
      const sinceSaving = Math.abs(Date.now() - (await this.savedAt()));
      const restMs = quietMs - Math.min(sinceSaving, performance.now() - this.steps.at);
      if (restMs <= 0) return true;
      await sleep(restMs);
    }
    return false;
  }

  /** When the checkpoint last changed, or 0 if there is none. */
  private async savedAt(): Promise<number> {
    const files = await FileSet.take(this.claim.folder, ["checkpoint"]).catch(() => undefined);
    files?.close();
    return files?.modifiedAt ?? 0;
  }

  private poll(): void {
    this.silentMs += Math.min(performance.now() - this.polledAt, LONGEST_POLL_MS);
    this.polledAt = performance.now();
    const heard = (): void => {
      this.silentMs = 0;
    };
    this.polling ??= this.readout
      .poll(heard)
      .then(() => this.review())
      .then(() => this.checkSilence())
      .catch((error) => this.unreadable(error))
      .finally(() => {
        this.polling = undefined;
      });
  }

  private async checkSilence(): Promise<void> {
    const isSilent = (): boolean => this.silentMs >= 1000 * this.claim.job.timeoutSeconds;
    // What waits in the pipes is read within one turn of the event loop.
    if (isSilent()) await nextTurn();
    if (!isSilent() || this.hasEnded || this.child.isEnding) return;
    this.hung = true;
    this.child.kill();
  }

  private review(): void {
    const { curve } = this.readout;
    const [count, now] = [curve?.steps.size ?? 0, performance.now()];
    if (count > this.steps.count)
      this.steps = { count, at: now, ms: (now - this.steps.at) / (count - this.steps.count) };
    const name = this.claim.job.metric?.name ?? "";
    // A loss that is NaN never recovers, whereas a score can be NaN (0/0) until the model predicts something.
    if (curve?.nanAt !== undefined && /loss/i.test(name)) this.fail(`"${name}" was NaN at step ${curve.nanAt}`);
    if (curve?.overflow) this.fail(curve.overflow);
    if (curve?.overran) {
      this.overran = true;
      this.child.terminate();
    }
  }

  private unreadable(error: unknown): void {
    this.fail(error instanceof TrialFailure ? error.message : `cannot read the trial's output: ${messageOf(error)}`);
  }

  private fail(reason: string): void {
    this.failure ??= reason;
    this.child.kill();
  }
}
