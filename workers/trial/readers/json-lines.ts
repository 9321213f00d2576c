// Reads the steps and notices that a trial prints on standard output, as src/task/protocol.ts lays down.
import { bracedText, parseObject } from "./lines.js";
import { type Listener, type Reader, readingOf } from "./reader.js";

const NOTICES = ["runtime", "result", "choice", "failure", "crash"] as const;

/** The last notice of each kind, as it was printed, but the first failure. */
export type PrintedNotices = Partial<Record<(typeof NOTICES)[number], Record<string, unknown>>>;

export class JsonLinesReader implements Reader {
  readonly notices: PrintedNotices = {};

  constructor(private readonly listener: Listener) {}

  read(lines: string[]): string[] {
    return lines.filter((line) => !this.take(line));
  }

  private take(line: string): boolean {
    const text = bracedText(line);
    const object = text && parseObject(text);
    if (!object) return false;
    const kind = NOTICES.find((name) => name === object.sweep);
    if (kind) {
      if (kind !== "failure" || !this.notices.failure) this.notices[kind] = object;
      return true;
    }
    const reading = readingOf("printed", object, "next", this.listener);
    if (reading) this.listener.reading(reading);
    return reading !== undefined;
  }
}
