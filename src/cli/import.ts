import type { Command } from "commander";
import { warning } from "../support/messages.js";
import { dirOption, notify } from "./options.js";

export function registerImport(program: Command): void {
  program
    .command("import")
    .description("merge exported results or Optuna's studies, so that their trials are reported and reused")
    .argument("<files...>", "what `sweep export --format json` printed, or Optuna's SQLite or journal file")
    .addOption(dirOption())
    .action(async (files: string[], { dir }: { dir: string }) => {
      const { readExport } = await import("../store/export.js");
      const { withStore } = await import("../store/store.js");
      const { readStudies } = await import("../python/optuna/import.js");
      const exports = files.flatMap((file) => readStudies(file, notify) ?? readExport(file));
      await withStore(dir, {}, (store) => {
        for (const results of exports) {
          const { added, known, conflicting } = store.merge(results);
          console.log(`${results.sweep.name}: ${added} imported, ${known} already here`);
          for (const experiment of conflicting) {
            notify(
              warning(
                `the experiment "${experiment}" is already here from another program, data or settings, and ` +
                  "keeps its own trials. The imported ones are stored for reuse; to report them, import into another --dir.",
              ),
            );
          }
        }
      });
    });
}
