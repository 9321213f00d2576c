// What the words after `sweep run` name: a sweep file or, after `--`, a Hydra multirun.
import type { SweepSource } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { notify } from "./options.js";

export interface Target {
  file: string;
  source?: SweepSource;
}

/** `argv` is the whole command line, which alone shows where `--` stood. */
export async function readTarget(words: string[], argv: string[]): Promise<Target> {
  const [file, ...rest] = words;
  const afterDashes = argv.includes("--") ? argv.length - argv.indexOf("--") - 1 : 0;
  if (rest.length === 0 && (afterDashes === 0 || /\.(ya?ml|json)$/i.test(file))) return { file };
  if (afterDashes < words.length) {
    throw new InputError(`\`sweep run\` takes one file, and "${rest[0]}" is a second. Put a command after --.`);
  }
  const { hydraSweep } = await import("../python/hydra.js");
  return { file, source: await hydraSweep(words, notify) };
}
