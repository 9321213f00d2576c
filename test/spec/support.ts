import { join } from "node:path";
import { loadSpec } from "../../src/spec/load.js";
import type { LoadOptions } from "../../src/spec/spec.js";
import { InputError } from "../../src/support/errors.js";
import { scratch } from "../support/cli.js";

export function load(content: string | Uint8Array, options: LoadOptions = {}) {
  return loadSpec(join(scratch({ "toy.yaml": content }), "toy.yaml"), options);
}

/** The message of the InputError that `action` throws, without the scratch folder. */
export function refusal(action: () => unknown) {
  try {
    action();
  } catch (error) {
    if (error instanceof InputError) return error.message.replace(/\S*toy\.yaml/g, "toy.yaml");
    throw error;
  }
  throw new Error("nothing was refused");
}

/** A command sweep with the one parameter `x`, on line 4. */
export function withParameter(definition: string, method = "random") {
  return `program: train.py\nmethod: ${method}\nparameters:\n  x: ${definition}\nrun_cap: 2000\n`;
}
