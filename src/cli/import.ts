import type { Command } from "commander";
import { dirOption, notify } from "./options.js";

export function registerImport(program: Command): void {
  program
    .command("import")
    .description("merge exported results, so that their trials are reported and reused")
    .argument("<files...>", "what `sweep export --format json` printed")
    .addOption(dirOption())
    .action(async (files: string[], { dir }: { dir: string }) => {
      const { readExport } = await import("../store/export.js");
      const { withStore } = await import("../store/store.js");
      const exports = files.map(readExport);
      await withStore(dir, {}, (store) => {
        for (const results of exports) {
          const { added, known, conflicting } = store.merge(results);
          console.log(`${results.sweep.name}: ${added} imported, ${known} already here`);
          for (const experiment of conflicting) {
            notify(
              `warning: the experiment "${experiment}" is already here from another program, data or settings, and ` +
                "keeps its own trials. The imported ones are stored for reuse; to report them, import into another --dir.",
            );
          }
        }
      });
    });
}
