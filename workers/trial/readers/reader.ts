// The interface behind which each source of metrics is read.

/** In order of preference. Each numbers its steps in its own way, so a trial's curve comes from only one. */
export const SOURCES = ["printed", "wandb", "mlflow", "tensorboard", "dictionaries"] as const;
export type Source = (typeof SOURCES)[number];

/** A value may be NaN or infinite here. */
export type Values = [name: string, value: number | null][];

export interface Reading {
  source: Source;
  /** Which process of a distributed program it came from. Default: 0. */
  rank?: number;
  /** `next` counts on. `fitting` joins the last step if it adds to that without changing it, and else counts on. */
  step: number | "next" | "fitting";
  values: Values;
  /** Values that belong to the whole trial, and to no step. */
  summary?: Values;
}

export interface Listener {
  reading(reading: Reading): void;
  /** Said once for each trial, however often it is called. */
  warn(message: string): void;
}

/** Reads whole lines, each with its line end. */
export interface Reader {
  /** Gives the lines that remain to be logged. */
  read(lines: string[]): string[];
}

const NOT_FINITE = /^[+-]?(nan|inf|infinity)$/i;
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** This also limits how deep an object is read. */
const LONGEST_NAME = 500;

export function parseNumber(text: string): number | undefined {
  if (NOT_FINITE.test(text)) return /nan/i.test(text) ? Number.NaN : Number.POSITIVE_INFINITY;
  return DECIMAL.test(text) ? Number(text) : undefined;
}

/** The numbers in an object, with those of a nested one named `outer.inner`. */
export function numbersIn(object: unknown, listener: Pick<Listener, "warn">, prefix = "", found: Values = []): Values {
  if (typeof object !== "object" || object === null || Array.isArray(object)) return found;
  for (const [key, given] of Object.entries(object)) {
    const name = prefix + key;
    const value = typeof given === "string" && NOT_FINITE.test(given) ? parseNumber(given) : given;
    if (typeof value !== "number" && typeof value !== "object") continue;
    if (name.length > LONGEST_NAME) listener.warn(`metrics whose names exceed ${LONGEST_NAME} characters are left out`);
    else if (typeof value === "number" || value === null) found.push([name, value]);
    else numbersIn(value, listener, `${name}.`, found);
  }
  return found;
}
