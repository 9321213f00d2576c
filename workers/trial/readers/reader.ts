// The interface behind which each source of metrics is read.

/** In order of preference. Each numbers its steps in its own way, so a trial's curve comes from only one. */
export const SOURCES = ["printed", "wandb", "mlflow", "tensorboard", "csv", "dictionaries"] as const;
export type Source = (typeof SOURCES)[number];

/** A value may be NaN or infinite here. */
export type Values = [name: string, value: number | null][];

export interface Reading {
  source: Source;
  /** Which process of a distributed program it came from, if that is known. */
  rank?: number;
  /** Tells apart the runs that one trial logs. */
  run?: string;
  /** Whether that run is a part of the trial's own, such as one fold. */
  isPart?: boolean;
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
  /** A number came in quotes, which makes it text. */
  quoted?(name: string, text: string): void;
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
export function numbersIn(
  object: unknown,
  listener: Omit<Listener, "reading">,
  prefix = "",
  found: Values = [],
): Values {
  if (typeof object !== "object" || object === null || Array.isArray(object)) return found;
  for (const [key, given] of Object.entries(object)) {
    const name = prefix + key;
    const value = typeof given === "string" && NOT_FINITE.test(given) ? parseNumber(given) : given;
    if (typeof value === "string" && DECIMAL.test(value.trim().replace(/%$/, ""))) listener.quoted?.(name, value);
    if (typeof value !== "number" && typeof value !== "object") continue;
    if (name.length > LONGEST_NAME) listener.warn(`metrics whose names exceed ${LONGEST_NAME} characters are left out`);
    else if (typeof value === "number" || value === null) found.push([name, value]);
    else numbersIn(value, listener, `${name}.`, found);
  }
  return found;
}

/** Keys whose value may say which split a line's numbers are of. */
const LABELS = ["split", "phase", "stage", "mode", "set", "subset", "partition"];

function splitOf(object: Record<string, unknown>): string | undefined {
  return LABELS.flatMap((key) => /^(train|test)(ing)?$/i.exec(String(object[key]))?.[1].toLowerCase() ?? [])[0];
}

/**
 * The reading that a printed object or a row makes, if it has numbers. Those of one that is labelled `train` or `test`
 * get that before their names, so that they never pass for validation scores. Each `fold` is a run.
 */
export function readingOf(
  source: Source,
  { step, ...rest }: Record<string, unknown>,
  unnumbered: "next" | "fitting",
  listener: Listener,
): Reading | undefined {
  const split = splitOf(rest);
  const values = numbersIn(rest, listener).map(([name, value]): Values[number] => {
    const isOfSplit = split && !name.includes(split) && !/^(epoch|fold|lr|iter\w*)$/.test(name);
    return [isOfSplit ? `${split}_${name}` : name, value];
  });
  if (values.length === 0) return undefined;
  const fold = Number.isInteger(rest.fold) && { run: String(rest.fold), isPart: true };
  // Another `rank` than 0 may be a model's or a metric. Its line is still passed over once rank 0 has the metric.
  const rank = [rest.global_rank, rest.local_rank, rest.rank === 0 && 0].find(Number.isInteger) as number | undefined;
  return { source, rank, step: Number.isFinite(step) ? (step as number) : unnumbered, values, ...fold };
}
