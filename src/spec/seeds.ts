// The seeds that each configuration runs with: those under `seeds`, or the values of a parameter that is the seed.
import type { Space } from "../search/space.js";
import { suggestion } from "../support/errors.js";
import { type Layer, setting } from "./layers.js";
import type { Reading } from "./parameters.js";
import { experimentSettings } from "./schema.js";
import type { Experiment } from "./spec.js";
import { fail, type Node } from "./tree.js";

/** A grid over a wider range than this is not taken for a list of seeds. */
const MOST_RANGED_SEEDS = 1000;

function seedList(seeds: number | number[], node: Node, warn: Reading["warn"]): number[] {
  if (!Array.isArray(seeds)) {
    if (seeds > 1) warn(node, `seeds: ${seeds} is the one seed ${seeds}. For several, list them: [1, 2, 3].`);
    return [seeds];
  }
  const repeated = seeds.toSorted((a, b) => a - b).find((seed, index, sorted) => seed === sorted[index - 1]);
  return repeated === undefined ? seeds : fail(node, `the seed ${repeated} is listed twice. Keep one.`);
}

function listedSeeds(dimension: Space[string], grid: boolean): number[] | undefined {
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
): { name: string; seeds: number[] } | undefined {
  const asked = setting(layers, experimentSettings, "seed_parameter");
  if (asked?.value === false || (builtin && !asked)) return undefined;
  const name = typeof asked?.value === "string" ? asked.value : "seed";
  const node = Object.hasOwn(space, name) ? nodes.get(name) : undefined;
  if (asked && !node) fail(asked.node, `there is no parameter "${name}". ${suggestion(name, Object.keys(space))}`);
  const dimension = space[name];
  if (!node || (!asked && "values" in dimension && dimension.values.length === 1)) return undefined;
  const seeds = listedSeeds(dimension, grid);
  const turnOff = "To search over it, add seed_parameter: false.";
  if (seeds && !setting(layers, experimentSettings, "seeds")) {
    if (!asked)
      warn(
        node,
        `${name} is taken as seeds: each configuration runs with all ${seeds.length}, and tables show their mean. ${turnOff}`,
      );
    return { name, seeds };
  }
  const fix = seeds ? "Remove the key seeds" : "List its values as whole numbers";
  if (asked) fail(node, `${name} cannot be taken as seeds. ${fix}.`);
  if ("values" in dimension && dimension.values.every((value) => typeof value === "string")) return undefined;
  return fail(node, `a search over ${name} would pick a lucky seed. ${fix} to average over them. ${turnOff}`);
}

/** A parameter that is taken as seeds leaves the space. */
export function readSeeds(
  layers: Layer[],
  whole: Space,
  nodes: Map<string, Node>,
  reading: Reading,
): Pick<Experiment, "space" | "seeds" | "seedParameter" | "confirm" | "adaptiveSeeds"> {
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
        space: Object.fromEntries(Object.entries(whole).filter(([name]) => name !== parameter.name)),
        seeds,
        seedParameter: parameter.name,
      }
    : { space: whole, seeds };
  if (!confirm) return searching;
  const searched = new Set(seeds);
  const further = seedList(confirm.value.seeds, confirm.node, warn).filter((seed) => !searched.has(seed));
  if (further.length > 0) return { ...searching, confirm: { top: confirm.value.top, seeds: further } };
  warn(confirm.node, "confirm adds no seed to those that every configuration runs. List fewer under seeds.");
  return searching;
}
