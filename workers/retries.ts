// Takes a claimed trial as far as it goes on this worker: to its outcome, or to the point where another should try it.
import type { Claim, FailureHistory, FailureKind, Interruption } from "../src/queue/claim.js";
import type { TrialOutcome } from "../src/queue/queue.js";
import { messageOf } from "../src/support/errors.js";
import { explainDiskError, isDiskFull, isDiskTrouble } from "../src/support/files/disk.js";
import { unlessAborted } from "../src/support/waiting.js";
import { MachineFailure, TrialFailure, WorkerTrouble } from "../src/task/failures.js";
import type { TrialRun } from "./trial/attempts.js";

/** A worker's death uses no retry, but a trial that brings down each of its workers must not do so for ever. */
const MOST_DEATHS = 20;

/** A trial that seems to be crowded out of its memory this often is doing that to itself. */
const MOST_SHORTAGES = 3;

/** The pool's side of a trial's failures. */
export interface RetryPolicy {
  /** As in a `Failure`. */
  sites: string[];
  host: string;
  /** Whether the worker's own troubles end it, as they do in a process that has a user in front of it. */
  atHome: boolean;
  /** Which memory the attempt ran out of, if it did so beside others. */
  shortage(reason: string): Promise<FailureKind | undefined>;
  /** Who makes the next attempt, if anybody. */
  decide(history: FailureHistory, kind: FailureKind): Promise<"here" | "elsewhere" | undefined>;
}

/** How a claim ended. */
export type Ending = TrialOutcome | Interruption | { handedOver: string };

/** Undefined for an error that ends the worker. */
function kindOf(error: unknown, atHome: boolean): FailureKind | undefined {
  if (error instanceof WorkerTrouble || isDiskFull(error)) return atHome ? undefined : "worker";
  if (isDiskTrouble(error)) return undefined;
  // Any other error must not end the worker, or one trial could end one worker after another.
  return error instanceof TrialFailure && !(error instanceof MachineFailure) ? "trial" : "machine";
}

/** The memories that a trial has run out of beside others, and must now have to itself. */
export function shortagesIn(history: FailureHistory | undefined): FailureKind[] {
  return (history?.failures ?? []).flatMap(({ kind }) => (kind === "full card" || kind === "full host" ? kind : []));
}

function withFailure(
  { crashes, failures }: FailureHistory,
  { sites, host }: RetryPolicy,
  kind: FailureKind,
  reason: string,
): FailureHistory {
  const earlier = failures.find((failure) => failure.sites.join() === sites.join());
  const added = kind === "worker" ? 0 : 1;
  const failure = { sites, host, kind, count: (earlier?.count ?? 0) + added };
  return { crashes: crashes + added, failures: [...failures.filter((other) => other !== earlier), failure], reason };
}

export async function failTrial(claim: Claim, trial: TrialRun, error: string): Promise<TrialOutcome> {
  claim.log(`sweep: failed: ${error}\n`);
  const outcome = trial.outcome("failed", { error });
  await claim.finish(outcome);
  return outcome;
}

export async function runWithRetries(claim: Claim, trial: TrialRun, policy: RetryPolicy): Promise<Ending> {
  const { signal } = claim.control;
  let history: FailureHistory = claim.progress;
  if (claim.progress.deaths >= MOST_DEATHS) {
    const cause = "It may use up their memory. If they were pre-empted, have it save a checkpoint more often.";
    return failTrial(claim, trial, `${MOST_DEATHS} workers in a row died while they ran this trial. ${cause}`);
  }
  for (let restored = false; ; restored = true) {
    let kind: FailureKind | undefined = "crash";
    let reason: string;
    try {
      if (!restored) await unlessAborted(claim.restore(), signal);
      const attempt = await trial.attempt(history.crashes);
      if ("result" in attempt) {
        const outcome = trial.outcome("completed", attempt);
        await claim.finish(outcome);
        return outcome;
      }
      reason = attempt.crash;
    } catch (error) {
      kind = kindOf(error, policy.atHome);
      if (signal.aborted || !kind) throw error;
      reason = messageOf(explainDiskError(error, claim.folder));
    }
    const mayBeCrowded = kind !== "worker" && shortagesIn(history).length < MOST_SHORTAGES;
    const shortage = mayBeCrowded && (await unlessAborted(policy.shortage(reason), signal));
    if (shortage) {
      claim.log(`sweep: the trial ran out of memory beside others, and waits to be tried alone: ${reason}\n`);
      const failure = { sites: [], host: "", kind: shortage, count: 0 };
      await claim.handOver({ crashes: history.crashes, failures: [...history.failures, failure], reason });
      return { handedOver: reason };
    }
    history = withFailure(history, policy, kind, reason);
    const next = await unlessAborted(policy.decide(history, kind), signal);
    if (!next) return failTrial(claim, trial, reason);
    if (next === "here" && kind === "crash") {
      claim.log(`sweep: attempt ${trial.attempts} failed, and another follows: ${reason}\n`);
      continue;
    }
    claim.log(`sweep: the trial failed on ${policy.sites.join(" and ")}, and waits to be tried elsewhere: ${reason}\n`);
    await claim.handOver(history);
    return { handedOver: reason };
  }
}

/** Ends the claim however `work` goes. Throws, with the trial given back, if the worker cannot go on. */
export async function endClaim(claim: Claim, trial: TrialRun, work: Promise<Ending>): Promise<Ending> {
  try {
    return await work;
  } catch (error) {
    const reason: unknown = claim.control.signal.reason ?? error;
    if (reason instanceof TrialFailure) return failTrial(claim, trial, reason.message);
    if (reason === "stopped" || reason === "paused") await claim.finish(trial.outcome(reason));
    else await claim.giveBack();
    if (typeof reason !== "string") throw reason;
    return reason as Interruption;
  }
}
