// A sweep file, a profile and the flags, to the spec that a run follows.

import { dirname, parse, resolve } from "node:path";
import { formatLocation, InputError } from "../support/errors.js";
import { canonicalJson } from "../support/json.js";
import { withStandIns } from "./carried.js";
import { WrittenFloats } from "./floats.js";
import { type Layer, layerOf, mergeParameters, readSpace, setting, settingNode, walkParameters } from "./layers.js";
import { type Override, readOverrides } from "./overrides.js";
import type { Reading } from "./parameters.js";
import { readTree, treeOf } from "./read.js";
import { experimentSettings, MODULE_PATH, nameSetting, sweepSettings } from "./schema.js";
import { readSeeds } from "./seeds.js";
import {
  readBudget,
  readEarlyStopping,
  readLearnFrom,
  readMethod,
  readMetrics,
  readResources,
  readSlurm,
  readTimeout,
} from "./settings.js";
import type { Experiment, LoadOptions, SweepSpec, TaskSpec } from "./spec.js";
import { readSteering } from "./steering.js";
import { readTask, startFolder, wordsAsValues } from "./task.js";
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

interface Stack {
  name: string;
  at: Node;
  layers: Layer[];
  task: TaskSpec;
}

function readExperiment(
  { name, at, layers, task }: Stack,
  sweepTask: TaskSpec,
  shared: Reading,
  beside: string,
): Experiment {
  const floats = task.kind === "command" ? new WrittenFloats() : undefined;
  const reading = { ...shared, builtin: task.kind === "builtin", floats, meansValue: wordsAsValues(task, beside) };
  const merged = mergeParameters(layers.map((layer) => layer.parameters));
  const parameters = [...walkParameters(merged)];
  const nodes = new Map(parameters.map(([path, node]) => [path.join("."), node]));
  const metrics = readMetrics(layers);
  const seeded = readSeeds(layers, readSpace(merged, reading), nodes, reading);
  const searched = parameters.filter(([path]) => path.join(".") !== seeded.seedParameter);
  const folds = setting(layers, experimentSettings, "folds")?.value;
  const after = [setting(layers, experimentSettings, "after")?.value ?? []].flat();
  const resources = readResources(layers);
  return {
    name,
    ...seeded,
    ...metrics,
    ...readSteering(layers, searched, { name, ...seeded }, reading),
    ...(settingNode(layers, "seeds") && { listsSeeds: true }),
    ...(folds && { folds }),
    ...(after.length > 0 && { after }),
    ...(resources && { resources }),
    ...(canonicalJson(task) !== canonicalJson(sweepTask) && { task }),
    ...(floats && !floats.isEmpty && { typed: (params) => floats.restore(params), floats: floats.stored }),
    locate: (key) => (nodes.get(key) ?? settingNode(layers, key) ?? at).location,
  };
}

function checkOrder(stacks: Stack[], experiments: Experiment[]): void {
  const earlier = new Map(experiments.map(({ name, after = [] }) => [name, after]));
  const nodes = new Map(stacks.map(({ name, at, layers }) => [name, settingNode(layers, "after") ?? at]));
  const sound = new Set<string>();
  const visit = (name: string, waiting: string[]): void => {
    const node = nodes.get(name) as Node;
    if (waiting.includes(name)) {
      fail(
        node,
        `these experiments wait for each other: ${[...waiting.slice(waiting.indexOf(name)), name].join(" after ")}.`,
      );
    }
    for (const other of sound.has(name) ? [] : (earlier.get(name) ?? [])) {
      if (!earlier.has(other)) fail(node, unknownName("experiment", other, [...earlier.keys()]));
      visit(other, [...waiting, name]);
    }
    sound.add(name);
  };
  for (const name of earlier.keys()) visit(name, []);
}

function select(experiments: Experiment[], flags: string[], layers: Layer[]): Experiment[] {
  const written = flags.length === 0 ? setting(layers, sweepSettings, "only") : undefined;
  const only = written ? [written.value].flat() : flags;
  const names = experiments.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const reason = unknownName("experiment", unknown, names);
    if (written) fail(written.node, reason);
    throw new InputError(reason, { file: `--only ${unknown}` });
  }
  return only.length === 0 ? experiments : experiments.filter(({ name }) => only.includes(name));
}

export function loadSpec(file: string, options: LoadOptions = {}): SweepSpec {
  const root = options.source ? treeOf(options.source.keys) : readTree(file);
  const warnings = new Set<string>();
  const warn = (node: Node, message: string): void => void warnings.add(`${formatLocation(node.location)}: ${message}`);
  const named = child(root, "task");
  const reading: Reading = { builtin: named?.kind === "scalar" && !MODULE_PATH.test(named.text), grid: false, warn };
  const reports = validateFile(root, reading);

  const { profile, suffix } = chooseProfile(root, options.profile);
  const overrides = overridesOf(root, options.set ?? [], reading);
  const flagsFor = (name: string | undefined): Layer[] => overrides.filter(({ experiment }) => experiment === name);
  const shared = [layerOf(root), layerOf(profile)];
  const layers = [...shared, ...flagsFor(undefined)];
  const sampler = readMethod(layers, warn);
  const { method } = sampler;

  const declared = entriesOf(child(root, "experiments"));
  const stacks = (declared.size > 0 ? [...declared.keys()] : ["default"]).map((name): Stack => {
    const own = [declared.get(name), child(child(profile, "experiments"), name)].map(layerOf);
    const flags = [...flagsFor(undefined), ...flagsFor(name)];
    const stack = [...withoutFileConfirm([...shared, ...own], flags), ...flags];
    const owned = [...stack.slice(shared.length, shared.length + own.length), ...flagsFor(name)];
    const task = readTask(stack, owned, root, declared.get(name) ?? root);
    return { name, at: declared.get(name) ?? child(root, "parameters") ?? root, layers: stack, task };
  });
  const { task } = stacks[0];
  const written = stacks.map((stack) =>
    readExperiment(stack, task, { ...reading, grid: method === "grid" }, dirname(resolve(file))),
  );
  checkOrder(stacks, written);
  const allExperiments = withStandIns(written, task);
  const program = settingNode(layers, "program") ?? settingNode(layers, "command") ?? root;

  const runCap = setting(layers, sweepSettings, "run_cap")?.value;
  const budget = readBudget(layers);
  if (method !== "grid" && method !== "pbt" && (runCap ?? budget?.seconds ?? budget?.steps) === undefined) {
    const reason = `without run_cap, method: ${sampler.samplerModule ?? method} goes on until you stop it or no new configuration is left.`;
    warn(settingNode(layers, "method") ?? root, reason);
  }
  return {
    name: options.name || (setting(layers, { name: nameSetting }, "name")?.value ?? parse(file).name) + suffix,
    file,
    directory: startFolder(
      stacks.map((stack) => stack.task),
      options.source ? process.cwd() : dirname(resolve(file)),
      program,
      warn,
    ),
    task,
    ...sampler,
    budget,
    slurm: readSlurm(layers),
    keep: setting(layers, sweepSettings, "keep")?.value,
    samplerSeed: setting(layers, sweepSettings, "sampler_seed")?.value ?? 0,
    runCap,
    earlyStopping: readEarlyStopping(layers),
    learnFrom: readLearnFrom(layers),
    retries: setting(layers, sweepSettings, "retries")?.value ?? DEFAULT_RETRIES,
    timeoutSeconds: readTimeout(layers),
    experiments: select(allExperiments, options.only ?? [], layers),
    allExperiments,
    report: reports.get(reports.has(profile) ? profile : root),
    warnings: [...warnings],
    locate: (key) => (settingNode(layers, key) ?? root).location,
  };
}

/** The file's `report` for a sweep of this name, which ends in its profile's if it ran under one. */
export function loadLayout(file: string, sweep: string): SweepSpec["report"] {
  const profiles = [...entriesOf(child(readTree(file), "profiles")).keys()];
  const [profile] = profiles.filter((name) => sweep.endsWith(`-${name}`)).sort((a, b) => b.length - a.length);
  const usual = loadSpec(file);
  return profile === undefined || usual.name === sweep ? usual.report : loadSpec(file, { profile }).report;
}
