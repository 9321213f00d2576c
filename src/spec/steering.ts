// The keys that steer an experiment's search: `when`, `constraints` and `start`.
import { axesOf } from "../search/axis.js";
import { whyUnknown } from "../search/domain.js";
import type { Space } from "../search/space.js";
import { suggestion } from "../support/errors.js";
import type { Json } from "../support/json.js";
import type { Params } from "../task/task.js";
import { type Layer, setting } from "./layers.js";
import { nestedIn, type Reading, readValue, spellOut } from "./parameters.js";
import { experimentSettings } from "./schema.js";
import type { Condition, Experiment } from "./spec.js";
import { child, describe, entriesOf, fail, type Node, nearestNode } from "./tree.js";

type Owner = Pick<Experiment, "name" | "space" | "seedParameter">;
type Parameters = [path: string[], node: Node][];

function plainValue(node: Node, name: string, reading: Reading): Json {
  const written = readValue(node, name, reading);
  return reading.floats?.plain(name, written) ?? written;
}

/** A group's condition holds for each parameter in it. */
function readConditions(parameters: Parameters, space: Space, reading: Reading): Condition[] {
  const axes = axesOf(space);
  const names = axes.map(({ path }) => path.join("."));
  const conditions = new Map<string, Condition>();
  for (const [path, node] of parameters) {
    const when = child(node, "when");
    if (!when) continue;
    if (when.kind !== "map")
      fail(when, `when must be a set of keys, as in {optimizer: sgd}, but is ${describe(when)}.`);
    const required = [...when.entries].map(([written, wanted]): [string, Json[]] => {
      const name = spellOut(written);
      if (!names.includes(name)) fail(wanted, `there is no parameter "${name}". ${suggestion(name, names)}`);
      const values = wanted.kind === "list" ? wanted.items : [wanted];
      return [name, values.map((value) => plainValue(value, name, reading))];
    });
    for (const { path: leaf } of axes.filter((axis) => path.every((part, depth) => axis.path[depth] === part))) {
      const outer = conditions.get(leaf.join("."))?.when;
      conditions.set(leaf.join("."), { path: leaf, when: { ...outer, ...Object.fromEntries(required) } });
    }
  }
  return [...conditions.values()];
}

/** A nested parameter may be written under its group, or by its dotted name. */
function readStart(
  node: Node,
  owner: Owner,
  parameters: Parameters,
  reading: Reading,
  params: Params = {},
  prefix = "",
): Params {
  for (const [written, item] of entriesOf(node)) {
    const name = prefix + spellOut(written);
    const names = parameters.map(([path]) => path.join("."));
    const [path, parameter] =
      parameters[names.indexOf(name)] ??
      fail(item, `there is no parameter "${name}". ${whyUnknown(owner, "start", name, names)}`);
    if (nestedIn(parameter)) {
      if (item.kind !== "map") fail(item, `${name} is a group, so it needs a set of keys.`);
      readStart(item, owner, parameters, reading, params, `${name}.`);
      continue;
    }
    let group = params;
    for (const part of path.slice(0, -1)) {
      if (!Object.hasOwn(group, part)) group[part] = {};
      group = group[part] as Params;
    }
    group[path[path.length - 1]] = plainValue(item, name, reading);
  }
  return params;
}

export function readSteering(
  layers: Layer[],
  parameters: Parameters,
  owner: Owner,
  reading: Reading,
): Pick<Experiment, "conditions" | "constraints" | "start"> {
  const conditions = readConditions(parameters, owner.space, reading);
  const rules = setting(layers, experimentSettings, "constraints");
  const first = setting(layers, experimentSettings, "start")?.node;
  const constraints =
    rules &&
    [rules.value]
      .flat()
      .map((expression, index) => ({ expression, location: nearestNode(rules.node, [index]).location }));
  const start =
    first?.kind === "list" &&
    first.items.map((item) => ({ params: readStart(item, owner, parameters, reading), location: item.location }));
  return { ...(conditions.length > 0 && { conditions }), ...(constraints && { constraints }), ...(start && { start }) };
}
