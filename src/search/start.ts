// The configurations of `start`, each completed with draws for the parameters that it leaves out.
import type { Experiment } from "../spec/spec.js";
import { formatLocation, InputError, type Location } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import { Random } from "../support/random.js";
import type { Params } from "../task/task.js";
import { type Axis, type Point, plain } from "./axis.js";
import type { Domain } from "./domain.js";

const DRAWS = 20_000;

function show(value: Json): string {
  return typeof value === "number" ? String(value) : JSON.stringify(plain(value));
}

/** Why a value is not one of the axis's. */
export function describeStray(axis: Axis, value: Json): string {
  const { name, probes, size } = axis;
  const values =
    probes.length >= size ? probes.slice(0, 20).map(show).join(", ") : `from ${probes.map(show).join(" to ")}`;
  return `${name} is ${show(value)}, which is not among its values (${values})`;
}

function givenValues(domain: Domain, params: Params, location: Location, warnings: string[]): Point {
  const { point, unknown } = domain.read(params);
  if (unknown.length > 0) {
    throw new InputError(
      `start names ${unknown[0]}, which is not a parameter. ${domain.suggest(unknown[0])}`,
      location,
    );
  }
  return domain.parameters.map((axis, at) => {
    const value = point[at];
    const own = value === undefined ? undefined : axis.own(value);
    if (value === undefined || own !== undefined) return own;
    const reason = `in start, ${describeStray(axis, value)}.`;
    if (axis.size > 1) throw new InputError(`${reason} Change it, or widen the parameter.`, location);
    // So that `--set epochs=1` works on any file.
    warnings.push(`${formatLocation(location)}: ${reason} The parameter's one value is used.`);
    return undefined;
  });
}

function complete(domain: Domain, given: Point, random: Random, location: Location, warnings: string[]): Params {
  const point: Point = [];
  for (const block of domain.blocks) {
    const dropped = (): Axis[] =>
      block.members.flatMap(({ at, axis }) => (given[at] !== undefined && point[at] === undefined ? [axis] : []));
    const isOpen = block.members.some(({ at, axis }) => given[at] === undefined && axis.size > 1);
    let best: { point: Point; dropped: Axis[] } | undefined;
    for (let draw = 0; draw < (isOpen ? DRAWS : 1) && best?.dropped.length !== 0; draw++) {
      const allowed = block.assign(point, ({ at, axis }) =>
        given[at] === undefined ? axis.quantile(random.uniform()) : given[at],
      );
      if (allowed && dropped().length < (best?.dropped.length ?? Infinity))
        best = { point: [...point], dropped: dropped() };
    }
    if (!best) {
      const broken = block.rules.find((rule) => !rule.holds(point));
      throw new InputError(`this configuration of start breaks the constraint "${broken?.expression}".`, location);
    }
    for (const { at } of block.members) point[at] = best.point[at];
    for (const { name } of best.dropped) {
      warnings.push(`${formatLocation(location)}: start gives ${name}, but its when does not hold, so it is left out.`);
    }
  }
  return domain.paramsOf(point);
}

/** Without repeats. What is drawn for an entry does not depend on its place, so adding one changes no other. */
export function startingConfigurations(
  domain: Domain,
  { start = [] }: Experiment,
  seed: number,
  warnings: string[],
): Params[] {
  const configurations = start.map(({ params, location }) => {
    const random = new Random(seed, "start", canonicalJson(plain(params)));
    return complete(domain, givenValues(domain, params, location, warnings), random, location, warnings);
  });
  return [...new Map(configurations.map((params) => [canonicalJson(params), params])).values()];
}
