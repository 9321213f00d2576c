// Reads what the hook in python/ has seen a program do, such as log to wandb. The hook appends JSON lines to a file,
// which reaches us from any descendant of the trial, whatever has become of its standard output.
import { createReadStream, statSync } from "node:fs";
import { bracedText, parseObject } from "./lines.js";
import { type Listener, labelsIn, numbersIn, type Reader, type Reading, SOURCES } from "./reader.js";

/** What the hook says besides metrics, with the process that says it. */
export type Note = { process: number } & (
  | { note: "arrived" | "parses" }
  | { note: "took"; value: "seed" | "fold" }
  | { note: "unread"; value: { names: string[]; arguments: string[] } }
  /** A program before a shell's pipe ended with this status. */
  | { note: "piped"; value: number }
  /** A part of the program failed with this status, and the program may yet go on. */
  | { note: "crashed"; value: number }
  /** The sweep's metric was logged as this text. */
  | { note: "quoted"; value: string }
  /** From wandb's `define_metric`. A name may end in `*`. */
  | { note: "aggregates"; value: { name: string; kinds: string[] } }
  | { note: "printed"; value: { rank: number; stream: "stdout" | "stderr"; line: string } }
);

export class HookReader implements Reader {
  /** wandb's own count of steps, by rank and run. It is kept here so that it runs on over several processes. */
  private readonly counts = new Map<string, number>();

  /** Whether the first run had no group or type. It is then the trial's own, as it is the sweep's in W&B. */
  private hasPlainRun?: boolean;

  constructor(
    private readonly listener: Listener,
    private readonly firstStep: number,
    private readonly noted: (note: Note) => void,
  ) {}

  read(lines: string[]): string[] {
    for (const line of lines) {
      const entry = parseObject(bracedText(line) ?? "") ?? {};
      if (entry.note) this.noted(entry as Note);
      const source = SOURCES.find((name) => name === entry.source);
      if (!source) continue;
      const rank = Number.isInteger(entry.rank) ? (entry.rank as number) : 0;
      const run = String(entry.run ?? "");
      let step: Reading["step"] = Number.isFinite(entry.step) ? (entry.step as number) : "fitting";
      if (typeof entry.commit === "boolean") {
        const count = this.counts.get(`${rank} ${run}`) ?? this.firstStep;
        if (step === "fitting") step = count;
        this.counts.set(`${rank} ${run}`, Math.max(count, step + Number(entry.commit)));
      }
      const [values, summary] = [entry.metrics, entry.summary].map((object) => numbersIn(object, this.listener));
      const labels = labelsIn([["its split", entry.split]]);
      if (source === "wandb") this.hasPlainRun ??= entry.part !== true;
      const isPart = entry.part === true && (source !== "wandb" || this.hasPlainRun);
      this.listener.reading({ source, rank, run, isPart, step, values, summary, labels });
    }
    return [];
  }
}

/** A file that another process appends to, and that need not exist yet. */
export class GrowingFile {
  private offset = 0;

  constructor(private readonly path: string) {}

  private size(): number {
    return statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
  }

  hasUnread(): boolean {
    return this.size() > this.offset;
  }

  /** The text that has been added since the last call. The hook writes ASCII alone. */
  async *added(): AsyncGenerator<string> {
    const size = this.size();
    if (size <= this.offset) return;
    const start = this.offset;
    this.offset = size;
    yield* createReadStream(this.path, { start, end: size - 1, encoding: "latin1" });
  }
}
