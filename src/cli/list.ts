import type { Command } from "commander";
import { alignColumns, formatCounts, oneLine } from "../coordinator/format.js";
import { dirOption, notify } from "./options.js";

export function registerList(program: Command): void {
  program
    .command("list")
    .description("list the folder's sweeps, the latest first")
    .option("--json", "print JSON")
    .addOption(dirOption())
    .action(async ({ dir, json }: { dir: string; json?: boolean }) => {
      const { listSweeps } = await import("../coordinator/manage.js");
      const sweeps = await listSweeps({ dir });
      const rows = sweeps.map(({ sweep, state, trials }) => [oneLine(sweep), state, formatCounts(trials)]);
      if (json) console.log(JSON.stringify(sweeps, null, 2));
      else if (rows.length > 0) console.log(alignColumns(rows).join("\n"));
      else notify(`There is no sweep in ${dir}.`);
    });
}
