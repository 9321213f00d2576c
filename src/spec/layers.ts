// The parts of a file and the flags that are laid over one another, later ones winning.
import type { z } from "zod";
import type { Space } from "../search/space.js";
import { check } from "./check.js";
import { nestedIn, parametersOf, type Reading, readDimension } from "./parameters.js";
import { child, entriesOf, isNull, type MapNode, type Node } from "./tree.js";

export interface Layer {
  parameters: Map<string, Node>;
  settings: Map<string, Node>;
  /** A setting replaces the earlier one whole, except here: `--set metric.target=0.1` changes one key of it. */
  patches?: boolean;
}

export function layerOf(node: Node | undefined): Layer {
  return { parameters: parametersOf(child(node, "parameters")), settings: entriesOf(node) };
}

export function mapOf(entries: Iterable<[string, Node]>, { location }: Node): MapNode {
  return { kind: "map", entries: new Map(entries), location };
}

/** The node that wins, or undefined where none is set or the last is null. */
export function settingNode(layers: Layer[], key: string): Node | undefined {
  let current: Node | undefined;
  for (const { settings, patches } of layers) {
    const node = settings.get(key);
    if (node) current = patches ? mapOf([...entriesOf(current), ...entriesOf(node)], node) : node;
  }
  return current && !isNull(current) ? current : undefined;
}

/** The index of the last layer that has the key, or -1. */
export function lastLayerWith(layers: Layer[], key: string): number {
  return layers.findLastIndex(({ settings }) => settings.has(key));
}

export function setting<Shape extends Record<string, z.ZodType>, Key extends keyof Shape & string>(
  layers: Layer[],
  schemas: Shape,
  key: Key,
): { value: NonNullable<z.output<Shape[Key]>>; node: Node } | undefined {
  const node = settingNode(layers, key);
  const value = node && check(schemas[key], node, [key]);
  return node && value !== undefined && value !== null ? { value, node } : undefined;
}

function mergedGroup(earlier: Node | undefined, later: Node, parameters: Map<string, Node>): MapNode {
  return mapOf([...entriesOf(earlier), ...entriesOf(later), ...groupOf(parameters, later).entries], later);
}

/** A parameter replaces the earlier one, but groups of nested parameters merge. */
export function mergeParameters(sets: Map<string, Node>[]): Map<string, Node> {
  const merged = new Map<string, Node>();
  for (const [name, node] of sets.flatMap((set) => [...set])) {
    const [earlier, later] = [nestedIn(merged.get(name)), nestedIn(node)];
    merged.set(name, earlier && later ? mergedGroup(merged.get(name), node, mergeParameters([earlier, later])) : node);
  }
  return merged;
}

export function groupOf(parameters: Iterable<[string, Node]>, at: Node): MapNode {
  return mapOf([["parameters", mapOf(parameters, at)]], at);
}

export function readSpace(parameters: Map<string, Node>, reading: Reading, prefix = ""): Space {
  return Object.fromEntries(
    [...parameters].map(([name, node]) => {
      const nested = nestedIn(node);
      return nested
        ? [name, { parameters: readSpace(nested, reading, `${prefix}${name}.`) }]
        : [name, readDimension(node, prefix + name, reading)];
    }),
  );
}

/** Every parameter and every group of them, with its path. */
export function* walkParameters(parameters: Map<string, Node>, above: string[] = []): Generator<[string[], Node]> {
  for (const [name, node] of parameters) {
    yield [[...above, name], node];
    yield* walkParameters(nestedIn(node) ?? new Map(), [...above, name]);
  }
}
