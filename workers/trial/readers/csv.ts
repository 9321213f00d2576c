// Reads the metrics that a program wrote to CSV files of its own, once it has ended.
import { readFile, stat } from "node:fs/promises";
import { parse } from "csv-parse/sync";
import { glob } from "tinyglobby";
import { type Listener, parseNumber, readingOf } from "./reader.js";

const LARGEST_FILE = 16 * 2 ** 20;
/** A file's time may lag the clock by a tick. */
const TICK_MS = 10;
const COUNTERS = /^(step|global_step|iter|iteration|epoch|round|episode)s?$/i;

function rowsOf(text: string): Record<string, string>[] {
  const delimiter = [",", "\t", ";"].find((mark) => text.split("\n", 1)[0].includes(mark));
  const options = { bom: true, trim: true, relaxColumnCount: true, skipEmptyLines: true, skipRecordsWithError: true };
  return parse(text, { ...options, columns: true, delimiter });
}

/** Reads the files under `folders` that were written after `since` and have a column for the metric. */
export async function readCsvFiles(
  folders: string[],
  since: number,
  metric: string,
  listener: Listener,
): Promise<void> {
  const found = folders.map((cwd) =>
    glob("**/*.{csv,tsv}", { cwd, absolute: true, followSymbolicLinks: false, ignore: ["**/node_modules"] }),
  );
  for (const path of [...new Set((await Promise.all(found)).flat())].sort()) {
    const { mtimeMs = 0, size = 0 } = (await stat(path).catch(() => undefined)) ?? {};
    if (mtimeMs < since - TICK_MS) continue;
    if (size > LARGEST_FILE) {
      listener.warn("a CSV file of more than 16 MB is not read for metrics");
      continue;
    }
    const rows = rowsOf(await readFile(path, "utf8"));
    const columns = Object.keys(rows[0] ?? {});
    if (!columns.includes(metric)) continue;
    const counters = columns.filter((name) => COUNTERS.test(name));
    if (counters.length === 0 && rows.length > 1) {
      // Its rows may be examples, of which the best is no score.
      listener.warn(`a CSV file has "${metric}" but no column "step" or "epoch", so its rows are not read as steps`);
      continue;
    }
    const counter = counters.find((name) => !/epoch/i.test(name)) ?? counters[0];
    for (const row of rows.map(typed)) {
      const reading = readingOf("csv", { ...row, step: row[counter] }, "next", listener);
      if (reading) listener.reading({ ...reading, run: `${path} ${reading.run ?? ""}` });
    }
  }
}

function typed(row: Record<string, string>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(row).map(([name, text]) => [name, parseNumber(text) ?? text]));
}
