// A trial that runs on the coordinator's machine, in its work folder.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { changedInput, hasContent } from "../../artifacts/inputs.js";
import type { Observation } from "../../project/observation.js";
import { TrialFailure } from "../../task/failures.js";
import type { Step } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import type { AttemptUsage } from "../../task/usage.js";
import type { Claim, FailureHistory, Progress } from "../claim.js";
import { hasOutput, type SweepFolder } from "../folder.js";
import type { TrialEvent, TrialJob, TrialOutcome } from "../queue.js";
import type { TrialFolders } from "../trial-folders.js";
import { appendToJournal, JOURNAL, type JournalEntry, readJournal } from "../work-folder.js";

interface Queue {
  folders: TrialFolders;
  emit(event: TrialEvent): void;
  putBack(job: TrialJob, history?: FailureHistory): void;
}

export class LocalClaim implements Claim {
  readonly control = new AbortController();
  readonly folder: string;
  readonly keepsFolder = true;
  readonly progress: Progress & Pick<JournalEntry, "outcome">;
  private readonly takenAt = performance.now();

  constructor(
    readonly job: TrialJob,
    private readonly worker: string,
    private readonly sweepFolder: SweepFolder,
    private readonly queue: Queue,
    history?: FailureHistory,
  ) {
    this.folder = sweepFolder.trialPath("work", job.id);
    this.progress = { ...readJournal(this.folder), ...history };
  }

  async restore(): Promise<void> {
    await this.sweepFolder.forgetModel(this.job.id);
    this.sweepFolder.make("work");
    this.queue.folders.provide(this.folder);
  }

  async locate(input: InputFile): Promise<string> {
    const stats = statSync(input.path, { throwIfNoEntry: false });
    // This process planned the trial, so a file that is older than the process need not be read again.
    const untouched = stats?.size === input.bytes && stats.ctimeMs < performance.timeOrigin;
    if (untouched || (await hasContent(input.path, input))) return input.path;
    throw changedInput(input);
  }

  started(attempt: number, crashes: number): void {
    this.record({ attempts: attempt, crashes });
    this.queue.emit({ type: "started", trial: this.job.id, worker: this.worker, attempt });
  }

  step(step: Step): void {
    this.record({ step, seconds: this.progress.seconds + (performance.now() - this.takenAt) / 1000 });
    this.queue.emit({ type: "step", trial: this.job.id, step });
  }

  used(usage: AttemptUsage): void {
    this.queue.emit({ type: "usage", trial: this.job.id, usage });
  }

  observed(observation: Observation): void {
    this.queue.emit({ type: "observed", trial: this.job.id, observation });
  }

  log(text: string): void {
    this.write(() => this.sweepFolder.appendLog(this.job.id, text));
  }

  /** The checkpoint stays where it is. */
  saved(): void {}

  async finish(outcome: TrialOutcome): Promise<void> {
    if (outcome.state === "completed") {
      const output = join(this.folder, "output");
      const isFilled = await hasOutput(output);
      // From here on, a kill does not make the trial run again.
      this.record({ outcome });
      if (isFilled) await this.sweepFolder.keepModel(this.job.id, output);
    }
    this.queue.emit({ type: "finished", trial: this.job.id, outcome });
  }

  async handOver(history: FailureHistory): Promise<void> {
    this.queue.putBack(this.job, history);
  }

  async giveBack(): Promise<void> {
    this.queue.putBack(this.job);
    if (!existsSync(join(this.folder, JOURNAL))) await this.queue.folders.discard(this.folder);
  }

  private record(entry: JournalEntry): void {
    this.write(() => {
      try {
        appendToJournal(this.folder, [entry]);
      } catch (error) {
        this.sweepFolder.check();
        throw existsSync(this.folder) ? error : new TrialFailure("the trial's own folder was deleted while it ran");
      }
    });
  }

  /** These writes happen in stream callbacks, where an error has nowhere to be thrown to. */
  private write(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.control.abort(error);
    }
  }
}
