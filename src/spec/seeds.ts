// The seeds that each configuration runs with: those under `seeds`, or the values of a parameter that is the seed.
import { type Dimension, type Leaf, leavesOf, type Space } from "../search/space.js";
import { suggestion } from "../support/errors.js";
import { isFoldName, isSeedName } from "../task/repeats.js";
import { type Layer, setting } from "./layers.js";
import type { Reading } from "./parameters.js";
import { experimentSettings } from "./schema.js";
import type { Experiment } from "./spec.js";
import { fail, type Node } from "./tree.js";

/** A grid over a wider range than this is not taken for a list of seeds. */
const MOST_RANGED_SEEDS = 1000;

/** A group that is left empty goes too. */
function without(space: Space, [first, ...rest]: string[]): Space {
  const entries = Object.entries(space).flatMap(([key, dimension]) => {
    if (key !== first) return [[key, dimension]];
    const parameters = "parameters" in dimension ? without(dimension.parameters, rest) : {};
    return Object.keys(parameters).length > 0 ? [[key, { parameters }]] : [];
  });
  return Object.fromEntries(entries);
}

/** Whether its best value would only be the luckiest. */
function isLuck({ name, dimension }: Leaf): boolean {
  if (!isSeedName(name) && !isFoldName(name)) return false;
  if (!("values" in dimension)) return true;
  const { values } = dimension;
  if (name === "seed") return values.length > 1 && values.some((value) => typeof value !== "string");
  return values.filter((value) => typeof value === "number").length > 1;
}

function asFolds({ name }: Leaf): string {
  return `Remove ${name} and give the number of folds, as in folds: 5,`;
}

function seedList(seeds: number | number[], node: Node, warn: Reading["warn"]): number[] {
  if (!Array.isArray(seeds)) {
    if (seeds > 1) warn(node, `seeds: ${seeds} is the one seed ${seeds}. For several, list them: [1, 2, 3].`);
    return [seeds];
  }
  const repeated = seeds.toSorted((a, b) => a - b).find((seed, index, sorted) => seed === sorted[index - 1]);
  return repeated === undefined ? seeds : fail(node, `the seed ${repeated} is listed twice. Keep one.`);
}

function listedSeeds(dimension: Dimension, grid: boolean): number[] | undefined {
  if ("values" in dimension) {
    const { values } = dimension;
    return values.every((value): value is number => Number.isInteger(value) && Number(value) >= 0) ? values : undefined;
  }
  if (!grid || !("distribution" in dimension) || dimension.distribution !== "int_uniform") return undefined;
  const { min, max } = dimension;
  if (min < 0 || max - min >= MOST_RANGED_SEEDS) return undefined;
  return Array.from({ length: max - min + 1 }, (_, index) => min + index);
}

/** W&B has no key for seeds, so its files list them as a parameter, and a search would pick the luckiest. */
function seedParameter(
  layers: Layer[],
  space: Space,
  nodes: Map<string, Node>,
  { grid, builtin, warn }: Reading,
): (Leaf & { seeds: number[] }) | undefined {
  const asked = setting(layers, experimentSettings, "seed_parameter");
  if (asked?.value === false || (builtin && !asked)) return undefined;
  const leaves = leavesOf(space);
  const isFold = ({ name }: Leaf): boolean => isFoldName(name);
  const [likeliest, other] = leaves.filter(isLuck).sort((a, b) => Number(isFold(a)) - Number(isFold(b)));
  const name = asked ? (asked.value === true ? "seed" : asked.value) : likeliest?.name;
  const leaf = leaves.find((one) => one.name === name);
  if (asked && !leaf)
    fail(
      asked.node,
      `there is no parameter "${name}". ${suggestion(
        name,
        leaves.map((one) => one.name),
      )}`,
    );
  if (!leaf) return undefined;
  if (other && !asked) {
    const fix = isFold(other) ? asFolds(other) : `Give ${other.name} one value`;
    fail(
      nodes.get(other.name) as Node,
      `only one of ${name} and ${other.name} can be taken as seeds, and the other's luckiest value would win. ${fix} to keep luck out. To search over ${other.name}, add seed_parameter: ${name}.`,
    );
  }
  const [node, { dimension }] = [nodes.get(name) as Node, leaf];
  const seeds = listedSeeds(dimension, grid);
  const turnOff = "To search over it, add seed_parameter: false.";
  if (seeds && !setting(layers, experimentSettings, "seeds")) {
    if (!asked)
      warn(
        node,
        `${name} is taken as seeds: each configuration runs with all ${seeds.length}, and tables show their mean. ${turnOff}`,
      );
    return { ...leaf, seeds };
  }
  const fix = seeds ? "Remove the key seeds" : "List its values as whole numbers";
  if (asked) fail(node, `${name} cannot be taken as seeds. ${fix}.`);
  const [kind, mend] = isFold(leaf) ? ["fold", asFolds(leaf)] : ["seed", fix];
  return fail(node, `a search over ${name} would pick a lucky ${kind}. ${mend} to average over them. ${turnOff}`);
}

/** A parameter that is taken as seeds leaves the space. */
export function readSeeds(
  layers: Layer[],
  whole: Space,
  nodes: Map<string, Node>,
  reading: Reading,
): Pick<Experiment, "space" | "seeds" | "seedParameter" | "seedPath" | "confirm" | "adaptiveSeeds"> {
  const { warn } = reading;
  const parameter = seedParameter(layers, whole, nodes, reading);
  const given = setting(layers, experimentSettings, "seeds");
  const confirm = setting(layers, experimentSettings, "confirm");
  const written = given?.value ?? [1];
  if (typeof written === "object" && "max" in written) {
    if (confirm) fail(confirm.node, "seeds: {max} chooses for itself what gets more seeds. Remove confirm.");
    const adaptiveSeeds = Array.from({ length: written.max - 1 }, (_, at) => at + 2);
    return { space: whole, seeds: [1], ...(adaptiveSeeds.length > 0 && { adaptiveSeeds }) };
  }
  const seeds = parameter?.seeds ?? (given ? seedList(written, given.node, warn) : [1]);
  const searching = parameter
    ? {
        space: without(whole, parameter.path),
        seeds,
        seedParameter: parameter.name,
        ...(parameter.path.length > 1 && { seedPath: parameter.path }),
      }
    : { space: whole, seeds };
  if (!confirm) return searching;
  const searched = new Set(seeds);
  const further = seedList(confirm.value.seeds, confirm.node, warn).filter((seed) => !searched.has(seed));
  if (further.length > 0) return { ...searching, confirm: { top: confirm.value.top, seeds: further } };
  warn(confirm.node, "confirm adds no seed to those that every configuration runs. List fewer under seeds.");
  return searching;
}
