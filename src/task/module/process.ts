// The trial process of a user's own task: asks its launcher what to run, runs that, and ends as it does.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf } from "../../support/errors.js";
import { packageRoot } from "../../support/machine/package.js";
import type { Launcher } from "../task.js";
import { importModule } from "./files.js";
import type { ModuleRequest } from "./launcher.js";

const { request, entry, projects }: ModuleRequest = JSON.parse(readFileSync(process.argv[2], "utf8"));

function packagesAbove(path: string): string[] {
  const folder = join(path, "node_modules");
  if (existsSync(folder)) return [folder];
  return dirname(path) === path ? [] : packagesAbove(dirname(path));
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(target, path);
}

async function run(): Promise<void> {
  // The module runs from a copy, which must find this package and those that are installed on this machine.
  link(packageRoot, join(request.inputsFolder, "node_modules/sweep"));
  const [packages] = projects.flatMap(packagesAbove);
  if (packages) link(packages, join(request.folder, "node_modules"));
  const launcher = (await importModule(entry)).launcher as Launcher;
  const launch = await launcher.launch(request, console.error);
  if (typeof launch?.program !== "string") throw new Error('the task\'s launch() gave no "program"');
  const { program, args = [], env, subfolder = ".", files = {} } = launch;
  for (const [name, text] of Object.entries(files)) writeFileSync(join(request.folder, name), text);
  mkdirSync(subfolder, { recursive: true });
  // The program gets the group's SIGTERM too, and this process must stay until it has saved.
  process.on("SIGTERM", () => {});
  spawn(program, args, { cwd: resolve(subfolder), env: { ...process.env, ...env }, stdio: "inherit" })
    .on("error", (error) => {
      console.error(`cannot start "${program}": ${error.message}`);
      process.exit(127);
    })
    .on("exit", (status, signal) => {
      if (!signal) process.exit(status);
      process.exitCode = 1;
      process.removeAllListeners("SIGTERM").kill(process.pid, signal);
    });
}

run().catch((error) => {
  console.error(`Error: ${messageOf(error)}`);
  process.exit(1);
});
