// The worker's side of a command trial: from the job's payload to a program and its arguments. No shell is involved.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Json } from "../../support/json.js";
import { findProgram } from "../../support/machine/programs.js";
import type { Home, Launch, Launcher, LaunchRequest, Params } from "../task.js";
import { hookSetup, withHook } from "./hook.js";
import { ARGUMENT_FORMS, expandStages, expandTrialMacros, expandVariable, macroName, passedNames } from "./macros.js";
import { jsonText, mapTexts } from "./values.js";

const THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"];
const ARGUMENTS_FILE = "args.json";

export type Invocation = {
  /** With `${program}` and `${envvar:…}` filled in. */
  command: string[];
  params: Params;
  env?: Record<string, string>;
};

export type CommandPayload = Invocation & {
  directory: string;
  mayChange: string[];
  /** Where the sweep file's folder lies in a scratch folder: deep enough that no `../` input leaves it. */
  subfolder: string;
  /** What to run in a scratch folder, where that differs because a file is named by its absolute path. */
  shipped?: Invocation;
  patterns?: string[];
  /** The secrets that `${envvar:…}` put into the command or `env`. They must never be stored. */
  secrets?: string[];
  isHydra?: boolean;
  needsSweepId?: boolean;
};

function expand(command: string[], params: Params, isHydra: boolean, request: LaunchRequest): string[] {
  // `env PROGRAM` only finds PROGRAM on the PATH, as spawning does without a further process image.
  const needless = command[0] === "${env}" && !/^-|=/.test(command[1] ?? "-");
  const setsVariables = /^(\$\{env\}|(.*\/)?env)$/.test(command[0] ?? "");
  return command.slice(needless ? 1 : 0).flatMap((word) => {
    const macro = macroName(word);
    if (macro === "env") return ["/usr/bin/env"];
    if (macro === "interpreter") return [findProgram("python") || !findProgram("python3") ? "python" : "python3"];
    if (macro === "args_json_file") return [join(request.folder, ARGUMENTS_FILE)];
    if (macro && Object.hasOwn(ARGUMENT_FORMS, macro)) return ARGUMENT_FORMS[macro](params, isHydra);
    const text = expandTrialMacros(word, request, params);
    return setsVariables ? text.replace(/(?<=^PYTHONPATH=).*/, withHook) : text;
  });
}

export function threadEnvironment(threads: number): Record<string, string> {
  const env = Object.fromEntries(THREAD_VARIABLES.map((name) => [name, process.env[name] ?? String(threads)]));
  // Python holds back what it prints to a pipe, which would delay steps and look like a hang.
  return { ...env, PYTHONUNBUFFERED: "1" };
}

export const commandLauncher: Launcher = {
  kind: "command",
  version: 1,

  home(payload: Json): Home | undefined {
    const { directory, mayChange } = payload as CommandPayload;
    return existsSync(directory) ? { directory, mayChange } : undefined;
  },

  async launch(request: LaunchRequest): Promise<Launch> {
    const payload = request.payload as CommandPayload;
    const { shipped, subfolder, patterns = [], isHydra = false } = payload;
    const invocation = (!request.atHome && shipped) || payload;
    const params = expandStages(invocation.params, request);
    const [program, ...args] = expand(invocation.command, params, isHydra, request);
    if (!program) throw new RangeError("the command is empty");
    const own = mapTexts(invocation.env ?? {}, (text) => expandVariable(text, request, params));
    if ([program, ...args, ...Object.values(own)].some((word) => word.includes("\0"))) {
      throw new RangeError("an argument holds a NUL character");
    }
    const { env, files } = hookSetup(invocation.command, params, own, request, payload.needsSweepId);
    if (invocation.command.includes("${args_json_file}")) files[ARGUMENTS_FILE] = jsonText(params);
    return {
      program,
      args,
      env: {
        ...threadEnvironment(request.threads),
        ...own,
        ...env,
        ...(patterns.length > 0 && { SWEEP_HAS_PATTERNS: "1" }),
      },
      subfolder,
      files,
      readers: { patterns, passed: passedNames(invocation, params) },
      secrets: payload.secrets,
    };
  },
};
