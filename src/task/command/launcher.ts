// The worker's side of a command trial: from the job's payload to a program and its arguments. No shell is involved.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../../support/json.js";
import { findProgram } from "../../support/machine/programs.js";
import type { Home, Launch, Launcher, LaunchRequest, Params } from "../task.js";
import { ARGUMENT_FORMS, macroName } from "./macros.js";

const THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"];
const ARGUMENTS_FILE = "args.json";

export type Invocation = {
  /** With `${program}` and `${envvar:…}` filled in. */
  command: string[];
  params: Params;
};

export type CommandPayload = Invocation & {
  directory: string;
  mayChange: string[];
  /** Where the sweep file's folder lies in a scratch folder: deep enough that no `../` input leaves it. */
  subfolder: string;
  /** What to run in a scratch folder, where that differs because a file is named by its absolute path. */
  shipped?: Invocation;
};

function expand({ command, params }: Invocation, folder: string): string[] {
  // `env PROGRAM` only finds PROGRAM on the PATH, as spawning does without a further process image.
  const needless = command[0] === "${env}" && !/^-|=/.test(command[1] ?? "-");
  return command.slice(needless ? 1 : 0).flatMap((word) => {
    const macro = macroName(word);
    if (macro === "env") return ["/usr/bin/env"];
    if (macro === "interpreter") return [findProgram("python") || !findProgram("python3") ? "python" : "python3"];
    if (macro === "args_json_file") return [join(folder, ARGUMENTS_FILE)];
    return macro && Object.hasOwn(ARGUMENT_FORMS, macro) ? ARGUMENT_FORMS[macro](params) : [word];
  });
}

export const commandLauncher: Launcher = {
  kind: "command",
  version: 1,

  home(payload: Json): Home | undefined {
    const { directory, mayChange } = payload as CommandPayload;
    return existsSync(directory) ? { directory, mayChange } : undefined;
  },

  async launch({ payload, threads, atHome, folder }: LaunchRequest): Promise<Launch> {
    const { shipped, subfolder, ...written } = payload as CommandPayload;
    const invocation = (!atHome && shipped) || written;
    const [program, ...args] = expand(invocation, folder);
    if (!program) throw new Error("the command is empty");
    if ([program, ...args].some((word) => word.includes("\0"))) throw new Error("an argument holds a NUL character");
    const env = Object.fromEntries(THREAD_VARIABLES.map((name) => [name, process.env[name] ?? String(threads)]));
    const wantsFile = invocation.command.includes("${args_json_file}");
    return {
      program,
      args,
      // Python holds back what it prints to a pipe, which would delay steps and look like a hang.
      env: { ...env, PYTHONUNBUFFERED: "1" },
      subfolder,
      files: wantsFile ? { [ARGUMENTS_FILE]: JSON.stringify(invocation.params) } : {},
    };
  },
};
