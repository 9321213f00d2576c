// A sweep file, a profile and the flags, to the spec that a run follows.
import { dirname, parse, resolve } from "node:path";
import { formatLocation, InputError } from "../support/errors.js";
import { type Layer, layerOf, mergeParameters, readSpace, setting, settingNode, walkParameters } from "./layers.js";
import { type Override, readOverrides } from "./overrides.js";
import type { Reading } from "./parameters.js";
import { readTree } from "./read.js";
import { nameSetting, sweepSettings } from "./schema.js";
import { readEarlyStopping, readMetric, readSeeds, readTask, readTimeout } from "./settings.js";
import type { Experiment, LoadOptions, SweepSpec } from "./spec.js";
import { child, entriesOf, fail, type Node } from "./tree.js";
import { experimentNames, sectionsOf, unknownName, validateFile } from "./validate.js";

const DEFAULT_RETRIES = 2;

function chooseProfile(root: Node, asked: string | undefined): { profile?: Node; suffix: string } {
  const profiles = entriesOf(child(root, "profiles"));
  const usual = setting([layerOf(root)], { profile: nameSetting }, "profile");
  if (usual && !profiles.has(usual.value)) fail(usual.node, unknownName("profile", usual.value, [...profiles.keys()]));
  if (asked === undefined || asked === usual?.value) return { profile: usual && profiles.get(usual.value), suffix: "" };
  if (profiles.has(asked)) return { profile: profiles.get(asked), suffix: `-${asked}` };
  throw new InputError(unknownName("profile", asked, [...profiles.keys()]), { file: `--profile ${asked}` });
}

function overridesOf(root: Node, flags: string[], reading: Reading): Override[] {
  const paths = sectionsOf(root).flatMap((section) => [...walkParameters(layerOf(section).parameters)]);
  const parameters = new Map(paths.map(([path]) => [path.join("."), path]));
  return readOverrides(flags, { experiments: experimentNames(root), parameters }, reading);
}

/** `--set seeds=[1]` means exactly those seeds, so it turns off a `confirm` that no flag asks for. */
function withoutFileConfirm(fromFile: Layer[], flags: Layer[]): Layer[] {
  const isSet = (key: string): boolean => flags.some(({ settings }) => settings.has(key));
  if (!isSet("seeds") || isSet("confirm")) return fromFile;
  return fromFile.map((layer) => ({
    ...layer,
    settings: new Map([...layer.settings].filter(([key]) => key !== "confirm")),
  }));
}

function readExperiment(name: string, at: Node, layers: Layer[], reading: Reading): Experiment {
  const parameters = mergeParameters(layers.map((layer) => layer.parameters));
  const nodes = new Map([...walkParameters(parameters)].map(([path, node]) => [path.join("."), node]));
  const metric = readMetric(layers, reading.warn);
  return {
    name,
    space: readSpace(parameters, reading),
    ...readSeeds(layers, reading.warn),
    ...(metric && { metric }),
    locate: (key) => (nodes.get(key) ?? settingNode(layers, key) ?? at).location,
  };
}

function select(experiments: Experiment[], only: string[]): Experiment[] {
  const names = experiments.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new InputError(unknownName("experiment", unknown, names), { file: `--only ${unknown}` });
  return only.length === 0 ? experiments : experiments.filter(({ name }) => only.includes(name));
}

export function loadSpec(file: string, options: LoadOptions = {}): SweepSpec {
  const root = readTree(file);
  const warnings = new Set<string>();
  const warn = (node: Node, message: string): void => void warnings.add(`${formatLocation(node.location)}: ${message}`);
  const reading: Reading = { builtin: child(root, "task") !== undefined, grid: false, warn };
  const { report } = validateFile(root, reading);

  const { profile, suffix } = chooseProfile(root, options.profile);
  const overrides = overridesOf(root, options.set ?? [], reading);
  const flagsFor = (name: string | undefined): Layer[] => overrides.filter(({ experiment }) => experiment === name);
  const shared = [layerOf(root), layerOf(profile)];
  const layers = [...shared, ...flagsFor(undefined)];
  const method = setting(layers, sweepSettings, "method")?.value ?? "grid";

  const declared = entriesOf(child(root, "experiments"));
  const allExperiments = (declared.size > 0 ? [...declared.keys()] : ["default"]).map((name) => {
    const own = [declared.get(name), child(child(profile, "experiments"), name)].map(layerOf);
    const flags = [...flagsFor(undefined), ...flagsFor(name)];
    const at = declared.get(name) ?? child(root, "parameters") ?? root;
    const stack = [...withoutFileConfirm([...shared, ...own], flags), ...flags];
    return readExperiment(name, at, stack, { ...reading, grid: method === "grid" });
  });

  const runCap = setting(layers, sweepSettings, "run_cap")?.value;
  if (method !== "grid" && runCap === undefined) {
    const reason = `without run_cap, method: ${method} goes on until you stop it or no new configuration is left.`;
    warn(settingNode(layers, "method") ?? root, reason);
  }
  return {
    name: (setting(layers, { name: nameSetting }, "name")?.value ?? parse(file).name) + suffix,
    file,
    directory: dirname(resolve(file)),
    task: readTask(layers, root),
    method,
    samplerSeed: setting(layers, sweepSettings, "sampler_seed")?.value ?? 0,
    runCap,
    earlyStopping: readEarlyStopping(layers),
    retries: setting(layers, sweepSettings, "retries")?.value ?? DEFAULT_RETRIES,
    timeoutSeconds: readTimeout(layers),
    experiments: select(allExperiments, options.only ?? []),
    allExperiments,
    report,
    warnings: [...warnings],
    locate: (key) => (settingNode(layers, key) ?? root).location,
  };
}
