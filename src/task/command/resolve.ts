// Fills in what the coordinator knows of a command, and refuses one that could not run.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CommandSpec } from "../../spec/spec.js";
import { InputError, type Location, suggestion } from "../../support/errors.js";
import { secretsIn, secretsInWords } from "../../support/secrets.js";
import type { TaskContext } from "../task.js";
import type { Invocation } from "./launcher.js";
import { expandVariables, hasTrialMacro, MACROS, macroName } from "./macros.js";

export const CODE = /\.(py|[cm]?[jt]s|sh|R|jl|rb|pl|lua)$/i;

export type Locate = (key: string) => Location;

function checkMacro(word: string, known: string[], location: Location): void {
  const macro = macroName(word);
  if (macro === undefined || /^(envvar|best|param):/.test(macro) || known.includes(macro)) return;
  const fix = /^[A-Z_\d]+$/.test(macro) ? `For a variable, write \${envvar:${macro}}.` : suggestion(macro, known);
  throw new InputError(`there is no macro ${word}. ${fix}`, location);
}

export function resolveCommand(
  spec: CommandSpec,
  locate: Locate,
  { directory }: TaskContext,
): Omit<Invocation, "params"> & { secrets: string[] } {
  const secrets = secretsInWords(spec.command);
  /** `holder` is the variable or the flag that takes the value, whose name may tell that it is a secret. */
  const fill = (text: string, key: string, holder: string): string =>
    expandVariables(text, (name) => {
      const value = process.env[name];
      if (name === "REDIS_URL") throw new InputError("a trial may not be given the Redis URL", locate(key));
      if (value === undefined) {
        throw new InputError(`\${envvar:${name}} has no value. Set ${name} where you run sweep.`, locate(key));
      }
      if (value) secrets.push(...secretsIn(value, name, holder));
      return value;
    });
  const inVariables = ["args_json", ...MACROS.filter((name) => hasTrialMacro(`\${${name}}`))];
  const env = Object.fromEntries(
    Object.entries(spec.env ?? {}).map(([name, text]) => {
      checkMacro(text, inVariables, locate("env"));
      return [name, fill(text, "env", name)];
    }),
  );
  const command = spec.command.map((word, index) => {
    checkMacro(word, MACROS, locate("command"));
    const flag = /^[\w-]+(?==)/.exec(word)?.[0] ?? spec.command[index - 1]?.match(/^-[\w-]+$/)?.[0] ?? "";
    if (macroName(word) !== "program") return fill(word, "command", flag);
    if (spec.program) return spec.program;
    throw new InputError('the command uses ${program}, but there is no "program". Add one.', locate("command"));
  });
  const first = command[0] === "${env}" ? 1 : 0;
  const [program = "", ...rest] = command.slice(first);
  const exists = (path: string): boolean => existsSync(resolve(directory, path));
  // A shell would not look in the current folder for a program, but a sweep file's paths start from there.
  if (!program.includes("/") && CODE.test(program) && exists(program)) command[first] = `./${program}`;
  const scripts = [
    program.includes("/") ? program : "",
    // What an interpreter is given first. A later word may name a file elsewhere, as in `ssh host train.sh`.
    rest.find((word) => !word.startsWith("-")) ?? "",
  ].filter((word) => CODE.test(word) && !/[\s=:]/.test(word) && !hasTrialMacro(word));
  if (spec.program && rest.includes(spec.program) && !command.includes("-m")) scripts.push(spec.program);
  const missing = scripts.find((script) => !exists(script));
  if (missing) {
    const location = locate(missing === spec.program ? "program" : "command");
    throw new InputError(`there is no file "${missing}". Paths start from the sweep file, in ${directory}.`, location);
  }
  return Object.keys(env).length > 0 ? { command, env, secrets } : { command, secrets };
}
