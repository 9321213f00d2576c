// A command's macros: those of Weights & Biases, which are whole words, and ours, which also work within a word.
import { join } from "node:path";
import type { TaskSpec } from "../../spec/spec.js";
import { messageOf, suggestion } from "../../support/errors.js";
import { isNotFinite, isWholeFloat, type Json } from "../../support/json.js";
import { STAGES_FOLDER } from "../protocol.js";
import { type LaunchRequest, ParameterError, type Params } from "../task.js";
import { hydraText, jsonText, mapTexts, pythonText } from "./values.js";

type Form = (params: Params, isHydra: boolean) => string[];

function each(write: (name: string, value: Json, isHydra: boolean) => string[]): Form {
  return (params, isHydra) => Object.entries(params).flatMap(([name, value]) => write(name, value, isHydra));
}

/** The macros that stand for the parameters, but for `${args_json_file}`, which needs a worker's folder. */
export const ARGUMENT_FORMS: Record<string, Form> = {
  args: each((name, value) => [`--${name}=${pythonText(value)}`]),
  args_no_equals: each((name, value) => [`--${name}`, pythonText(value)]),
  // Other programs than Hydra's take `name=value` too, and would keep the quotes.
  args_no_hyphens: each((name, value, isHydra) => [`${name}=${(isHydra ? hydraText : pythonText)(value)}`]),
  args_append_hydra: each((name, value) => [`+${name}=${hydraText(value)}`]),
  args_override_hydra: each((name, value) => [`++${name}=${hydraText(value)}`]),
  args_no_boolean_flags: each((name, value) => {
    if (typeof value !== "boolean") return [`--${name}=${pythonText(value)}`];
    return value ? [`--${name}`] : [];
  }),
  args_json: (params) => [jsonText(params)],
};

/** What the worker knows of a trial, and what the sweep file needs for it to have such a value. */
const TRIAL_MACROS: Record<string, { value(request: LaunchRequest): string | number | undefined; needs?: string }> = {
  seed: { value: ({ seed }) => seed },
  trial: { value: ({ trial }) => trial },
  output_dir: { value: ({ outputFolder }) => outputFolder },
  checkpoint_dir: { value: ({ checkpointFolder }) => checkpointFolder },
  fold: { value: ({ fold }) => fold?.index, needs: "folds" },
  after_step: { value: ({ segment }) => segment?.after, needs: "method: pbt" },
  until_step: { value: ({ segment }) => segment?.until, needs: "method: pbt" },
};

export const MACROS: string[] = [
  ...["env", "interpreter", "program", "args_json_file"],
  ...Object.keys(ARGUMENT_FORMS),
  ...Object.keys(TRIAL_MACROS),
];

const STAGE = /\$\{best:([^{}]+)\}/g;
/** A second `$` makes it text. */
const WITHIN_WORD = new RegExp(
  `(\\$?)\\$\\{(?:(${Object.keys(TRIAL_MACROS).join("|")})|(?:best|param):[^{}]+)\\}`,
  "g",
);

/** The name of the macro that a word consists of. Within a longer word, such as a shell script, most `${…}` is text. */
export function macroName(word: string): string | undefined {
  return /^\$\{([^{}]*)\}$/.exec(word)?.[1];
}

export function expandVariables(word: string, lookUp: (name: string) => string): string {
  return word.replace(/\$\{envvar:([^{}]*)\}/g, (_macro, name: string) => lookUp(name));
}

/** Whether a word is a shell script that sets a variable of this name, to which its `${name}` then refers. */
function setsVariable(word: string, name: string): boolean {
  const assignment = `(^|[;&|(\\n]|\\b(export|local|do|then) ) *${name}=(?!["']?\\$\\{${name}\\})[^;&\\n]*[;&\\n]`;
  return new RegExp(`${assignment}|\\bfor ${name} in `).test(word);
}

function replaceMacros(word: string, replace: (macro: string) => string): string {
  return word.replace(WITHIN_WORD, (macro, escaped, name) => {
    if (name && setsVariable(word, name)) return macro;
    return escaped ? macro.slice(1) : replace(macro.slice(2, -1));
  });
}

export function hasTrialMacro(word: string): boolean {
  return replaceMacros(word, () => "") !== word;
}

/** The values by their dotted names: each group of nested parameters, and all that it holds. */
export function byDottedName(params: Params, prefix = ""): [name: string, value: Json][] {
  return Object.entries(params).flatMap(([key, value]): [string, Json][] => {
    const isGroup = typeof value === "object" && value && !Array.isArray(value);
    const inner = isGroup && !isWholeFloat(value) && !isNotFinite(value) ? byDottedName(value, `${prefix}${key}.`) : [];
    return [[prefix + key, value], ...inner];
  });
}

export function expandTrialMacros(word: string, request: LaunchRequest, params: Params): string {
  return replaceMacros(word, (macro) => {
    const [, kind, name] = /^(best|param):(.*)$/s.exec(macro) ?? [];
    if (kind === "best") return join(request.inputsFolder, STAGES_FOLDER, name);
    if (kind === "param") return pythonText(new Map(byDottedName(params)).get(name) ?? null);
    const { value, needs } = TRIAL_MACROS[macro];
    if (value(request) === undefined) throw new RangeError(`\${${macro}} needs "${needs}" in the sweep file`);
    return String(value(request));
  });
}

/** A value of `env`. Only as JSON can a variable hold the parameters with their types. */
export function expandVariable(text: string, request: LaunchRequest, params: Params): string {
  return macroName(text) === "args_json" ? jsonText(params) : expandTrialMacros(text, request, params);
}

/** A command with its `env`. */
type Words = { command: string[]; env?: Record<string, string> };

function namedParameters({ command, env = {} }: Words): string[] {
  const names: string[] = [];
  for (const word of [...command, ...Object.values(env)]) {
    replaceMacros(word, (macro) => String(macro.startsWith("param:") && names.push(macro.slice("param:".length))));
  }
  return names;
}

/** The macro that stands for all the parameters in a command, if one does. */
export function argumentForm(words: string[]): string | undefined {
  return words.map(macroName).find((macro) => macro?.startsWith("args"));
}

/** The dotted names of the parameters that the program is handed. */
export function passedNames(words: Words, params: Params): string[] {
  const hasAll = argumentForm([...words.command, ...Object.values(words.env ?? {})]) !== undefined;
  return hasAll ? Object.keys(params) : namedParameters(words);
}

/** Refuses values that the command could not be given. */
export function checkValues(words: Words, params: Params, isHydra: boolean): void {
  const names = byDottedName(params).map(([name]) => name);
  const unknown = namedParameters(words).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new ParameterError("command", `\${param:${unknown}} names no parameter. ${suggestion(unknown, names)}`);
  }
  const form = argumentForm(words.command) ?? "";
  for (const [name, value] of Object.entries(params)) {
    try {
      ARGUMENT_FORMS[form]?.({ [name]: value }, isHydra);
    } catch (error) {
      throw new ParameterError(name, `${name}: ${messageOf(error)}`);
    }
  }
}

/** In a parameter's value, `${best:NAME}` is the only macro. */
export function expandStages<T extends Json>(value: T, { inputsFolder }: LaunchRequest): T {
  return mapTexts(value, (text) => text.replace(STAGE, (_macro, name) => join(inputsFolder, STAGES_FOLDER, name)));
}

/** The experiments that a task's command and `env`, or any text within `values`, name with `${best:NAME}`. */
export function stagesNamed(spec: TaskSpec, values: Json): string[] {
  const names = new Set<string>();
  mapTexts([spec.kind === "command" ? [spec.command, spec.env ?? {}] : [], values], (text) => {
    for (const [, name] of text.matchAll(STAGE)) names.add(name);
    return text;
  });
  return [...names];
}
