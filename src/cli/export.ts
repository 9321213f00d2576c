import { once } from "node:events";
import { type Command, Option } from "commander";
import { dirOption } from "./options.js";

export function registerExport(program: Command): void {
  program
    .command("export")
    .description("print a sweep's results")
    .argument("[name]", "the sweep (default: the latest)")
    .addOption(new Option("--format <format>", "only json can be imported").choices(["json", "csv"]).default("json"))
    .addOption(dirOption())
    .action(async (name: string | undefined, { format, dir }: { format: "json" | "csv"; dir: string }) => {
      const { withStore } = await import("../store/store.js");
      const results = await withStore(dir, { readOnly: true }, (store) => store.results(name));
      const lines =
        format === "csv"
          ? (await import("../store/export-csv.js")).csvLines(results)
          : (await import("../store/export.js")).exportLines(results);
      for (const line of lines) if (!process.stdout.write(line)) await once(process.stdout, "drain");
    });
}
