// Sorts what a trial prints on standard output into steps, notices and log, as src/task/protocol.ts lays down.
import type { Notice, Step } from "../../src/task/protocol.js";
import type { Metrics } from "../../src/task/task.js";

/** Text that runs longer than this without a line end is no step. */
const LONGEST_LINE = 64 * 2 ** 20;
const NOTICES = ["runtime", "result", "failure"];
const NOT_FINITE = /^[+-]?(nan|inf|infinity)$/i;
/** A JSON string, or one of the bare words that Python's json and C's printf write for a number that is not finite. */
const STRING_OR_NOT_FINITE = /"(?:[^"\\]|\\.)*"|(-?\b(?:NaN|nan|Infinity|inf)\b)/g;

export interface Listener {
  /** `nan` names the metrics that were NaN. They are null in the step, as infinite and null ones are. */
  step(step: Step, nan: string[]): void;
  notice(notice: Notice): void;
  log(text: string): void;
}

function parseObject(line: string): Record<string, unknown> | undefined {
  const text = line.trim();
  if (!text.startsWith("{") || !text.endsWith("}")) return undefined;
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

/** The numbers in an object, with those of a nested one named `outer.inner`. */
function numbersIn(object: object, prefix = ""): [string, number | null][] {
  return Object.entries(object).flatMap(([key, value]): [string, number | null][] => {
    const name = prefix + key;
    if (typeof value === "number" || value === null) return [[name, value]];
    if (typeof value === "string" && NOT_FINITE.test(value)) return [[name, /nan/i.test(value) ? Number.NaN : null]];
    return typeof value === "object" && !Array.isArray(value) ? numbersIn(value, `${name}.`) : [];
  });
}

function finite(numbers: [string, number | null][]): Metrics {
  return Object.fromEntries(numbers.map(([name, value]) => [name, Number.isFinite(value) ? value : null]));
}

export class PrintedReader {
  /** Whether some line looked like a Python dict, which is the usual reason for a missing metric. */
  sawPythonDict = false;
  private pending = "";
  private readonly reported = new Map<number, Metrics>();

  /** A line without a `step` counts on from the one before it, and the first from `lastStep`. */
  constructor(
    private readonly listener: Listener,
    private lastStep = 0,
  ) {}

  write(text: string): void {
    // A progress bar ends its lines with a carriage return alone.
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    if (end > 0) {
      this.readLines(this.pending + text.slice(0, end));
      this.pending = "";
    }
    this.pending += text.slice(end);
    if (this.pending.length > LONGEST_LINE) this.end();
  }

  end(): void {
    this.readLines(this.pending);
    this.pending = "";
  }

  private readLines(text: string): void {
    const log = text.split(/(?<=\n|\r(?!\n))/).filter((line) => !this.readMessage(line));
    if (log.some(Boolean)) this.listener.log(log.join(""));
  }

  private readMessage(line: string): boolean {
    const object = parseObject(line);
    if (!object) {
      this.sawPythonDict ||= line.startsWith("{'");
      return false;
    }
    if (NOTICES.includes(object.sweep as string)) {
      const metrics = object.sweep === "result" && { metrics: finite(numbersIn(Object(object.metrics))) };
      this.listener.notice({ ...object, ...metrics } as unknown as Notice);
      return true;
    }
    const { step, ...rest } = object;
    const numbers = numbersIn(rest);
    if (numbers.length === 0) return false;
    this.lastStep = Number.isFinite(step) ? (step as number) : this.lastStep + 1;
    // Programs often print a step's training and validation figures on separate lines.
    const metrics = { ...this.reported.get(this.lastStep), ...finite(numbers) };
    this.reported.set(this.lastStep, metrics);
    const nan = numbers.filter(([, value]) => Number.isNaN(value)).map(([name]) => name);
    this.listener.step({ step: this.lastStep, metrics }, nan);
    return true;
  }
}
