// The command that runs one configuration of a sweep, or one of its trials.
import { relative, resolve } from "node:path";
import type { ReportContext } from "../report/context.js";
import { shellLine } from "../report/wording.js";
import { winners } from "../scoring/best.js";
import { experimentOf } from "../scoring/study.js";
import { WrittenFloats } from "../spec/floats.js";
import type { ExperimentRecord, Origin, SweepRecord, TrialRecord } from "../store/records.js";
import { DEFAULT_DIR } from "../store/store.js";
import { distinct, own } from "../support/collections.js";
import { isWholeFloat, type Json } from "../support/json.js";
import type { RunCommand } from "./api.js";
import type { Placed, Request } from "./reading.js";

/** Text that YAML, old or new, could read as something else is quoted. */
const PLAIN_TEXT = /^(?!(true|false|null|none|yes|no|on|off|nan|inf)$)[a-z/][\w./-]*$/i;

const NO_ORIGIN = "This sweep was imported or is older, so check its paths and its floats, such as 2.0.";
const EARLIER = "This runs today's code. sweep restore TRIAL DIR writes the project as a trial saw it.";
const POPULATION = "A member's ancestors trained with other settings, so this repeats the whole population.";

/** A searched value may be a whole group of parameters, or stand within one. */
function valueAt(params: Json, name: string): Json | undefined {
  if (params === null || typeof params !== "object" || Array.isArray(params)) return undefined;
  if (Object.hasOwn(params, name)) return own(params, name);
  const group = Object.keys(params).find((key) => name.startsWith(`${key}.`));
  return group === undefined ? undefined : valueAt(params[group], name.slice(group.length + 1));
}

function yamlOf(value: Json, paths: Origin["paths"]): string {
  if (isWholeFloat(value)) return `${value.$float}`.replace(/^-?\d+(?=e|$)/, "$&.0");
  if (typeof value === "string") {
    const text = own(paths, value) ?? value;
    return PLAIN_TEXT.test(text) ? text : JSON.stringify(text);
  }
  if (value === null || typeof value !== "object") return `${value}`;
  if (Array.isArray(value)) return `[${value.map((item) => yamlOf(item, paths)).join(", ")}]`;
  const entries = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${yamlOf(item, paths)}`);
  return `{${entries.join(", ")}}`;
}

/** A list would be searched over, and a map would be a group. */
function settingOf(value: Json, paths: Origin["paths"]): string {
  return yamlOf(value !== null && typeof value === "object" && !isWholeFloat(value) ? { value } : value, paths);
}

function withoutFlags(words: string[], flags: string[]): string[] {
  return words.filter((word, at) => !flags.includes(word) && !flags.includes(words[at - 1]));
}

function withPaths(words: string[], origin: Origin | undefined): string[] {
  const aliases = Object.entries(origin?.paths ?? {}).sort(([a], [b]) => b.length - a.length);
  return words.map((word) => aliases.reduce((text, [alias, path]) => text.replaceAll(alias, () => path), word));
}

function dirFlag(dir: string, origin: Origin | undefined): string[] {
  const place = relative(origin?.folder ?? "", dir);
  return place === DEFAULT_DIR ? [] : ["--dir", place.startsWith("..") ? resolve(dir) : place || "."];
}

/** Nothing where the file's own seeds are the ones. */
function seedSettings({ experiment, configuration }: Placed, record?: ExperimentRecord, trial?: TrialRecord): string[] {
  const seedsOf = (trials: TrialRecord[]): number[] => distinct(trials.map(({ seed }) => seed));
  const seeds = seedsOf(trial ? [trial] : configuration.trials);
  if (experiment.configurations.every(({ trials }) => `${seedsOf(trials)}` === `${seeds}`)) return [];
  const parameter = record?.seed_parameter;
  const list = `[${seeds.join(",")}]`;
  return parameter
    ? [`${parameter}=${list}`, `seed_parameter=${settingOf(parameter, {})}`, "confirm=null"]
    : [`seeds=${list}`];
}

function setFlags({ experiments, origin }: SweepRecord, place: Placed, trial?: TrialRecord): string[] {
  const { experiment, configuration } = place;
  const record = experiments.find(({ name }) => name === experiment.name);
  const params = new WrittenFloats(own(origin?.floats, experiment.name)).restore(configuration.params);
  const settings = (record?.varied ?? experiment.searched).flatMap((name) => {
    const value = valueAt(params, name);
    return value === undefined ? [] : `${name}=${settingOf(value, origin?.paths ?? {})}`;
  });
  const scope = experiment.name === "default" ? "" : `${experiment.name}.`;
  return [...settings, ...seedSettings(place, record, trial)].flatMap((flag) => ["--set", scope + flag]);
}

/** The stages before it are held to their winners, since a search that ran again might find others. */
function narrowing(sweep: SweepRecord, { study, select }: ReportContext, place: Placed, trial?: TrialRecord): string[] {
  const records = new Map(sweep.experiments.map((record) => [record.name, record]));
  const needed = new Set([place.experiment.name]);
  for (const name of needed) for (const earlier of records.get(name)?.after ?? []) needed.add(earlier);
  const only = records.size > 1 ? [...needed].flatMap((name) => ["--only", name]) : [];
  const stages = [...needed].slice(1).flatMap((name) => {
    const experiment = experimentOf(study, name);
    const configuration = winners(experiment, select(name).ranking)[0]?.configuration;
    return configuration && !configuration.lineage ? setFlags(sweep, { experiment, configuration }) : [];
  });
  return [...only, ...stages, ...setFlags(sweep, place, trial), "--name", `${sweep.name}-again`];
}

/**
 * It runs under a name of its own, so that the sweep keeps its other configurations. An Optuna script or a Python
 * function has none, since no flag fixes its parameters.
 */
export function commandFor({ store, reading, query }: Request, place: Placed, trial?: TrialRecord): RunCommand | null {
  const sweep = store.sweeps.get(reading.results.sweep.name);
  const { command, origin } = sweep;
  const [program, verb, file = ""] = command;
  if (program !== "sweep" || verb !== "run" || file.endsWith(".py")) return null;
  // A Hydra multirun has its own command in place of a file.
  const end = command.indexOf("--");
  const [start, flags, rest] =
    end < 0 ? [[origin?.file ?? file], command.slice(3), []] : [[], command.slice(2, end), command.slice(end)];
  const given = [...dirFlag(store.dir, origin), ...withPaths(flags, origin)];
  const { lineage } = place.configuration;
  const words = [
    program,
    verb,
    ...start,
    ...(lineage
      ? given
      : [...withoutFlags(given, ["--only", "--name"]), ...narrowing(sweep, reading.context, place, trial)]),
    ...withPaths(rest, origin),
  ];
  const move = origin && origin.folder !== process.cwd() ? `${shellLine(["cd", origin.folder])} && ` : "";
  const caveats = [lineage && POPULATION, !origin && NO_ORIGIN, query.get("at") && EARLIER];
  return { line: move + shellLine(words), caveat: caveats.filter(Boolean).join(" ") || undefined };
}
