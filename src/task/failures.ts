// Who is to blame for an attempt that failed, and so where another may be made.
import { InputError, messageOf } from "../support/errors.js";

/** A failure that another attempt would repeat. */
export class TrialFailure extends Error {}

/** A failure that another attempt on this machine would repeat, though one on another machine may not. */
export class MachineFailure extends TrialFailure {}

/** The worker cannot store or fetch a trial's files for now. No trial fails for that. */
export class WorkerTrouble extends InputError {}

/** A store that this worker cannot use is no fault of the trial. */
export function blameWorker(error: unknown): never {
  throw error instanceof InputError ? new WorkerTrouble(messageOf(error)) : error;
}
