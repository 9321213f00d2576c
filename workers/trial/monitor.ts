// Watches the process of one attempt: reads it, and ends it when it must not go on.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Claim } from "../../src/queue/claim.js";
import { messageOf } from "../../src/support/errors.js";
import { TrialFailure } from "../../src/task/failures.js";
import { Child, type ChildRequest, type Ending, setLongTimeout } from "./child.js";
import type { Readout } from "./readout.js";
import type { Supervisor } from "./supervisor.js";

const POLL_MS = 100;
const SHUTDOWN_MS = 1000;

export class Monitor {
  /** Why the trial has failed, whatever its process says. */
  failure?: string;
  /** Whether the program was ended for running past its segment, which is no fault. */
  overran = false;
  private readonly child: Child;
  private polling?: Promise<void>;

  constructor(
    private readonly claim: Claim,
    private readonly readout: Readout,
    request: Omit<ChildRequest, "printed">,
    supervisor: Supervisor,
  ) {
    const printed: ChildRequest["printed"] = (stream, text) => {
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
    // What a trial saves is of no use once another worker has it, or this one's disk has failed.
    const interrupt = (): void => (["stopped", "leaving"].includes(signal.reason) ? child.terminate() : child.kill());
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
      signal.removeEventListener("abort", interrupt);
      clearTimeout(deadline);
      clearInterval(poller);
    });
    await this.polling;
    await this.readout.end().catch((error) => this.unreadable(error));
    this.review();
    if (isLate) this.failure ??= `the trial ran for longer than its limit of ${maxSeconds} s (budget.trial_time)`;
    // A machine that shuts down signals all its processes at once, and the worker may hear of it after its trial.
    const wasTerminated =
      ending.how === "killed" ? ending.signal === "SIGTERM" : ending.how === "exited" && ending.status === 143;
    if (wasTerminated && !isLate && !this.overran) await sleep(SHUTDOWN_MS, undefined, { signal }).catch(() => {});
    else await nextTurn();
    if (signal.aborted && ending.how === "exited" && !child.wasKilled) claim.saved();
    return ending;
  }

  private poll(): void {
    this.polling ??= this.readout
      .poll(() => this.child.heard())
      .then(() => this.review())
      .catch((error) => this.unreadable(error))
      .finally(() => {
        this.polling = undefined;
      });
  }

  private review(): void {
    const { curve } = this.readout;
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
