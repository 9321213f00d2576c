// `sweep history`, `sweep accept` and `sweep restore`.
import type { Command } from "commander";
import { alignColumns, formatFiles, oneLine, plural } from "../coordinator/format.js";
import type { AcceptOptions } from "../coordinator/versions.js";
import { InputError } from "../support/errors.js";
import { ask, dirOption, notify, repeated } from "./options.js";

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function registerHistory(program: Command): void {
  program
    .command("history")
    .description("list the versions of a sweep's code and data, the latest first")
    .argument("[name]", "the sweep (default: the latest)")
    .option("--json", "print JSON")
    .addOption(dirOption())
    .action(async (name: string | undefined, { json, dir }: { json?: boolean; dir: string }) => {
      const versions = await (await import("../coordinator/versions.js")).readHistory(name, { dir });
      const rows = versions.map(({ version, startedAt, trials, changed }) => [
        String(version),
        startedAt === null ? "" : new Date(startedAt).toLocaleString("sv").slice(0, 16),
        String(trials),
        changed.length > 0 ? formatFiles(changed) : "",
      ]);
      const table = alignColumns([["version", "begun", "trials", "changed"], ...rows]);
      console.log(json ? JSON.stringify(versions, null, 2) : table.join("\n"));
    });
}

export function registerAccept(program: Command): void {
  program
    .command("accept")
    .description("list the edits that would run trials again, and keep those trials' results")
    .argument("<file>", "the sweep file, or the sweep's name")
    .option("--profile <name>", "one of the file's profiles")
    .option("--set <key=value>", "as for run, where it changes the sweep's name (repeatable)", repeated)
    .option("-y, --yes", "do not ask")
    .addOption(dirOption())
    .action(async (file: string, { yes, ...options }: AcceptOptions & { yes?: boolean }) => {
      const { acceptEdits } = await import("../coordinator/versions.js");
      const { trials, accepted } = await acceptEdits(file, {
        ...options,
        confirm({ edits, trials }) {
          const rows = edits.map(({ file, trials }) => [`  ${oneLine(file)}`, plural(trials, "trial")]);
          console.log(
            [
              `This keeps the results of ${plural(trials.length, "trial")} across the edits to:`,
              ...alignColumns(rows),
            ].join("\n"),
          );
          return yes || ask("nothing was accepted");
        },
      });
      notify(accepted ? "Accepted." : trials.length > 0 ? "Nothing was accepted." : "No edit would run a trial again.");
    });
}

export function registerRestore(program: Command): void {
  program
    .command("restore")
    .description("write the project as a trial saw it, and print the command that ran")
    .argument("<trial>", "the trial's id, or its start")
    .argument("<folder>", "a new or empty folder")
    .addOption(dirOption())
    .action(async (trial: string, folder: string, { dir }: { dir: string }) => {
      const { restoreTrial } = await import("../coordinator/versions.js");
      const { command, changed } = await restoreTrial(trial, folder, { dir });
      if (!command) notify(`Wrote ${folder}. The trial's command is not known.`);
      else
        console.log(
          `cd ${quoted([folder, command.folder].filter(Boolean).join("/"))} && ${command.words.map(quoted).join(" ")}`,
        );
      if (changed.length === 0) return;
      throw new InputError(
        `the code is restored, but the trial also read ${formatFiles(changed)}, which a snapshot only links to, and that has changed since.`,
      );
    });
}
