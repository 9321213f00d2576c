// `sweep delete` and `sweep gc`. Both say what will go, and ask first.
import type { Command } from "commander";
import { oneLine, plural } from "../coordinator/format.js";
import type { RemovalResult, RemoveOptions } from "../coordinator/manage.js";
import type { Removal } from "../store/removal.js";
import { formatSize } from "../support/quantities.js";
import { ask, dirOption, notify } from "./options.js";

const MOST_NAMED = 10;

interface Options {
  dir: string;
  yes?: boolean;
  dryRun?: boolean;
  all?: boolean;
}

function describe({ sweeps, members, trials, shared, files, bytes }: Removal): string[] {
  const named = trials.length <= MOST_NAMED ? `: ${trials.join(", ")}` : "";
  const losers = [...new Set(members.map(({ sweep }) => sweep))].join(" and ");
  const parts = [
    ...sweeps.map((sweep) => `the sweep ${sweep}`),
    members.length > 0 && `${plural(members.length, "trial")} from ${losers}`,
    trials.length > 0 && `the results of ${plural(trials.length, "trial")}${named}`,
    files.length > 0 && `${formatSize(bytes)} of outputs, logs, checkpoints and snapshots`,
  ];
  const staying =
    shared.length > 0 ? [`It keeps the results of ${plural(shared.length, "trial")} that another sweep uses.`] : [];
  return ["This removes:", ...parts.flatMap((part) => (part ? [`  ${oneLine(part)}`] : [])), ...staying];
}

async function removeWith(
  { dir, yes, dryRun }: Options,
  work: (options: RemoveOptions) => Promise<RemovalResult>,
): Promise<void> {
  let wasShown = false;
  const confirm = async (removal: Removal): Promise<boolean> => {
    wasShown = true;
    console.log(describe(removal).join("\n"));
    return !dryRun && (yes || ask("nothing was removed"));
  };
  const { removed } = await work({ dir, confirm });
  notify(removed ? "Removed." : wasShown ? "Nothing was removed." : "There is nothing to remove.");
}

function asking(command: Command): Command {
  return command
    .option("-y, --yes", "do not ask")
    .option("--dry-run", "say what would go, and remove nothing")
    .addOption(dirOption());
}

export function registerDelete(program: Command): void {
  asking(program.command("delete"))
    .description("remove sweeps or trials, but nothing that another sweep uses")
    .argument("<names...>", "sweeps, or trials, or one sweep and the trials that it should lose")
    .action(async (names: string[], options: Options) => {
      const { deleteResults } = await import("../coordinator/manage.js");
      await removeWith(options, (removal) => deleteResults(names, removal));
    });
}

export function registerGc(program: Command): void {
  asking(program.command("gc"))
    .description("free the trials and files that no sweep needs")
    .option("--all", "also free the trials that only earlier versions, or earlier runs of a search, had")
    .action(async (options: Options) => {
      const { collectGarbage } = await import("../coordinator/manage.js");
      await removeWith(options, (removal) => collectGarbage({ ...removal, all: options.all }));
    });
}
