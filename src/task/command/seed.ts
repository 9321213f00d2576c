// The name by which a script takes its seed, so that each of a sweep's seeds reaches it unasked.
import { basename } from "node:path";
import { parseDocument } from "yaml";
import { ParameterError, type Params } from "../task.js";
import type { Source } from "./imports.js";
import type { Invocation } from "./launcher.js";
import { argumentForm, byDottedName } from "./macros.js";

const NAME = "(?:(?:random|rand|manual|rng|torch|global)[-_]?)?seed|random[-_]state";
const IS_NAME = new RegExp(`^(${NAME})$`, "i");
const OPTION = new RegExp(
  String.raw`\b(?:add_argument|option|add_option|Option)\(\s*(?:["']-[\w-]+["'],\s*)*?["'](--?(?:${NAME}))["']`,
  "i",
);
const ABSL_FLAG = new RegExp(String.raw`\bDEFINE_integer\(\s*["'](${NAME})["']`, "i");
/** These make a flag of each field or argument. */
const DERIVING =
  /\b(tyro\.cli|typer\.(run|Typer)|fire\.Fire|simple_parsing|HfArgumentParser|pyrallis|draccus|jsonargparse)\b/;
const FIELD = new RegExp(
  String.raw`(?:^[ \t]+|\bdef \w+\([^)]*?\b)(${NAME})\s*(?::\s*(?:Optional\[)?int\b|=\s*\d+\s*[,)])`,
  "m",
);
const VARIABLE = new RegExp(
  String.raw`(?:environ(?:\.get\(|\[)|getenv\()\s*["'](${NAME.toUpperCase()})["']|process\.env\.(SEED)\b`,
);
const CONFIG_KEY = new RegExp(
  String.raw`\b(?:config|cfg|params|hparams)(?:\.(${NAME})\b|(?:\[|\.get\()["'](${NAME})["'])`,
);
const SHELL_FLAG = /(?:^|[\s|(])(--seed)(=\*)?\)/m;

/** How the seed is handed over: as words of the command, a variable, or a parameter. */
export type SeedWay = { name: string } & ({ words: string[] } | { variable: true } | { parameter: true });

export interface Program {
  /** The scripts that the command starts, and the modules that those import. */
  entries: Source[];
  modules: Source[];
  /** Hydra's configs. */
  configs: Source[];
}

function uncommented({ text }: Source): string {
  return text.replace(/^\s*#.*/gm, "");
}

/** The shallowest key of the primary config, or else of a group that it uses. */
function hydraKey({ entries, configs }: Program, command: string[]): string | undefined {
  const given = /(?:--config-name|-cn)[= ](\S+)/.exec(command.join(" "))?.[1];
  const written = entries.map(({ text }) => /config_name["']?\s*[=:]\s*["']([^"']+)/.exec(text)?.[1]).find(Boolean);
  const stemOf = (path: string): string => path.replace(/\.ya?ml$/, "");
  const name = basename(stemOf(given ?? written ?? "config"));
  const [primary] = configs
    .filter(({ path }) => basename(stemOf(path)) === name)
    .sort((a, b) => a.path.length - b.path.length);
  if (!primary) return undefined;
  const read = ({ text }: Source): Params => {
    const document = parseDocument(text);
    return (document.errors.length === 0 && document.toJS()) || {};
  };
  const { defaults, ...own } = read(primary);
  const folder = primary.path.slice(0, -basename(primary.path).length);
  const keys = byDottedName(own).map(([key]) => key);
  for (const item of Array.isArray(defaults) ? defaults : []) {
    const [group, choice] = typeof item === "string" ? ["", item] : (Object.entries(item ?? {})[0] ?? []);
    const config = configs.find(
      ({ path }) => stemOf(path) === folder + stemOf([group, choice].filter(Boolean).join("/")),
    );
    const prefix = group && !/@package _global_/.test(config?.text ?? "") ? `${group.replaceAll("/", ".")}.` : "";
    if (config) keys.push(...byDottedName(read(config), prefix).map(([key]) => key));
  }
  const depthOf = (key: string): number => key.split(".").length;
  return keys.filter((key) => IS_NAME.test(key.split(".").at(-1) as string)).sort((a, b) => depthOf(a) - depthOf(b))[0];
}

function flagOf({ entries, modules }: Program): string | undefined {
  // A module that is a script too may have a parser of its own, which this command does not run.
  const texts = [...entries, ...modules.filter(({ text }) => !/__name__\s*==\s*["']__main__/.test(text))].map(
    uncommented,
  );
  const first = (pattern: RegExp): string | undefined => texts.map((text) => pattern.exec(text)?.[1]).find(Boolean);
  const code = entries.map(uncommented).join("\n");
  if (/\bLightningCLI\b/.test(code)) return "--seed_everything";
  if (/HfArgumentParser\([^)]*TrainingArguments/.test(code)) return "--seed";
  const field = first(ABSL_FLAG) ?? (DERIVING.test(code) ? FIELD.exec(code)?.[1] : undefined);
  return first(OPTION) ?? (field && `--${/typer|tyro/.test(code) ? field.replaceAll("_", "-") : field}`);
}

/** Undefined if the command hands the seed over itself, or the script shows no way to take it. */
export function seedWay(program: Program, { command, env = {} }: Omit<Invocation, "params">): SeedWay | undefined {
  const sources = [...program.entries, ...program.modules];
  const words = [...command, ...Object.values(env)];
  if (
    [...words, ...sources.map(uncommented)].some((text) => /SWEEP_SEED/.test(text)) ||
    words.some((word) => word.includes("${seed}"))
  )
    return undefined;
  const form = argumentForm(command) ?? "";
  const shells = program.entries.filter(({ path }) => /\.(ba)?sh$/.test(path)).map(uncommented);
  const takesWords = form
    ? !form.includes("json")
    : shells.every((text) => text.includes("$@")) && !command.includes("-c");
  const key = takesWords ? hydraKey(program, command) : undefined;
  if (key) return { name: key, words: [`${key}=\${seed}`] };
  const flag = takesWords ? flagOf(program) : undefined;
  if (flag) return { name: flag, words: form === "args_no_equals" ? [flag, "${seed}"] : [`${flag}=\${seed}`] };
  const [, shellFlag, joined] = (takesWords && shells.map((text) => SHELL_FLAG.exec(text)).find(Boolean)) || [];
  if (shellFlag) return { name: shellFlag, words: joined ? [`${shellFlag}=\${seed}`] : [shellFlag, "${seed}"] };
  const code = sources.map(uncommented).join("\n");
  const variable =
    VARIABLE.exec(code)?.slice(1).find(Boolean) ??
    (shells.some((text) => /\$\{SEED:?-/.test(text)) ? "SEED" : undefined);
  if (variable) return { name: variable, variable: true };
  const parameter =
    (form.includes("json") || (!form && /wandb/.test(code)) || /wandb\.config/.test(code)) &&
    CONFIG_KEY.exec(code)?.slice(1).find(Boolean);
  return parameter ? { name: parameter, parameter: true } : undefined;
}

/** A parameter's value is known only on the worker, so that way leaves its name in `seedParameter`. */
export function withSeed(invocation: Invocation, way: SeedWay, isOnlySeed: boolean): Invocation {
  const { command, env, params } = invocation;
  const plain = (name: string): string => name.replace(/^[-+]+|=.*/g, "").replaceAll("-", "_");
  const isFixed =
    "variable" in way
      ? Object.hasOwn(env ?? {}, way.name)
      : command.some((word) => /^-|=/.test(word) && plain(word) === plain(way.name));
  const rival = byDottedName(params).find(([name]) => plain(name) === plain(way.name))?.[0];
  if (rival !== undefined || isFixed) {
    if (isOnlySeed) return invocation;
    throw new ParameterError(
      rival ?? "command",
      `this sets ${way.name}, so the program would not get the seeds under "seeds". Remove one of the two.`,
    );
  }
  if ("variable" in way) return { ...invocation, env: { ...env, [way.name]: "${seed}" } };
  if ("parameter" in way) return { ...invocation, seedParameter: way.name };
  const place = command.findLastIndex((word) => argumentForm([word]) !== undefined) + 1 || command.length;
  return { ...invocation, command: command.toSpliced(place, 0, ...way.words) };
}
