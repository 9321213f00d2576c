// Brings a database's events from Redis to its coordinator. They lie in a stream, where a worker adds an outcome in the
// same fenced step that ends its trial, and stay there until they have been handled.
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Artifacts } from "../../artifacts/artifacts.js";
import { messageOf } from "../../support/errors.js";
import { TrialFailure } from "../../task/failures.js";
import type { SweepFolder } from "../folder.js";
import type { EventHandler, TrialEvent } from "../queue.js";
import type { Connection } from "./connection.js";
import type { Report } from "./names.js";

const BATCH = 200;
const BLOCK_MS = 2000;
/** A name that was possible on the worker's file system, and is not on this one. */
const BAD_NAME = /\b(ENAMETOOLONG|EILSEQ|EINVAL)\b/;

type Entry = Report & { id: string };

function eventsOf(entry: Entry): TrialEvent[] {
  const events: TrialEvent[] = JSON.parse(entry.events);
  for (const event of events) if (event.type === "finished") event.outcome.steps.sort((a, b) => a.step - b.step);
  return events;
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

  /** Rejects with what `handle` throws, leaving those events for the next coordinator. `ended` gets acknowledged trials. */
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
      const lost = new Set<Entry>();
      for (const entry of entries) if (entry.model && !this.stopped && !(await this.fetchModel(entry))) lost.add(entry);
      if (this.stopped) return;
      this.folder.check();
      // No wait may come between handling and acknowledging: what a handler enqueues must reach Redis after both.
      const events = entries.map((entry) => (lost.has(entry) ? [] : eventsOf(entry)));
      if (events.some(({ length }) => length > 0)) handle(events.flat());
      const finished = entries.filter((entry, index) => lost.has(entry) || events[index].at(-1)?.type === "finished");
      cursor = await this.acknowledge(finished, entries.at(-1)?.id);
      ended(finished.map(({ trial }) => trial));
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

  /** False if Redis has lost the model. Its outcome is then dropped too, and the coordinator runs the trial again. */
  private async fetchModel({ trial, model }: Entry): Promise<boolean> {
    const partial = this.folder.trialPath("work", trial, `.${this.redis.id}`);
    try {
      this.folder.make("work");
      if (await this.artifacts.download(this.prefix, JSON.parse(model), partial))
        await this.folder.keepModel(trial, partial);
      // Another coordinator of this folder may have fetched it, and freed it.
      return existsSync(this.folder.trialPath("models", trial));
    } catch (error) {
      if (!(error instanceof TrialFailure || BAD_NAME.test(messageOf(error)))) throw error;
      this.redis.notify(`warning: the output of trial ${trial} is not kept: ${messageOf(error)}`);
      return true;
    } finally {
      if (existsSync(partial)) await rm(partial, { recursive: true, force: true });
    }
  }
}
