// A trial that runs on the coordinator's machine. Its checkpoint and a journal of its progress lie in `work/TRIAL/` of
// the sweep folder until it ends, so that the next `sweep run` carries on from there however this one is ended.
import { appendFileSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { changedInput, hasContent } from "../../artifacts/inputs.js";
import { TrialFailure } from "../../task/failures.js";
import type { Step } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import type { Claim, FailureHistory, Progress } from "../claim.js";
import type { SweepFolder } from "../folder.js";
import type { TrialEvent, TrialJob, TrialOutcome } from "../queue.js";
import type { TrialFolders } from "../trial-folders.js";

const JOURNAL = "journal.v1.jsonl";

type Entry = Partial<Omit<Progress, "steps">> & { step?: Step };

function readJournal(path: string): Progress {
  const progress: Progress = { attempts: 0, crashes: 0, failures: [], deaths: 0, seconds: 0, steps: [] };
  for (const line of existsSync(path) ? readFileSync(path, "utf8").split("\n") : []) {
    try {
      const { step, ...counts }: Entry = JSON.parse(line);
      Object.assign(progress, counts);
      if (step) progress.steps.push(step);
    } catch {
      // A line that a kill or a full disk cut short.
    }
  }
  return progress;
}

interface Queue {
  folders: TrialFolders;
  emit(event: TrialEvent): void;
  putBack(job: TrialJob, history?: FailureHistory): void;
}

export class LocalClaim implements Claim {
  readonly control = new AbortController();
  readonly folder: string;
  readonly progress: Progress;
  private readonly takenAt = performance.now();

  constructor(
    readonly job: TrialJob,
    private readonly worker: string,
    private readonly sweepFolder: SweepFolder,
    private readonly queue: Queue,
    history?: FailureHistory,
  ) {
    this.folder = sweepFolder.trialPath("work", job.id);
    this.progress = { ...readJournal(join(this.folder, JOURNAL)), ...history };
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

  log(text: string): void {
    this.write(() => this.sweepFolder.appendLog(this.job.id, text));
  }

  /** The checkpoint stays where it is. */
  saved(): void {}

  async finish(outcome: TrialOutcome): Promise<void> {
    if (outcome.state === "completed") await this.sweepFolder.keepModel(this.job.id, join(this.folder, "output"));
    this.queue.emit({ type: "finished", trial: this.job.id, outcome });
  }

  async handOver(history: FailureHistory): Promise<void> {
    this.queue.putBack(this.job, history);
  }

  async giveBack(): Promise<void> {
    this.queue.putBack(this.job);
    if (!existsSync(join(this.folder, JOURNAL))) await this.queue.folders.discard(this.folder);
  }

  private record(entry: Entry): void {
    this.write(() => {
      try {
        appendFileSync(join(this.folder, JOURNAL), `\n${JSON.stringify(entry)}`);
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
