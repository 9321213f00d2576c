// Brings a database's events from Redis to its coordinator. They lie in a stream, where a worker adds an outcome in the
// same fenced step that ends its trial, and stay there until they have been handled.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Artifacts } from "../../artifacts/artifacts.js";
import type { Bundle } from "../../artifacts/bundle.js";
import { messageOf } from "../../support/errors.js";
import { TrialFailure } from "../../task/failures.js";
import type { SweepFolder } from "../folder.js";
import type { EventHandler, TrialEvent, TrialOutcome } from "../queue.js";
import { appendToJournal, readJournal } from "../work-folder.js";
import type { Connection } from "./connection.js";
import type { Report } from "./names.js";

const BATCH = 200;
const BLOCK_MS = 2000;
/** A name that was possible on the worker's file system, and is not on this one. */
const BAD_NAME = /\b(ENAMETOOLONG|EILSEQ|EINVAL)\b/;

type Entry = Report & { id: string };

function isTrialsFault(error: unknown): boolean {
  return error instanceof TrialFailure || BAD_NAME.test(messageOf(error));
}

function eventsOf(entry: Entry): TrialEvent[] {
  const events: TrialEvent[] = JSON.parse(entry.events);
  for (const event of events) if (event.type === "finished") event.outcome.steps.sort((a, b) => a.step - b.step);
  const [ms, count] = entry.id.split("-").map(Number);
  return events.map((event) => ({ ...event, order: 1000 * ms + Math.min(count, 999) }));
}

export class EventReader {
  private stopped = false;
  private acknowledging: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly redis: Connection,
    private readonly artifacts: Artifacts,
    private readonly prefix: string,
    private readonly folder: SweepFolder,
  ) {}

  /** Rejects with what `handle` throws, leaving those events for the next coordinator. `ended` gets the trials whose results are acknowledged. */
  async run(handle: EventHandler, ended: (trials: string[]) => void): Promise<void> {
    const blocking = this.redis.another();
    let cursor = await this.acknowledge([]);
    while (!this.stopped) {
      const link = blocking.stream;
      const reply = await this.redis.patiently(() =>
        blocking.xread("COUNT", BATCH, "BLOCK", BLOCK_MS, "STREAMS", `${this.prefix}events`, cursor),
      );
      // Another master may not have got as far as the cursor, and what it has added since would be skipped.
      const found = link && link !== blocking.stream ? undefined : reply?.[0][1];
      const entries = (found ?? []).map(([id, [, trial, , events, , log, , model]]) => {
        return { id, trial, events, log, model };
      });
      if (!this.stopped) await this.writeLogs(entries.filter(({ log }) => log));
      const events = entries.map(eventsOf);
      const lost = new Set<Entry>();
      for (const [index, entry] of entries.entries()) {
        const last = events[index].at(-1);
        if (this.stopped) return;
        if (last?.type !== "finished") await this.fetchPart(entry);
        else if (last.outcome.state === "paused") await this.fetchCheckpoint(entry, last.outcome);
        else if (entry.model && !(await this.fetchModel(entry, last.outcome))) lost.add(entry);
      }
      if (this.stopped) return;
      this.folder.check();
      // No wait may come between handling and acknowledging: what a handler enqueues must reach Redis after both.
      const kept = events.filter((_, index) => !lost.has(entries[index])).flat();
      if (kept.length > 0) handle(kept);
      // A trial that was stopped or paused may be running again by now, if another coordinator read this first.
      const over = kept.flatMap((event) =>
        event.type === "finished" && ["completed", "failed"].includes(event.outcome.state) ? event.trial : [],
      );
      for (const trial of over) rmSync(this.folder.trialPath("work", trial), { recursive: true, force: true });
      const finished = entries.filter((_, index) => events[index].at(-1)?.type === "finished");
      cursor = await this.acknowledge([...entries.filter(({ model }) => model), ...finished], entries.at(-1)?.id);
      ended(over);
    }
  }

  /** Settles once all that was handled is acknowledged. */
  async stop(): Promise<void> {
    this.stopped = true;
    await this.acknowledging;
  }

  private acknowledge(finished: Entry[], last = ""): Promise<string> {
    const trials = finished.flatMap(({ trial, id }) => [trial, id]);
    const cursor = this.redis.run<string>("coordinator/acknowledge", [this.prefix, this.redis.id, last, ...trials]);
    this.acknowledging = cursor;
    return cursor;
  }

  private async writeLogs(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    this.folder.check();
    const sizes = entries.flatMap(({ id, log }) => [id, Buffer.byteLength(log)]);
    const mine = new Set(await this.redis.run<string[]>("coordinator/claim-logs", [this.prefix, ...sizes]));
    for (const { id, trial, log } of entries) if (mine.has(id)) this.folder.appendLog(trial, log);
  }

  /** Whether all the parts have come is seen from the hashes at the end. */
  private async fetchPart({ trial, model }: Entry): Promise<void> {
    if (!model) return;
    const part: Bundle = JSON.parse(model);
    this.folder.make("work");
    await this.artifacts.download(this.prefix, part, this.partialFolder(trial, part)).catch((error) => {
      if (!isTrialsFault(error)) throw error;
    });
  }

  /** Coordinators that share a sweep folder write the parts of one transfer to one place. */
  private partialFolder(trial: string, { transfer }: Partial<Bundle> = {}): string {
    return this.folder.trialPath("work", trial, `.${encodeURIComponent(transfer ?? this.redis.id)}`);
  }

  /** Puts what a paused trial has saved into its work folder. If it saved nothing new, what is there stays. */
  private async fetchCheckpoint({ trial, model }: Entry, { attempts, seconds, steps }: TrialOutcome): Promise<void> {
    const [work, partial] = [this.folder.trialPath("work", trial), this.partialFolder(trial)];
    // Another coordinator of this folder may have been first.
    const isNews = (): boolean => attempts > readJournal(work).attempts;
    this.folder.make("work");
    try {
      const arrived =
        model !== "" && isNews() && (await this.artifacts.download(this.prefix, JSON.parse(model), partial));
      if (!isNews()) return;
      const folder = arrived ? partial : work;
      mkdirSync(folder, { recursive: true });
      appendToJournal(folder, [...steps.map((step) => ({ step })), { attempts, seconds }]);
      if (!arrived) return;
      rmSync(work, { recursive: true, force: true });
      renameSync(partial, work);
      const { store }: Bundle = JSON.parse(model);
      if (store) await this.artifacts.discard(store);
    } finally {
      await rm(partial, { recursive: true, force: true });
    }
  }

  /** False if Redis has lost the model. Its outcome is then dropped too, and the coordinator runs the trial again. */
  private async fetchModel({ trial, model }: Entry, outcome: TrialOutcome): Promise<boolean> {
    const bundle: Bundle = JSON.parse(model);
    const partial = this.partialFolder(trial, bundle);
    try {
      this.folder.make("work");
      if (await this.artifacts.download(this.prefix, bundle, partial)) await this.folder.keepModel(trial, partial);
      // Another coordinator of this folder may have fetched it, and freed it.
      return existsSync(this.folder.trialPath("models", trial));
    } catch (error) {
      if (!isTrialsFault(error)) throw error;
      Object.assign(outcome, {
        state: "failed",
        result: undefined,
        error: `its output cannot be kept: ${messageOf(error)}`,
      });
      return true;
    } finally {
      if (existsSync(partial)) await rm(partial, { recursive: true, force: true });
    }
  }
}
