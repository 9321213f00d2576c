// Input as a tree in which every value knows where it stands and how it was written.
import { InputError, type Location } from "../support/errors.js";
import type { Json } from "../support/json.js";

interface Placed {
  /** For the value of a key, where the key stands. */
  location: Location;
  anchored?: boolean;
}

export interface ScalarNode extends Placed {
  kind: "scalar";
  value: null | boolean | number | string;
  /** As written, without quotes: `1.0` and `1` are one value but different tokens. */
  text: string;
  quoted: boolean;
}

export interface ListNode extends Placed {
  kind: "list";
  items: Node[];
}

export interface MapNode extends Placed {
  kind: "map";
  entries: Map<string, Node>;
}

export type Node = ScalarNode | ListNode | MapNode;
export type Path = readonly PropertyKey[];

export function fail(node: Node, reason: string): never {
  throw new InputError(reason.trim(), node.location);
}

export function isNull(node: Node): boolean {
  return node.kind === "scalar" && node.value === null;
}

export function child(node: Node | undefined, key: PropertyKey): Node | undefined {
  if (node?.kind === "list") return typeof key === "number" ? node.items[key] : undefined;
  return node?.kind === "map" ? node.entries.get(String(key)) : undefined;
}

export function entriesOf(node: Node | undefined): Map<string, Node> {
  return node?.kind === "map" ? node.entries : new Map();
}

/** The node at `path`, or else the last one on the way there. */
export function nearestNode(node: Node, path: Path): Node {
  const next = path.length > 0 ? child(node, path[0]) : undefined;
  return next ? nearestNode(next, path.slice(1)) : node;
}

export function toJson(node: Node, read: (scalar: ScalarNode) => Json = ({ value }) => value): Json {
  if (node.kind === "scalar") return read(node);
  if (node.kind === "list") return node.items.map((item) => toJson(item, read));
  return Object.fromEntries([...node.entries].map(([key, item]) => [key, toJson(item, read)]));
}

/** A value as an error shows it. */
export function describe(node: Node): string {
  if (node.kind !== "scalar") return node.kind === "list" ? "a list" : "a set of keys";
  if (node.text === "") return "empty";
  const short = node.text.length > 60 ? `${node.text.slice(0, 60)}…` : node.text;
  return typeof node.value === "string" ? JSON.stringify(short) : short;
}
