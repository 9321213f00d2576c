// Runs one of this package's scripts in a process of its own, and takes the JSON that it prints.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { InputError } from "../errors.js";
import { packageRoot } from "./package.js";
import { ProgramFailure, type ProgramOptions, runProgram } from "./programs.js";

/** `script` lies under dist/src. An InputError that ends it, even while its imports load, is thrown again here. */
export async function runScript<Result>(script: string, args: string[], options: ProgramOptions = {}): Promise<Result> {
  const [preload, path] = ["support/machine/script-errors.js", script].map((name) =>
    join(packageRoot, "dist/src", name),
  );
  try {
    const printed = await runProgram(
      process.execPath,
      ["--import", pathToFileURL(preload).href, path, ...args],
      options,
    );
    return options.onLine ? (undefined as Result) : JSON.parse(printed);
  } catch (error) {
    throw error instanceof ProgramFailure && error.status === 2 ? new InputError(error.printed) : error;
  }
}
