// Saves a running trial's checkpoint after each step, in the background. Training never waits for Redis: when saving
// falls behind, or the budget is spent, only the latest checkpoint is saved.
import { Waker } from "../support/waiting.js";
import { FileChanged, FileSet } from "./file-set.js";

/** A program that prints a step and then saves has usually begun to by now. */
const SECOND_LOOK_MS = 1000;
const QUIET_MS = 500;
const RETRY_MS = 1000;
const LONGEST_REST_MS = 30_000;
/** A folder that takes longer than this to list is not listed at every step. */
const QUICK_LOOK_MS = 100;

/** Resting keeps a trial with quick steps from spending its worker's time and bandwidth on checkpoints. */
function restAfter(startedAt: number): number {
  return Math.min(3 * (performance.now() - startedAt), LONGEST_REST_MS);
}

export class CheckpointSaver {
  private readonly waker = new Waker();
  private next?: FileSet;
  private saved = "";
  private looking?: Promise<void>;
  private restsUntil = 0;
  private saving?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private soon?: NodeJS.Immediate;
  private ended?: "keeping" | "discarding";

  /** `save` gives false when there is no room for now. `trouble` gets why a checkpoint could not be saved. */
  constructor(
    private readonly folder: string,
    private readonly save: (fileSet: FileSet) => Promise<boolean>,
    private readonly trouble: (error: unknown) => void,
  ) {}

  afterStep(): void {
    this.soon ??= setImmediate(() => {
      this.soon = undefined;
      this.lookSoon(0);
      this.lookLater();
    });
  }

  /** For a trial whose processes have gone, and have left a whole checkpoint. */
  lookOnceMore(): void {
    this.looking = Promise.resolve(this.looking).then(() => this.look(0));
  }

  /** Takes no further checkpoint. Settles once the last one that was taken is saved, or without it with `discard`. */
  async end(discard: boolean): Promise<void> {
    this.ended = discard ? "discarding" : "keeping";
    clearImmediate(this.soon);
    clearTimeout(this.timer);
    if (discard) this.replaceNext(undefined);
    await this.looking;
    this.waker.wake();
    await this.saving;
  }

  private lookLater(): void {
    clearTimeout(this.timer);
    if (!this.ended) this.timer = setTimeout(() => this.lookSoon(QUIET_MS), SECOND_LOOK_MS).unref();
  }

  private lookSoon(quietMs: number): void {
    const startedAt = performance.now();
    if (startedAt < this.restsUntil) {
      this.lookLater();
      return;
    }
    this.restsUntil = Number.POSITIVE_INFINITY;
    this.looking = this.look(quietMs).then(() => {
      this.restsUntil = performance.now() - startedAt < QUICK_LOOK_MS ? 0 : performance.now() + restAfter(startedAt);
    });
  }

  private async look(quietMs: number): Promise<void> {
    // The output folder goes along, since a program may keep its best model so far there.
    const fileSet = await FileSet.take(this.folder, ["checkpoint", "output"]).catch((error) => {
      this.trouble(error);
    });
    if (!fileSet) return;
    const stillWriting = quietMs > 0 && Math.abs(Date.now() - fileSet.modifiedAt) < quietMs;
    if (stillWriting) this.lookLater();
    if (stillWriting || !fileSet.stamp || fileSet.stamp === this.saved || this.ended === "discarding") {
      fileSet.close();
      return;
    }
    this.replaceNext(fileSet);
    this.saving ??= this.saveAll();
  }

  private replaceNext(fileSet: FileSet | undefined): void {
    this.next?.close();
    this.next = fileSet;
  }

  private async saveAll(): Promise<void> {
    for (let fileSet = this.next; fileSet; fileSet = this.next) {
      this.next = undefined;
      const startedAt = performance.now();
      const done = await this.saveOne(fileSet);
      if (done || this.next || this.ended) fileSet.close();
      else this.next = fileSet;
      if (!this.ended) await this.waker.wait(done ? restAfter(startedAt) : RETRY_MS);
    }
    this.saving = undefined;
  }

  /** False if it is worth trying again. */
  private async saveOne(fileSet: FileSet): Promise<boolean> {
    try {
      if (fileSet.stamp === this.saved || !(await fileSet.isIntact())) return true;
      if (!(await this.save(fileSet))) return false;
      this.saved = fileSet.stamp;
    } catch (error) {
      if (!(error instanceof FileChanged)) this.trouble(error);
    }
    return true;
  }
}
