// Gives a trial further attempts after a crash, and decides whose fault a failure is.
import { type Claim, TrialFailure } from "../src/queue/claim.js";
import { isDiskTrouble } from "../src/queue/folder.js";
import type { TrialOutcome } from "../src/queue/queue.js";
import { messageOf } from "../src/support/errors.js";
import { unlessAborted } from "../src/support/waiting.js";
import type { TrialRun } from "./trial/attempts.js";

/** Throws when the claim is interrupted, and when the fault is the worker's, such as a full disk. */
export async function runWithRetries(claim: Claim, trial: TrialRun): Promise<TrialOutcome> {
  let crashes = claim.progress.crashes;
  try {
    await unlessAborted(claim.restore(), claim.control.signal);
    for (;;) {
      const attempt = await trial.attempt(crashes);
      if ("result" in attempt) return trial.outcome("completed", attempt);
      if (++crashes > claim.job.retries) throw new TrialFailure(attempt.crash);
      claim.log(`sweep: attempt ${trial.attempts} failed, and another follows: ${attempt.crash}\n`);
    }
  } catch (error) {
    // Any other error is put down to the trial, which would otherwise end one worker after another.
    if (claim.control.signal.aborted || isDiskTrouble(error)) throw error;
    claim.log(`sweep: failed: ${messageOf(error)}\n`);
    return trial.outcome("failed", { error: messageOf(error) });
  }
}
