// The JSON export: an array with one trial a line. Its first entry also has `export`, the format and the sweep.

import type { z } from "zod";
import { InputError, messageOf } from "../support/errors.js";
import { readText } from "../support/files/text.js";
import { readsWriter, withReads } from "./export-reads.js";
import { sweepSchema, trialSchemaFor } from "./export-schema.js";
import { publishable } from "./publishable.js";
import type { SweepRecord, SweepResults, TrialRecord } from "./records.js";

/** Rises only when an earlier release would misread the file. */
const FORMAT = 3;

/** A release that reads only format 1 would take folds and generations for seeds, and format 2 has no paused trials. */
function formatFor(trials: TrialRecord[]): number {
  if (trials.some(({ state }) => state === "paused")) return FORMAT;
  return trials.some(({ fold, lineage }) => fold !== undefined || lineage) ? 2 : 1;
}

/** Just under the longest string that Node can hold. */
const MAX_EXPORT_BYTES = 500 * 2 ** 20;

const AGAIN = "Make the file with `sweep export --format json`.";

/** The schema's keys in the schema's order, so that the same results give the same bytes. */
function inOrder<T extends object>(value: T, schema: z.ZodObject): T {
  const entries = Object.keys(schema.shape).map((key) => [key, value[key as keyof T]]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** Earlier releases stored whatever a command printed as its runtime or result. What would not import is left out. */
function importable(trial: TrialRecord): TrialRecord {
  if (trial.task.kind !== "command") return trial;
  const { shape } = trialSchemaFor(trial);
  const printed = Object.keys(trial).filter(
    (key) => /^(runtime|best_step|counts|by_.*)$/.test(key) && !shape[key].safeParse(trial[key as "counts"]).success,
  );
  return { ...trial, ...Object.fromEntries(printed.map((key) => [key, undefined])) };
}

/** The warning that every file made from these trials must carry. */
export function noticeOf(trials: TrialRecord[]): string | undefined {
  const generated = trials.some(({ sources }) => sources.some((source) => source.generated));
  return generated ? "Made from a generated sample: no evidence about the paper." : undefined;
}

export function* exportLines(results: SweepResults): Generator<string> {
  const { sweep, trials } = publishable(results);
  const withListsOnce = readsWriter();
  yield "[\n";
  for (const [index, whole] of trials.entries()) {
    const trial = withListsOnce(whole) as TrialRecord;
    const header = index === 0 && {
      export: { format: formatFor(trials), notice: noticeOf(trials), sweep: inOrder(sweep, sweepSchema) },
    };
    yield `${JSON.stringify({ ...importable(inOrder(trial, trialSchemaFor(trial))), ...header })}${index < trials.length - 1 ? "," : ""}\n`;
  }
  yield "]\n";
}

export function writeExport(results: SweepResults): string {
  return [...exportLines(results)].join("");
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

/** The line where an entry starts, however the array is indented. */
function lineOfEntry(text: string, index: number): number {
  let depth = 0;
  let commas = 0;
  for (const { 0: token, index: offset } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[^\s]/g)) {
    if (depth === 1 && commas === index) return lineAt(text, offset);
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    else if (token === "," && depth === 1) commas++;
  }
  return 1;
}

function parseEntries(text: string, file: string): unknown[] {
  if (!text.trimStart().startsWith("[")) throw new InputError(`this is not a JSON array of trials. ${AGAIN}`, { file });
  try {
    return JSON.parse(text);
  } catch (error) {
    // Node gives a position, or else quotes the ten characters on either side of the fault.
    const [, position, quoted] = /position (\d+)|\.\.\."(.{10,})"(?:\.\.\.)? is not/s.exec(messageOf(error)) ?? [];
    const offset = quoted ? text.indexOf(quoted) + 10 : Number(position ?? text.trimEnd().length);
    const cut = !/\}\s*,?\s*\]\s*$/.test(text);
    const line = position || quoted || cut ? lineAt(text, offset) : undefined;
    const cause = messageOf(error).replace(/\s+/g, " ");
    throw new InputError(`the JSON is ${cut ? "cut short or " : ""}damaged (${cause}). ${AGAIN}`, { file, line });
  }
}

export function readExport(file: string): SweepResults {
  const text = readText(file, MAX_EXPORT_BYTES);
  const entries = parseEntries(text, file) as { export?: { format?: unknown; sweep?: unknown } }[];
  const refuse = (index: number, reason: string): never => {
    throw new InputError(reason, { file, line: lineOfEntry(text, index) });
  };
  const checked = <T extends object>(index: number, what: string, value: unknown, schema: z.ZodObject): T => {
    const issue = schema.safeParse(value).error?.issues[0];
    if (issue) refuse(index, `${[what, issue.path.join(".")].filter(Boolean).join(", ")}: ${issue.message}. ${AGAIN}`);
    return inOrder(value as T, schema);
  };

  const [first, second] = entries.flatMap((entry, index) => (entry?.export ? [index] : []));
  if (entries.length === 0) throw new InputError(`the export has no trials. ${AGAIN}`, { file });
  if (first === undefined) refuse(0, `no entry has the "export" key, which names the sweep. ${AGAIN}`);
  if (second !== undefined) refuse(second, "a second export starts here. Give each as a file of its own.");
  const { format, sweep: record } = entries[first].export ?? {};
  if (typeof format === "number" && format > FORMAT) {
    refuse(
      first,
      `a newer release of sweep wrote this (format ${format}; this one reads up to ${FORMAT}). Upgrade sweep.`,
    );
  }
  if (![1, 2, FORMAT].includes(format as number))
    refuse(first, `export.format must be a number from 1 to ${FORMAT}. ${AGAIN}`);

  const sweep = checked<SweepRecord>(first, "export.sweep", record, sweepSchema);
  const experiments = new Set(sweep.experiments.map(({ name }) => name));
  const places = new Set<string>();
  const trials = entries.flatMap((entry, index) => {
    const trial = checked<TrialRecord>(index, `trial ${index + 1}`, entry, trialSchemaFor(entry));
    if (!experiments.has(trial.experiment)) {
      refuse(index, `trial ${index + 1}: the sweep has no experiment "${trial.experiment}". ${AGAIN}`);
    }
    // An entry that stands twice would count as two seeds.
    const place = JSON.stringify([trial.id, trial.experiment, trial.params]);
    return places.size < places.add(place).size ? [trial] : [];
  });
  return { sweep, trials: withReads(trials) };
}
