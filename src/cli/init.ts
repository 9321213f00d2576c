import { constants, copyFileSync, existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { InputError, messageOf } from "../support/errors.js";
import { packageRoot } from "../support/machine/package.js";
import { notify } from "./options.js";

export function registerInit(program: Command): void {
  program
    .command("init")
    .description("copy the shipped sweep files to sweeps/, keeping any that are there")
    .argument("[folder]", "where to put sweeps/", ".")
    .action((folder: string) => {
      const shipped = join(packageRoot, "sweeps");
      for (const name of readdirSync(shipped, { recursive: true, encoding: "utf8" }).sort()) {
        const [from, to] = [join(shipped, name), join(folder, "sweeps", name)];
        if (statSync(from).isDirectory()) continue;
        if (existsSync(to)) {
          notify(`Kept ${to}, which is already there.`);
          continue;
        }
        try {
          mkdirSync(dirname(to), { recursive: true });
          copyFileSync(from, to, constants.COPYFILE_EXCL);
        } catch (error) {
          throw new InputError(`it cannot be written: ${messageOf(error)}`, { file: to });
        }
        console.log(to);
      }
      notify("Next: sweep run sweeps/soft-target.yaml && sweep report");
    });
}
