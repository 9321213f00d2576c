// The files that a trial's earlier attempts wrote. An attempt that reads one has found its checkpoint there.
import { closeSync, openSync, readSync } from "node:fs";
import { fromDisk, look } from "../../../src/project/names.js";

export class Leftovers {
  private isRead = false;
  /** Whether the tracer has seen a process start, and whether one has run without it. */
  private readonly seen = { traced: false, untraced: false };
  private offset = 0;

  /** `names` are as the tracer's `log` has them. */
  constructor(
    private readonly names: Set<string>,
    private readonly log: string,
  ) {}

  /** Undefined if that cannot be seen. */
  wereRead(): boolean | undefined {
    for (const record of this.isRead ? [] : this.newRecords()) {
      const [event, name] = [record[0], record.slice(1)];
      if (event === "S") this.seen.traced = true;
      else if (event === "b") this.seen.untraced = true;
      else if (event === "w") this.names.delete(name);
      else if (event === "r" && this.names.has(name)) this.isRead = true;
    }
    return this.isRead || (this.seen.traced && !this.seen.untraced ? false : undefined);
  }

  private newRecords(): string[] {
    const added = Buffer.alloc(Math.max(0, (look(this.log)?.size ?? 0) - this.offset));
    if (added.length === 0) return [];
    const file = openSync(this.log, "r");
    readSync(file, added, 0, added.length, this.offset);
    closeSync(file);
    const whole = added.subarray(0, added.lastIndexOf(0) + 1);
    this.offset += whole.length;
    return fromDisk(whole).split("\0");
  }
}
