// Weights & Biases' command macros. Its agent is a Python program, so values are written as Python writes them.
import type { Json } from "../../support/json.js";
import type { Params } from "../task.js";

function pythonNumber(value: number): string {
  if (value === 0 || Math.abs(value) >= 1e-4) return String(value);
  return value.toExponential().replace(/e-(\d)$/, "e-0$1");
}

function pythonLiteral(value: Json): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return pythonNumber(value);
  if (typeof value === "string") {
    const quoted = JSON.stringify(value);
    if (value.includes("'") && !value.includes('"')) return quoted;
    return `'${quoted.slice(1, -1).replace(/\\.|'/g, (part) => ({ '\\"': '"', "'": "\\'" })[part] ?? part)}'`;
  }
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(", ")}]`;
  const entries = Object.entries(value).map(([key, item]) => `${pythonLiteral(key)}: ${pythonLiteral(item)}`);
  return `{${entries.join(", ")}}`;
}

function pythonText(value: Json): string {
  return typeof value === "string" ? value : pythonLiteral(value);
}

function each(write: (name: string, text: string, value: Json) => string[]): (params: Params) => string[] {
  return (params) => Object.entries(params).flatMap(([name, value]) => write(name, pythonText(value), value));
}

/** The macros that stand for the parameters, but for `${args_json_file}`, which needs a worker's folder. */
export const ARGUMENT_FORMS: Record<string, (params: Params) => string[]> = {
  args: each((name, text) => [`--${name}=${text}`]),
  args_no_equals: each((name, text) => [`--${name}`, text]),
  args_no_hyphens: each((name, text) => [`${name}=${text}`]),
  args_append_hydra: each((name, text) => [`+${name}=${text}`]),
  args_override_hydra: each((name, text) => [`++${name}=${text}`]),
  args_no_boolean_flags: each((name, text, value) => {
    if (typeof value !== "boolean") return [`--${name}=${text}`];
    return value ? [`--${name}`] : [];
  }),
  args_json: (params) => [JSON.stringify(params)],
};

export const MACROS: string[] = ["env", "interpreter", "program", "args_json_file", ...Object.keys(ARGUMENT_FORMS)];

/** The name of the macro that a word consists of. Within a longer word, such as a shell script, `${…}` is text. */
export function macroName(word: string): string | undefined {
  return /^\$\{([^{}]*)\}$/.exec(word)?.[1];
}

export function expandVariables(word: string, lookUp: (name: string) => string): string {
  return word.replace(/\$\{envvar:([^{}]*)\}/g, (_macro, name: string) => lookUp(name));
}
