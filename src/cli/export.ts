import { once } from "node:events";
import { type Command, Option } from "commander";
import { dirOption } from "./options.js";

interface ExportOptions {
  format: "json" | "csv";
  compact?: boolean;
  dir: string;
}

export function registerExport(program: Command): void {
  program
    .command("export")
    .description("print a sweep's results")
    .argument("[name]", "the sweep (default: the latest)")
    .addOption(new Option("--format <format>", "only json can be imported").choices(["json", "csv"]).default("json"))
    .option("--compact", "leave out the scores of steps and thresholds that the report does not read")
    .addOption(dirOption())
    .action(async (name: string | undefined, { format, compact, dir }: ExportOptions) => {
      const { withStore } = await import("../store/store.js");
      const whole = await withStore(dir, { readOnly: true }, (store) => store.results(name));
      const results = compact ? (await import("../report/compact.js")).compactResults(whole) : whole;
      const lines =
        format === "csv"
          ? (await import("../store/export-csv.js")).csvLines(results)
          : (await import("../store/export.js")).exportLines(results);
      for (const line of lines) if (!process.stdout.write(line)) await once(process.stdout, "drain");
    });
}
