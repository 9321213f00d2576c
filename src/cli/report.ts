import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import type { SweepResults } from "../store/records.js";
import { InputError } from "../support/errors.js";
import { atOption, dirOption, notify } from "./options.js";

interface ReportOptions {
  dir: string;
  at?: number;
  from?: string;
  layout?: string;
  out?: string;
}

async function readResults(name: string | undefined, { dir, from, at }: ReportOptions): Promise<SweepResults> {
  if (from === undefined) {
    const { withStore } = await import("../store/store.js");
    return withStore(dir, { readOnly: true }, (store) => store.results(name, { at }));
  }
  const results = (await import("../store/export.js")).readExport(from);
  if (name === undefined || name === results.sweep.name) return results;
  throw new InputError(`this holds the sweep "${results.sweep.name}", not "${name}". Leave the name out.`, {
    file: from,
  });
}

/** A sweep's name as one folder, wherever its slashes and dots would lead. */
function folderName(name: string): string {
  return name.replace(/[\p{Cc}/\\:*?"<>|]|^\.+/gu, "_");
}

export function registerReport(program: Command): void {
  program
    .command("report")
    .description("write a sweep's tables and figures")
    .argument("[name]", "the sweep (default: the latest)")
    .option("--out <dir>", "folder to write (default: reports/NAME)")
    .option("--from <file>", "read an export in place of the database")
    .option("--layout <file>", "take the report: key from this sweep file, in place of the one stored with the results")
    .addOption(atOption().conflicts("from"))
    .addOption(dirOption())
    .action(async (name: string | undefined, options: ReportOptions) => {
      const results = await readResults(name, options);
      if (options.layout !== undefined) {
        results.sweep.report = (await import("../spec/load.js")).loadLayout(options.layout, results.sweep.name);
      }
      const { reportFiles, writeReport } = await import("../report/files.js");
      const folder = options.out ?? join("reports", folderName(results.sweep.name));
      const { modulesFolder } = await import("../report/modules.js");
      const { layout, dir } = options;
      const modules = layout === undefined ? modulesFolder(results.sweep, dir) : dirname(resolve(layout));
      const files = await reportFiles(results, modules);
      writeReport(files, folder);
      notify(`Wrote ${files.size} files to ${folder}. Open:`);
      console.log(join(folder, "report.html"));
    });
}
