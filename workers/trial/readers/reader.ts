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
  /** What may tell it from other runs' or splits' readings, by key. */
  labels?: [key: string, value: string][];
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
const SPLIT_KEYS = ["split", "phase", "stage", "mode", "set", "subset", "partition"];
const SPLIT =
  /^(?:(train|test)(?:ing)?|val|valid|validation|dev|eval|evaluation)(?:[_ -]?(?:set|data|split|loader|results?|metrics))?$/i;
export const BATCH = /^(mini_?)?batch(_?(id|idx|index|no|num))?$/i;
/** Keys that name one of several runs, or a part of the data. */
const PART_KEY =
  /^(\w+_seed|(cv_?|k_?)?(seed|fold|split|cv)|run|trial|rep|repeat|repetition|replicate?|replica|restart|member|class|cls|label|category|dataset|subset|partition|benchmark|task|subject|lang|language|domain|site|client|group)(_?(id|idx|index|name|no|num|number))?$/i;
/** A line that is labelled so sums the parts up. */
const WHOLE = /^(all|overall|total|mean|avg|average|macro([_ -](avg|average))?)$/i;

/** `train`, `test` or `val`, if the text names a split. */
export function splitNamed(text: string): string | undefined {
  const match = SPLIT.exec(text);
  return match ? (match[1]?.toLowerCase() ?? "val") : undefined;
}

/** The split that a line of text or a file's name speaks of, if it is only one. A script's name says nothing. */
export function splitIn(text: string): string | undefined {
  const words = text.match(/(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)(?![a-z]|\.py)/gi);
  const splits = new Set(words?.map(splitNamed));
  return splits.size === 1 ? [...splits][0] : undefined;
}

export function namesPart(key: string, text: string): boolean {
  return PART_KEY.test(key) && !WHOLE.test(text) && (splitNamed(text) ?? "val") === "val";
}

/** The numbers of `train` or `test` get that before their names, so that they never pass for validation scores. */
export function ofSplit(values: Values, split: string | undefined): Values {
  if (split === undefined || split === "val") return values;
  // A line from the phase of training may still hold a validation score.
  const isKept = (name: string): boolean =>
    name.includes(split) ||
    /^(epoch|fold|lr|iter\w*)$/.test(name) ||
    (split === "train" && /^(val|valid|validation|dev|eval)[_./]/.test(name));
  return values.map(([name, value]) => [isKept(name) ? name : `${split}_${name}`, value]);
}

export function labelsIn(entries: [key: string, value: unknown][]): Reading["labels"] {
  const labels: Reading["labels"] = [];
  for (const [key, value] of entries) {
    if (typeof value === "boolean" && /^(is_?)?train(ing)?$/i.test(key)) labels.push([key, value ? "train" : "val"]);
    if (typeof value !== "string" && !Number.isInteger(value)) continue;
    if (PART_KEY.test(key) || BATCH.test(key) || SPLIT.test(String(value))) labels.push([key, String(value)]);
  }
  return labels.length > 0 ? labels : undefined;
}

/** The reading that a printed object or a row makes, if it has numbers. Each `fold` is a run. */
export function readingOf(
  source: Source,
  { step, ...rest }: Record<string, unknown>,
  unnumbered: "next" | "fitting",
  listener: Listener,
): Reading | undefined {
  const split = SPLIT_KEYS.flatMap(
    (key) => /^(train|test)(ing)?$/i.exec(String(rest[key]))?.[1].toLowerCase() ?? [],
  )[0];
  const values = ofSplit(numbersIn(rest, listener), split);
  if (values.length === 0) return undefined;
  const labels = labelsIn(Object.entries(rest))?.filter(([, text]) => !split || !splitNamed(text));
  const fold = Number.isInteger(rest.fold) && { run: String(rest.fold), isPart: true };
  // Another `rank` than 0 may be a model's or a metric. Its line is still passed over once rank 0 has the metric.
  const rank = [rest.global_rank, rest.local_rank, rest.rank === 0 && 0].find(Number.isInteger) as number | undefined;
  return { source, rank, step: Number.isFinite(step) ? (step as number) : unnumbered, values, labels, ...fold };
}
