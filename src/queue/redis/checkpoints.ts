// Saves a running trial's checkpoint after each step, in the background. Training never waits for Redis: when saving
// falls behind, or the budget is spent, only the latest checkpoint is saved.
import { Bell } from "../../support/waiting.js";
import { Snapshot } from "./blobs.js";

/** A program that prints a step and then saves has usually begun to by now. */
const SECOND_LOOK_MS = 1000;
const QUIET_MS = 500;
const RETRY_MS = 1000;
const LONGEST_REST_MS = 30_000;

export class CheckpointSaver {
  private readonly bell = new Bell();
  private next?: Snapshot;
  private saved = "";
  private saving?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private soon?: NodeJS.Immediate;
  private ended = false;

  /** `save` gives false when there is no room for now. */
  constructor(
    private readonly folder: string,
    private readonly save: (snapshot: Snapshot) => Promise<boolean>,
    private readonly fail: (error: unknown) => void,
  ) {}

  afterStep(): void {
    this.soon ??= setImmediate(() => {
      this.soon = undefined;
      this.look(0);
      this.lookLater();
    });
  }

  /** Takes no further checkpoint. Settles once the last one that was taken is saved, or at once with `discard`. */
  async end(discard: boolean): Promise<void> {
    this.ended = true;
    clearImmediate(this.soon);
    clearTimeout(this.timer);
    if (discard) this.replaceNext(undefined);
    this.bell.ring();
    await this.saving;
  }

  private lookLater(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.look(QUIET_MS), SECOND_LOOK_MS).unref();
  }

  private look(quietMs: number): void {
    try {
      // The output folder goes along, since a program may keep its best model so far there.
      const snapshot = new Snapshot(this.folder, ["checkpoint", "output"]);
      const stillWriting = quietMs > 0 && Math.abs(Date.now() - snapshot.modifiedAt) < quietMs;
      if (stillWriting) this.lookLater();
      if (stillWriting || !snapshot.stamp || snapshot.stamp === this.saved) {
        snapshot.close();
        return;
      }
      this.replaceNext(snapshot);
      this.saving ??= this.saveAll().catch(this.fail);
    } catch (error) {
      this.fail(error);
    }
  }

  private replaceNext(snapshot: Snapshot | undefined): void {
    this.next?.close();
    this.next = snapshot;
  }

  private async saveAll(): Promise<void> {
    for (let snapshot = this.next; snapshot; snapshot = this.next) {
      this.next = undefined;
      const started = performance.now();
      const done = await this.saveOne(snapshot);
      if (done || this.next || this.ended) snapshot.close();
      else this.next = snapshot;
      // Resting keeps a trial with quick steps from spending its worker's time and bandwidth on checkpoints.
      const rest = done ? Math.min(3 * (performance.now() - started), LONGEST_REST_MS) : RETRY_MS;
      if (!this.ended) await this.bell.wait(rest);
    }
    this.saving = undefined;
  }

  private async saveOne(snapshot: Snapshot): Promise<boolean> {
    if (snapshot.stamp === this.saved || !snapshot.isIntact()) return true;
    const done = await this.save(snapshot).catch((error) => {
      snapshot.close();
      throw error;
    });
    if (done) this.saved = snapshot.stamp;
    return done;
  }
}
