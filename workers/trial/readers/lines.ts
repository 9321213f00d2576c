// Cuts a stream into lines for its readers, and finds the object that a line holds.
import { stripVTControlCharacters } from "node:util";
import type { Listener, Reader } from "./reader.js";

/** Text that runs longer than this without a line end holds no metrics. Parsing it would hold up the worker. */
const LONGEST_LINE = 16 * 2 ** 20;
/** The ends of tqdm's bars, with and without a total, and the backspaces of Keras's. */
const PROGRESS_BAR = /%\||(it\/s|s\/it)[\],]|[\b]/;
const LONGEST_BAR = 2000;
/** A JSON string, or one of the bare words that Python's json and C's printf write for a number that is not finite. */
const STRING_OR_NOT_FINITE = /"(?:[^"\\]|\\.)*"?|(-?\b(?:NaN|nan|Infinity|inf)\b)/g;

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text);
  } catch {
    try {
      return JSON.parse(text.replace(STRING_OR_NOT_FINITE, (match, bare) => (bare ? `"${bare}"` : match)));
    } catch {
      return undefined;
    }
  }
}

/** A line's text from `{` to `}`, if that is all of it. */
export function bracedText(line: string): string | undefined {
  const text = line.trim();
  return text.startsWith("{") && text.endsWith("}") ? text : undefined;
}

export class Lines {
  private pending = "";
  private afterReturn = false;

  constructor(
    private readonly readers: Reader[],
    private readonly listener: Pick<Listener, "warn">,
  ) {}

  /** Gives the text of the finished lines that no reader took. */
  write(text: string): string {
    // A progress bar ends its lines with a carriage return alone.
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const finished = end > 0 ? this.pending + text.slice(0, end) : "";
    this.pending = end > 0 ? text.slice(end) : this.pending + text;
    const log = this.read(finished);
    if (this.pending.length <= LONGEST_LINE) return log;
    const overlong = this.pending;
    this.pending = "";
    if (overlong.startsWith("{")) this.listener.warn("a line of more than 16 MB is not read for metrics");
    return log + overlong;
  }

  end(): string {
    const last = this.pending;
    this.pending = "";
    return this.read(last);
  }

  private read(text: string): string {
    if (!text) return "";
    const lines = text.split(/(?<=\n|\r(?!\n))/).flatMap((line) => this.partFromBar(line));
    return this.readers.reduce((rest, reader) => reader.read(rest), lines).join("");
  }

  /** What is printed while a progress bar is open shares its line. */
  private partFromBar(line: string): string[] {
    const { afterReturn } = this;
    this.afterReturn = line.endsWith("\r");
    const start = line.indexOf("{");
    if (start <= 0 || start > LONGEST_BAR) return [line];
    const bar = line.slice(0, start);
    const isBar = afterReturn || PROGRESS_BAR.test(bar) || stripVTControlCharacters(bar) === "";
    return isBar && bar.trim() ? [bar, line.slice(start)] : [line];
  }
}
