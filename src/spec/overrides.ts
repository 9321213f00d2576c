// `--set KEY=VALUE` and `--set EXPERIMENT.KEY=VALUE`, each as a layer.
import { InputError, suggestion } from "../support/errors.js";
import { slipFor } from "./check.js";
import { groupOf, type Layer, mapOf } from "./layers.js";
import { type Reading, spellOut } from "./parameters.js";
import { experimentSettings, sweepSettings } from "./schema.js";
import { fail, isNull, type Node } from "./tree.js";
import { parseYaml } from "./yaml.js";

export interface Override extends Layer {
  /** Undefined for all of them. */
  experiment?: string;
}

export interface Names {
  experiments: string[];
  /** The path of each parameter that any part of the file has, by its dotted name. */
  parameters: Map<string, string[]>;
}

const FOR_AN_EXPERIMENT = Object.keys(experimentSettings);
const SETTINGS = [...FOR_AN_EXPERIMENT, ...Object.keys(sweepSettings), "name"];
const WITH_KEYS = ["metric", "confirm", "early_terminate", "budget", "resources", "population", "env", "slurm"];
/** These settings have names that parameters often have, or nearly have: `--set env=CartPole`, `--set fold=2`. */
const STRUCTURED = ["budget", "resources", "population", "env", "start", "objectives", "slurm"];
const COMMON_WORDS = [...STRUCTURED, "folds", "keep", "after", "patterns", "constraints"];
const DISTINCTIVE = SETTINGS.filter((name) => !COMMON_WORDS.includes(name));

function parseFlag(flag: string): { key: string; value: Node } {
  const location = { file: `--set ${flag}` };
  const equals = flag.indexOf("=");
  const key = flag.slice(0, Math.max(0, equals)).trim();
  if (key === "") throw new InputError("write KEY=VALUE, such as --set epochs=5.", location);
  if (key.split(".").some((part) => part === "" || part === "__proto__")) {
    throw new InputError(`"${key}" cannot be a key.`, location);
  }
  const value = parseYaml(flag.slice(equals + 1), () => location);
  if (value.kind === "scalar" && value.text === "" && !value.quoted) {
    fail(value, 'the value is missing. Write null for none, or "" for empty text.');
  }
  return { key, value };
}

function parameterLayer([name, ...inner]: string[], value: Node): Layer {
  const node = inner.reduceRight((item, key) => groupOf([[key, item]], value), value);
  return { parameters: new Map([[name, node]]), settings: new Map() };
}

/** A built-in task knows its own parameters and refuses the rest itself. A command would be handed any name. */
function vetNewParameter(key: string, value: Node, names: Names, { builtin, warn }: Reading): void {
  const [head, ...rest] = key.split(".");
  if (rest.length > 0 && names.experiments.length > 0) {
    const tail = rest.join(".");
    if (builtin || names.parameters.has(tail) || SETTINGS.includes(tail)) {
      fail(value, `there is no experiment "${head}". ${suggestion(head, names.experiments)}`);
    }
  }
  const slip = slipFor(key, builtin ? SETTINGS : [...names.parameters.keys(), ...DISTINCTIVE]);
  if (slip) {
    const mend = builtin ? "" : " To add a parameter of that name, put it in the file.";
    fail(value, `the file has no parameter "${key}". Did you mean "${slip}"?${mend}`);
  }
  if (!builtin)
    warn(value, `the file has no parameter "${key}", so this may be a typo. The command gets it as a new one.`);
}

function overrideOf(written: string, value: Node, names: Names, reading: Reading): Override {
  const key = spellOut(written);
  // A parameter of the file wins over a setting of the same name: W&B files often sweep a "method".
  const known = names.parameters.get(key);
  if (known) return parameterLayer(known, value);

  const [experiment] = names.experiments
    .filter((name) => written.startsWith(`${name}.`))
    .sort((a, b) => b.length - a.length);
  if (experiment !== undefined) {
    const layer = overrideOf(written.slice(experiment.length + 1), value, { ...names, experiments: [] }, reading);
    const [shared] = [...layer.settings.keys()].filter((name) => !FOR_AN_EXPERIMENT.includes(name));
    if (shared) fail(value, `${shared} holds for all experiments. Leave out "${experiment}."`);
    return { ...layer, experiment };
  }

  const [head, ...rest] = key.split(".");
  const fitsNoSetting = STRUCTURED.includes(key) && value.kind === "scalar" && !isNull(value);
  if (SETTINGS.includes(key) && !fitsNoSetting) return { parameters: new Map(), settings: new Map([[key, value]]) };
  if (rest.length > 0 && WITH_KEYS.includes(head) && !names.parameters.has(head)) {
    return {
      parameters: new Map(),
      settings: new Map([[head, mapOf([[written.slice(head.length + 1), value]], value)]]),
      patches: true,
    };
  }
  vetNewParameter(key, value, names, reading);
  const parts = key.split(".");
  const group = names.parameters.get(parts.slice(0, -1).join("."));
  return parameterLayer(group ? [...group, ...parts.slice(-1)] : [key], value);
}

export function readOverrides(flags: string[], names: Names, reading: Reading): Override[] {
  return flags.map(parseFlag).map(({ key, value }) => overrideOf(key, value, names, reading));
}
