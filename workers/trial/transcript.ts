// What an attempt printed and logged, kept in its folder while it runs. A trial outlives a killed worker by a moment, in
// which it may save a checkpoint. Its next attempt reads the steps of that moment from here.
import { createReadStream, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Step } from "../../src/task/protocol.js";
import type { Launch } from "../../src/task/task.js";
import { STREAMS, type Stream } from "./child.js";
import type { Readout } from "./readout.js";

export class Transcript {
  private readonly files: Record<Stream | "resumed", string>;

  constructor(folder: string) {
    const [stdout, stderr, resumed] = ["stdout", "stderr", "resumed-after"].map((name) => join(folder, name));
    this.files = { stdout, stderr, resumed };
  }

  /** Gives the files to copy streams to. `earlier` are the steps that the attempt carries on from. */
  begin(earlier: Step[], { readers }: Launch): Partial<Record<Stream, string>> {
    const { stdout, stderr } = this.files;
    this.carryOnFrom(earlier);
    return readers?.patterns.length ? { stdout, stderr } : { stdout };
  }

  carryOnFrom(earlier: Step[]): void {
    if (earlier.length > 0) writeFileSync(this.files.resumed, String(earlier[earlier.length - 1].step));
  }

  /** Reads an attempt that was cut off once more, as it was read then, given all the steps that are known now. */
  async replay(steps: Step[], open: (earlier: Step[]) => Readout): Promise<Step[]> {
    const { files } = this;
    if (!existsSync(files.stdout)) return [];
    const after = existsSync(files.resumed) ? Number(readFileSync(files.resumed, "utf8")) : Number.NEGATIVE_INFINITY;
    const readout = open(steps.filter(({ step }) => step <= after));
    for (const stream of STREAMS.filter((name) => existsSync(files[name]))) {
      for await (const text of createReadStream(files[stream], "utf8")) readout.printed(stream, text);
    }
    await readout.poll(() => {});
    return [...(readout.curve?.steps.values() ?? [])];
  }

  clear(): void {
    for (const file of Object.values(this.files)) rmSync(file, { force: true });
  }
}
