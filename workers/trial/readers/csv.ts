// Reads the metrics that a program wrote to CSV files of its own, once it has ended.
import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { parse } from "csv-parse/sync";
import { glob } from "tinyglobby";
import { type Listener, ofSplit, parseNumber, type Reading, readingOf, splitIn } from "./reader.js";

const LARGEST_FILE = 16 * 2 ** 20;
/** A file's time may lag the clock by a tick. */
const TICK_MS = 10;
const ROUNDING = 1e-12;
const COUNTERS = /^(step|global_step|iter|iteration|epoch|round|episode)s?$/i;

function rowsOf(text: string): Record<string, string>[] {
  const delimiter = [",", "\t", ";"].find((mark) => text.split("\n", 1)[0].includes(mark));
  const options = { bom: true, trim: true, relaxColumnCount: true, skipEmptyLines: true, skipRecordsWithError: true };
  return parse(text, { ...options, columns: true, delimiter });
}

/** The rows that follow the `old` ones, which a program may also have read and written out again. */
function addedRows(text: string, old: string, metric: string): Record<string, string>[] {
  const added = text.startsWith(old) ? text.slice(old.length).trimStart() : "";
  // A program that appends may write its header each time.
  if (added.split("\n", 1)[0].includes(metric)) return rowsOf(added);
  const [rows, before] = [rowsOf(text), rowsOf(old)];
  const isKept = (row: Record<string, string>, index: number): boolean =>
    Object.entries(typed(row)).every(([name, value]) => isAlike(value, rows[index]?.[name]));
  return before.every(isKept) ? rows.slice(before.length) : rows;
}

/** pandas may write a number back with another last digit, and a missing one as nothing. */
function isAlike(old: unknown, text: string | undefined): boolean {
  if (typeof old !== "number" || !Number.isFinite(old)) return text !== undefined;
  return Math.abs(old - Number(text)) <= ROUNDING * Math.abs(old);
}

/** Gives what a file held before the trial, if the trial may have kept that. */
export type Originals = (path: string) => Promise<string | undefined>;

/** Reads the files under `folders` that were written after `since` and have a column for the metric. */
export async function readCsvFiles(
  folders: string[],
  since: number,
  metric: string,
  listener: Listener,
  originalOf?: Originals,
): Promise<void> {
  const found = folders.map((cwd) =>
    glob("**/*.{csv,tsv}", { cwd, absolute: true, followSymbolicLinks: false, ignore: ["**/node_modules"] }),
  );
  const files = new Map<string, Reading[]>();
  for (const path of [...new Set((await Promise.all(found)).flat())].sort()) {
    const { mtimeMs = 0, size = 0 } = (await stat(path).catch(() => undefined)) ?? {};
    if (mtimeMs < since - TICK_MS) continue;
    if (size > LARGEST_FILE) {
      listener.warn("a CSV file of more than 16 MB is not read for metrics");
      continue;
    }
    const [text, old] = [await readFile(path, "utf8"), await originalOf?.(path)];
    const rows = old ? addedRows(text, old, metric) : rowsOf(text);
    const columns = Object.keys(rows[0] ?? {});
    if (!columns.includes(metric)) continue;
    const counters = columns.filter((name) => COUNTERS.test(name));
    if (counters.length === 0 && rows.length > 1) {
      // Its rows may be examples, of which the best is no score.
      listener.warn(`a CSV file has "${metric}" but no column "step" or "epoch", so its rows are not read as steps`);
      continue;
    }
    const counter = counters.find((name) => !/epoch/i.test(name)) ?? counters[0];
    const read = (row: Record<string, unknown>): Reading | [] =>
      readingOf("csv", { ...row, step: row[counter] }, "next", listener) ?? [];
    files.set(path, rows.map(typed).flatMap(read));
  }
  // `train_log.csv` may hold validation scores, unless another file is named for those. An `eval` may be of any set.
  const hasValidation = [...files.keys()].some((path) => splitIn(basename(path).replace(/eval/gi, "")) === "val");
  for (const [path, readings] of files) {
    const split = hasValidation ? splitIn(basename(path)) : undefined;
    for (const reading of readings)
      listener.reading({ ...reading, values: ofSplit(reading.values, split), run: `${path} ${reading.run ?? ""}` });
  }
}

function typed(row: Record<string, string>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(row).map(([name, text]) => [name, parseNumber(text) ?? text]));
}
