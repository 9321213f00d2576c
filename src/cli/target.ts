// What the words after `sweep run` name: a sweep file, an Optuna script or, after `--`, a Hydra multirun.
import { existsSync, readFileSync } from "node:fs";
import type { Script } from "../python/optuna/script.js";
import type { SweepSource } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { notify } from "./options.js";

export interface Target {
  file: string;
  source?: SweepSource;
  script?: Script;
}

function isOptunaScript(file = ""): boolean {
  const text = /\.py$/i.test(file) && existsSync(file) ? readFileSync(file, "utf8") : "";
  return /\.optimize\(/.test(text) && /\boptuna\b/.test(text);
}

/** `argv` is the whole command line, which alone shows where `--` stood. */
export async function readTarget(words: string[], argv: string[]): Promise<Target> {
  const [file, ...rest] = words;
  const afterDashes = argv.includes("--") ? argv.length - argv.indexOf("--") - 1 : 0;
  if (words.length - afterDashes > 1) {
    const mend = "Put a script's arguments, or a whole command, after --.";
    throw new InputError(`\`sweep run\` takes one file, and "${rest[0]}" is a second. ${mend}`);
  }
  const isCommand = afterDashes === words.length && !/\.(ya?ml|json)$/i.test(file);
  if (isCommand && /python[\d.]*$/.test(file) && isOptunaScript(rest[0])) {
    return { file: rest[0], script: { python: file, file: rest[0], args: rest.slice(1) } };
  }
  if (isCommand) return { file, source: await (await import("../python/hydra.js")).hydraSweep(words, notify) };
  if (/\.py$/i.test(file)) return { file, script: { file, args: rest } };
  if (rest.length > 0) throw new InputError(`a sweep file takes no arguments. Use --set in place of "${rest[0]}".`);
  return { file };
}
