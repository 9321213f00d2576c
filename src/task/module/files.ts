// A JavaScript module of the user's own, such as a task or a sampler: which files it consists of, and loading it.
import { pathToFileURL } from "node:url";
import { InputError, type Location, messageOf } from "../../support/errors.js";
import { resolveUserPath } from "../../support/files/paths.js";
import { sha256, sha256OfFile } from "../../support/hash.js";
import { type Dependency, dependencyOn, inputsFor, subfolderFor } from "../command/files.js";
import { isFile, withImports } from "../command/imports.js";
import type { InputFile } from "../task.js";

/** The module first, then the files that it imports by a relative path. */
export function moduleCode(path: string, directory: string, location: Location): Dependency[] {
  const entry = resolveUserPath(path, directory);
  if (!isFile(entry)) {
    throw new InputError(`there is no file "${path}". Paths start from the sweep file, in ${directory}.`, location);
  }
  return withImports([entry], []).map((file) => dependencyOn(file, /^[/~]/.test(path), directory));
}

/** `digest` changes with the content of any of the files, and not when the sweep file's folder moves. */
export async function moduleFiles(
  path: string,
  directory: string,
  location: Location,
): Promise<{ inputs: InputFile[]; digest: string }> {
  const code = moduleCode(path, directory, location);
  const inputs = await inputsFor(code, directory, subfolderFor(code, directory));
  return { inputs, digest: sha256(JSON.stringify(inputs.map((input) => [input.name, input.sha256]))) };
}

/** `path` is absolute. Gives the module's exports, laid over those of a default export that is an object. */
export async function importModule(path: string, location?: Location): Promise<Record<string, unknown>> {
  try {
    // A process that runs several sweeps must see an edit between them.
    const exports = await import(`${pathToFileURL(path)}?${await sha256OfFile(path)}`);
    return { ...exports.default, ...exports };
  } catch (error) {
    throw new InputError(`cannot load ${path}: ${messageOf(error)}`, location);
  }
}
