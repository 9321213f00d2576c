import { once } from "node:events";
import { type Command, Option } from "commander";
import type { SweepResults } from "../store/records.js";
import { InputError } from "../support/errors.js";
import { atOption, dirOption } from "./options.js";

const FORMATS = ["json", "csv", "parquet"] as const;

interface ExportOptions {
  format?: (typeof FORMATS)[number];
  curves?: boolean;
  compact?: boolean;
  at?: number;
  dir: string;
}

async function chunksOf(
  results: SweepResults,
  { format, curves }: ExportOptions,
): Promise<Iterable<string | Uint8Array>> {
  if (!curves && (format ?? "json") === "json") return (await import("../store/export.js")).exportLines(results);
  const { csvChunks, curveTable, parquetBytes, trialTable } = await import("../store/export-table.js");
  const table = curves ? curveTable(results) : trialTable(results);
  return format === "parquet" ? [await parquetBytes(table)] : csvChunks(table);
}

export function registerExport(program: Command): void {
  program
    .command("export")
    .description("print a sweep's results")
    .argument("[name]", "the sweep (default: the latest)")
    .addOption(new Option("--format <format>", "only json, the default, can be imported").choices(FORMATS))
    .option("--curves", "a row for each step in place of each trial, as csv or parquet")
    .option("--compact", "leave out the scores of steps and variants that the report does not read")
    .addOption(atOption())
    .addOption(dirOption())
    .action(async (name: string | undefined, options: ExportOptions) => {
      const { format, curves, compact, dir, at } = options;
      if (curves && format === "json") {
        throw new InputError("a JSON export has the curves already, under steps. Leave out --curves or --format json.");
      }
      if (format === "parquet" && process.stdout.isTTY) {
        throw new InputError("Parquet is not text. Send it to a file, as in: > results.parquet");
      }
      const { withStore } = await import("../store/store.js");
      const whole = await withStore(dir, { readOnly: true }, (store) => store.results(name, { at }));
      const results = compact ? (await import("../report/compact.js")).compactResults(whole) : whole;
      for (const chunk of await chunksOf(results, options)) {
        if (!process.stdout.write(chunk)) await once(process.stdout, "drain");
      }
    });
}
