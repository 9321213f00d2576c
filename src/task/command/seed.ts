// The name by which a script takes its seed or its fold, so that each of a sweep's seeds and folds reaches it unasked.
import { basename } from "node:path";
import { parseDocument } from "yaml";
import { ParameterError, type Params } from "../task.js";
import type { Source } from "./imports.js";
import type { Invocation } from "./launcher.js";
import { argumentForm, byDottedName } from "./macros.js";

export type Repeat = "seed" | "fold";

/** The likeliest first: beside a `seed`, a `random_state` splits the data. python/sweep_hook/offers.py has them too. */
const NAMES: Record<Repeat, string[]> = {
  seed: ["seed", "(?:random|rand|manual|rng|torch|global)[-_]?seed", "random[-_]state"],
  fold: ["fold", "fold[-_]?(?:id|idx|index)|(?:cv|val|valid)[-_]?fold"],
};
/** These make a flag of each field or argument. */
const DERIVING =
  /\b(tyro\.cli|typer\.(run|Typer)|fire\.Fire|simple_parsing|HfArgumentParser|pyrallis|draccus|jsonargparse)\b/;

/** Each finds a name in a program's text. */
type Pattern = (name: string) => RegExp;
const OPTION: Pattern = (name) =>
  new RegExp(
    String.raw`\b(?:add_argument|option|add_option|Option)\(\s*(?:["']-[\w-]+["'],\s*)*?["'](--?(?:${name}))["']`,
    "i",
  );
const ABSL_FLAG: Pattern = (name) => new RegExp(String.raw`\bDEFINE_integer\(\s*["'](${name})["']`, "i");
const FIELD: Pattern = (name) =>
  new RegExp(String.raw`(?:^[ \t]+|\bdef \w+\([^)]*?\b)(${name})\s*(?::\s*(?:Optional\[)?int\b|=\s*\d+\s*[,)])`, "m");
const VARIABLE: Pattern = (name) =>
  new RegExp(
    String.raw`(?:environ(?:\.get\(|\[)|getenv\()\s*["'](${name.toUpperCase()})["']|process\.env\.(${name.toUpperCase()})\b`,
  );
const CONFIG_KEY: Pattern = (name) =>
  new RegExp(String.raw`\b(?:config|cfg|params|hparams)(?:\.(${name})\b|(?:\[|\.get\()["'](${name})["'])`);
/** A setting that is read, under whatever name its holder has. */
const READ: Pattern = (name) =>
  new RegExp(
    String.raw`(?<!\b(?:self|random))\.(${name})\b(?!\.|\s*(?:\(|=[^=]|import\b|as\b))|(?:[\w)\]]\[|\.get\(|getattr\(\w+,\s*)["'](${name})["'](?!\]\s*=[^=])`,
    "i",
  );

/** A seed that is only shown, such as that of a data set, seeds nothing. */
const PRINTING = /\b(print|log(ger|ging)?\.(info|debug))\(.*/g;

/**
 * How it is handed over: as words of the command, a variable, or a parameter. A trial that does not take an `awaited`
 * offer from the hook stops its experiment.
 */
export type Way = { repeat: Repeat; name: string; awaited?: boolean } & (
  | { words: string[] }
  | { variable: true }
  | { parameter: true }
);

type Words = Omit<Invocation, "params">;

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
function hydraKey(repeat: Repeat, { entries, configs }: Program, command: string[]): string | undefined {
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
  const named = NAMES[repeat].flatMap((one) => keys.filter((key) => new RegExp(`(^|\\.)(${one})$`, "i").test(key)));
  return named.sort((a, b) => depthOf(a) - depthOf(b))[0];
}

function likeliest(repeat: Repeat, pattern: Pattern, texts: string[]): string | undefined {
  const found = NAMES[repeat].flatMap((name) => texts.map((text) => pattern(name).exec(text)?.slice(1).find(Boolean)));
  return found.find(Boolean);
}

function flagOf(repeat: Repeat, { entries, modules }: Program): string | undefined {
  // A module that is a script too may have a parser of its own, which this command does not run.
  const texts = [...entries, ...modules.filter(({ text }) => !/__name__\s*==\s*["']__main__/.test(text))].map(
    uncommented,
  );
  const code = entries.map(uncommented).join("\n");
  if (repeat === "seed" && /\bLightningCLI\b/.test(code)) return "--seed_everything";
  if (repeat === "seed" && /HfArgumentParser\([^)]*TrainingArguments/.test(code)) return "--seed";
  const field =
    likeliest(repeat, ABSL_FLAG, texts) ?? (DERIVING.test(code) ? likeliest(repeat, FIELD, [code]) : undefined);
  const derived = field && `--${/typer|tyro/.test(code) ? field.replaceAll("_", "-") : field}`;
  return likeliest(repeat, OPTION, texts) ?? derived;
}

export function variableFor(repeat: Repeat): RegExp {
  return new RegExp(`SWEEP_${repeat.toUpperCase()}(?!S)`);
}

/** Whether the command or the program's own code sees to it. */
export function isHandedOver(repeat: Repeat, program: Program, { command, env = {} }: Words): boolean {
  const words = [...command, ...Object.values(env)];
  const sources = [...program.entries, ...program.modules, ...(repeat === "fold" ? program.configs : [])];
  return (
    [...words, ...sources.map(uncommented)].some((text) => variableFor(repeat).test(text)) ||
    words.some((word) => word.includes(`\${${repeat}}`))
  );
}

/** The source shows that it is read, but not from where. The hook sees the real parser or config, and puts it there. */
function offer(repeat: Repeat, { entries, modules, configs }: Program): Way | undefined {
  const python = (sources: Source[]): string[] => sources.filter(({ path }) => /\.py$/i.test(path)).map(uncommented);
  const imported = python(modules).map((text) => text.replace(/^if __name__\s*==[\s\S]*/m, ""));
  const texts = [...python(entries), ...imported];
  const isRead = likeliest(repeat, READ, texts) ?? likeliest(repeat, OPTION, texts);
  if (!isRead || configs.some(({ text }) => variableFor(repeat).test(text))) return undefined;
  // Seeds may be mere repeats, and a seed that only a module reads may belong to code that never runs.
  const awaited = repeat === "fold" || python(entries).some((text) => READ(repeat).test(text.replace(PRINTING, "")));
  return { repeat, name: `SWEEP_OFFERED_${repeat.toUpperCase()}`, variable: true, awaited };
}

/** Undefined if it is handed over already, or the script shows no way to take it. */
export function wayOf(repeat: Repeat, program: Program, invocation: Words): Way | undefined {
  if (isHandedOver(repeat, program, invocation)) return undefined;
  const { command } = invocation;
  const [macro, capitals] = [`\${${repeat}}`, repeat.toUpperCase()];
  const asWords = (name: string, isJoined: boolean): Way => {
    return { repeat, name, words: isJoined ? [`${name}=${macro}`] : [name, macro] };
  };
  const form = argumentForm(command) ?? "";
  const shells = program.entries.filter(({ path }) => /\.(ba)?sh$/.test(path)).map(uncommented);
  const takesWords = form
    ? !form.includes("json")
    : shells.every((text) => text.includes("$@")) && !command.includes("-c");
  const key = takesWords ? hydraKey(repeat, program, command) : undefined;
  if (key) return asWords(key, true);
  const flag = takesWords ? flagOf(repeat, program) : undefined;
  if (flag) return asWords(flag, form !== "args_no_equals");
  const shellCase = new RegExp(String.raw`(?:^|[\s|(])(--${repeat})(=\*)?\)`, "m");
  const [, shellFlag, joined] = (takesWords && shells.map((text) => shellCase.exec(text)).find(Boolean)) || [];
  if (shellFlag) return asWords(shellFlag, Boolean(joined));
  const code = [...program.entries, ...program.modules].map(uncommented).join("\n");
  const hasDefault = shells.some((text) => new RegExp(String.raw`\$\{${capitals}:?-`).test(text));
  const variable = likeliest(repeat, VARIABLE, [code]) ?? (hasDefault ? capitals : undefined);
  if (variable) return { repeat, name: variable, variable: true };
  const parameter =
    (form.includes("json") || (!form && /wandb/.test(code)) || /wandb\.config/.test(code)) &&
    likeliest(repeat, CONFIG_KEY, [code]);
  return parameter ? { repeat, name: parameter, parameter: true } : offer(repeat, program);
}

/** A parameter's value is known only on the worker, so that way leaves its name in `seedParameter` or `foldParameter`. */
export function withRepeat(invocation: Invocation, way: Way, isOnlyOne: boolean): Invocation {
  const { command, env, params } = invocation;
  const { repeat } = way;
  const plain = (name: string): string => name.replace(/^[-+]+|=.*/g, "").replaceAll("-", "_");
  // An offer's variable is ours, so a rival has the plain name.
  const name = "awaited" in way ? repeat : way.name;
  const isFixed =
    "variable" in way && name === way.name
      ? Object.hasOwn(env ?? {}, name)
      : command.some((word) => /^-|=/.test(word) && plain(word) === plain(name));
  const rival = byDottedName(params).find(([other]) => plain(other) === plain(name))?.[0];
  if (rival !== undefined || isFixed) {
    if (isOnlyOne) return invocation;
    throw new ParameterError(
      rival ?? "command",
      `this sets ${name}, so the program would not get the ${repeat}s under "${repeat}s". Remove one of the two.`,
    );
  }
  if ("variable" in way) return { ...invocation, env: { ...env, [way.name]: `\${${repeat}}` } };
  if ("parameter" in way) return { ...invocation, [`${repeat}Parameter`]: name };
  const place = command.findLastIndex((word) => argumentForm([word]) !== undefined) + 1 || command.length;
  return { ...invocation, command: command.toSpliced(place, 0, ...way.words) };
}
