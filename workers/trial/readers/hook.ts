// Reads what the hook in python/ has seen a program give to wandb, TensorBoard or MLflow. The hook appends JSON lines
// to a file, which reaches us from any descendant of the trial, whatever has become of its standard output.
import { createReadStream, statSync } from "node:fs";
import { bracedText, parseObject } from "./lines.js";
import { type Listener, numbersIn, type Reader, type Reading, SOURCES } from "./reader.js";

export class HookReader implements Reader {
  /** wandb's own count of steps, by rank. It is kept here so that it runs on over several runs and processes. */
  private readonly counts = new Map<number, number>();

  constructor(
    private readonly listener: Listener,
    private readonly firstStep: number,
  ) {}

  read(lines: string[]): string[] {
    for (const line of lines) {
      const entry = parseObject(bracedText(line) ?? "") ?? {};
      const source = SOURCES.find((name) => name === entry.source);
      if (!source) continue;
      const rank = Number.isInteger(entry.rank) ? (entry.rank as number) : 0;
      let step: Reading["step"] = Number.isFinite(entry.step) ? (entry.step as number) : "fitting";
      if (typeof entry.commit === "boolean") {
        const count = this.counts.get(rank) ?? this.firstStep;
        if (step === "fitting") step = count;
        this.counts.set(rank, Math.max(count, step + Number(entry.commit)));
      }
      const [values, summary] = [entry.metrics, entry.summary].map((object) => numbersIn(object, this.listener));
      this.listener.reading({ source, rank, step, values, summary });
    }
    return [];
  }
}

/** A file that another process appends to, and that need not exist yet. */
export class GrowingFile {
  private offset = 0;

  constructor(private readonly path: string) {}

  /** The text that has been added since the last call. The hook writes ASCII alone. */
  async *added(): AsyncGenerator<string> {
    const size = statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= this.offset) return;
    const start = this.offset;
    this.offset = size;
    yield* createReadStream(this.path, { start, end: size - 1, encoding: "latin1" });
  }
}
