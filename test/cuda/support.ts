import { chmodSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "../../src/support/machine/programs.js";
import { scratch } from "../support/cli.js";
import { canEmulate, emulatorEnvironment } from "./emulator/build.mjs";

if (!canEmulate) console.warn("Skipping the tests on the emulated card, which need Linux and g++.");

/** The variables that put the emulator in place of a card. SWEEP_TEST_SANITIZE=1 adds AddressSanitizer. */
export const emulator =
  canEmulate && (await emulatorEnvironment({ sanitize: Boolean(process.env.SWEEP_TEST_SANITIZE) }));

/** An emulated card takes as long as the machine's load makes it. */
export const SLOW = { timeout: 900_000 };

export function runEmulated(args: string[], env = {}) {
  return runProgram(process.execPath, args, { cwd: import.meta.dirname, env: { ...process.env, ...emulator, ...env } });
}

/** A PATH with an `nvidia-smi` that is this shell script. */
export function pathWithNvidiaSmi(script: string) {
  const folder = scratch({ "nvidia-smi": `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  return `${folder}:${process.env.PATH}`;
}
