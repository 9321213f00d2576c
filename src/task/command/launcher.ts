// The worker's side of a command trial: from the job's payload to a program and its arguments. No shell is involved.
import { join } from "node:path";
import type { ProjectJob } from "../../project/project.js";
import { findProgram } from "../../support/machine/programs.js";
import { SecretFilter, secretsIn, secretsOf } from "../../support/secrets.js";
import { PROJECT_FOLDER } from "../protocol.js";
import type { Launch, Launcher, LaunchRequest, Params } from "../task.js";
import { HOOK_FOLDER, hookSetup, withHook } from "./hook.js";
import {
  ARGUMENT_FORMS,
  byDottedName,
  expandStages,
  expandTrialMacros,
  expandVariable,
  macroName,
  passedNames,
} from "./macros.js";
import { jsonText, mapTexts } from "./values.js";

const THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"];
const ARGUMENTS_FILE = "args.json";

export type Invocation = {
  /** With `${program}` and `${envvar:…}` filled in. */
  command: string[];
  params: Params;
  env?: Record<string, string>;
  /** Further parameters, whose values are the trial's seed and fold. */
  seedParameter?: string;
  foldParameter?: string;
};

export type CommandPayload = Invocation & {
  project: ProjectJob;
  /** The files outside the project that the command names, and the absolute paths of those that travel with it. */
  outside: string[];
  sent: string[];
  patterns?: string[];
  /** The secrets in the command, and those that `${envvar:…}` put into `env`. They must never be stored. */
  secrets?: string[];
  isHydra?: boolean;
  needsSweepId?: boolean;
  /** What the program must take from the hook, since nothing else hands it over. */
  awaited?: string[];
};

/** Applies `change` to all text that may name a file: each word, what follows a word's `=`, and each text value. */
export function mapPaths({ command, params, env }: Invocation, change: (text: string) => string): Invocation {
  const mapWord = (word: string): string => {
    const [, flag, value] = /^([-+\w.]+=)(.+)$/.exec(word) ?? [];
    return flag ? flag + change(value) : change(word);
  };
  return {
    command: command.map(mapWord),
    params: mapTexts(params, change),
    ...(env && { env: mapTexts(env, change) }),
  };
}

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

/** The trial's own folders become ones that a user would have, such as ./output. */
function asTyped(
  words: string[],
  own: Record<string, string>,
  payload: CommandPayload,
  request: LaunchRequest,
): string[] {
  const ofFlags = words.flatMap((word, index) => {
    const [, flag = words[index - 1] ?? "", value] = /^(?:([-+\w.]+)=)?(.*)$/s.exec(word) as string[];
    return secretsIn(value, /^[-+\w.]+$/.test(flag) && !value.startsWith("-") ? flag : "");
  });
  const filter = new SecretFilter([...(payload.secrets ?? []), ...secretsOf(own), ...ofFlags]);
  const variables = Object.entries({ SWEEP_SEED: request.seed, SWEEP_FOLD: request.fold?.index, ...own });
  const assignments = variables.flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const plain = (word: string): string =>
    word
      .replaceAll(`${HOOK_FOLDER}:`, "")
      .replaceAll(join(request.folder, PROJECT_FOLDER), "")
      .replaceAll(request.folder, ".");
  return ["env", ...assignments, ...words].map((word) => filter.hide(plain(word)));
}

function settingOf(params: Params, { seed, fold, segment }: LaunchRequest): Record<string, string> {
  const leaves = byDottedName({ ...params, "#": { seed, fold: fold?.index ?? null, after: segment?.after ?? null } });
  const isGroup = (name: string): boolean => leaves.some(([other]) => other.startsWith(`${name}.`));
  return Object.fromEntries(leaves.flatMap(([name, value]) => (isGroup(name) ? [] : [[name, JSON.stringify(value)]])));
}

export const commandLauncher: Launcher = {
  kind: "command",
  version: 2,

  async launch(request: LaunchRequest): Promise<Launch> {
    const payload = request.payload as CommandPayload;
    const { sent, seedParameter, foldParameter, awaited, patterns = [], isHydra = false } = payload;
    const toCopy = (text: string): string => (sent.includes(text) ? join(request.folder, PROJECT_FOLDER, text) : text);
    const invocation = request.atHome || sent.length === 0 ? payload : mapPaths(payload, toCopy);
    const params = {
      ...expandStages(invocation.params, request),
      ...(seedParameter && { [seedParameter]: request.seed }),
      ...(foldParameter && request.fold && { [foldParameter]: request.fold.index }),
    };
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
      project: {
        job: payload.project,
        outside: payload.outside,
        command: asTyped([program, ...args], own, payload, request),
        program: JSON.stringify([payload.command, payload.env, request.metric]),
        setting: settingOf(payload.params, request),
      },
      files,
      readers: { patterns, passed: passedNames(invocation, params), awaited },
      secrets: payload.secrets,
    };
  },
};
