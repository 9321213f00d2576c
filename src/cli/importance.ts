import type { Command } from "commander";
import { alignColumns, oneLine } from "../coordinator/format.js";
import { atOption, dirOption } from "./options.js";

const BAR_WIDTH = 40;

function formatShares([experiment, shares]: [string, Record<string, number>]): string[] {
  const rows = Object.entries(shares).map(([name, share]) => {
    return [
      `  ${oneLine(name)}`,
      `${(100 * share).toFixed(1)}%`.padStart(6),
      "#".repeat(Math.round(BAR_WIDTH * share)),
    ];
  });
  const none = "  none: too few configurations have a score, or they are the members of a population";
  return [`${oneLine(experiment)}:`, ...(rows.length > 0 ? alignColumns(rows) : [none])];
}

export function registerImportance(program: Command): void {
  program
    .command("importance")
    .description("print how much each parameter matters to the metric")
    .argument("[name]", "the sweep (default: the latest)")
    .option("--json", "print JSON")
    .addOption(atOption())
    .addOption(dirOption())
    .action(async (name: string | undefined, { dir, json, at }: { dir: string; json?: boolean; at?: number }) => {
      const { readImportance } = await import("../coordinator/manage.js");
      const shares = await readImportance(name, { dir, at });
      console.log(json ? JSON.stringify(shares, null, 2) : Object.entries(shares).flatMap(formatShares).join("\n"));
    });
}
