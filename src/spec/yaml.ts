// YAML or JSON text to a tree: anchors, merge keys, duplicate keys, decimal commas and the limits on size.
import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from "yaml";
import { formatLocation, InputError, type Location, suggestion } from "../support/errors.js";
import { parseBoolean, parseNumber, resolvePlain } from "./scalars.js";
import { MAX_DEPTH, parseSyntax, refuseDecimalCommas, tooDeep } from "./syntax.js";
import { fail, type MapNode, type Node, type ScalarNode } from "./tree.js";

/** Both count an alias as a copy of its anchor, which is what bounds a file of aliases of aliases. */
const MAX_VALUES = 1_000_000;
const MAX_CHARACTERS = 16_000_000;

const TAG_PREFIX = "tag:yaml.org,2002:";
const COLLECTION_TAGS = ["map", "seq", "python/tuple"].map((name) => TAG_PREFIX + name);
const SCALAR_TAGS = new Map<string, (text: string) => ScalarNode["value"] | undefined>([
  ["str", (text) => text],
  ["int", parseNumber],
  ["float", parseNumber],
  ["bool", parseBoolean],
  ["null", () => null],
]);

interface Anchor {
  node: Node;
  values: number;
  characters: number;
  height: number;
}

class TreeBuilder {
  private readonly anchors = new Map<string, Anchor>();
  private values = 0;
  private characters = 0;
  private deepest = 0;

  constructor(
    private readonly text: string,
    private readonly locate: (offset: number) => Location,
  ) {}

  build(source: ParsedNode | null, location: Location, depth: number): Node {
    if (source === null) return { kind: "scalar", value: null, text: "", quoted: false, location };
    if (isAlias(source)) return this.follow(source.source, location, depth);
    const before = { values: this.values, characters: this.characters, deepest: this.deepest };
    this.deepest = depth;
    this.count(1, isScalar(source) ? source.source.length : 0, depth, location);
    const node = this.convert(source, location, depth);
    if (source.anchor) {
      node.anchored = true;
      const [values, characters] = [this.values - before.values, this.characters - before.characters];
      this.anchors.set(source.anchor, { node, values, characters, height: this.deepest - depth });
    }
    this.deepest = Math.max(this.deepest, before.deepest);
    return node;
  }

  private count(values: number, characters: number, depth: number, location: Location): void {
    this.values += values;
    this.characters += characters;
    this.deepest = Math.max(this.deepest, depth);
    if (depth > MAX_DEPTH) throw tooDeep(location);
    if (this.values > MAX_VALUES || this.characters > MAX_CHARACTERS) {
      const limit = `${MAX_VALUES.toLocaleString("en")} values or ${MAX_CHARACTERS.toLocaleString("en")} characters`;
      throw new InputError(`with its aliases written out, the file is over the limit of ${limit}.`, location);
    }
  }

  private follow(name: string, location: Location, depth: number): Node {
    const anchor = this.anchors.get(name);
    if (!anchor) {
      const mend = suggestion(name, [...this.anchors.keys()]) || "Put text that starts with * in quotes.";
      throw new InputError(`*${name} names no anchor that ends above it. ${mend}`, location);
    }
    this.count(anchor.values, anchor.characters, depth + anchor.height, location);
    return { ...anchor.node, location, anchored: false };
  }

  private convert(source: ParsedNode, location: Location, depth: number): Node {
    if (isScalar(source)) return scalar(source, location);
    if (source.tag && !COLLECTION_TAGS.includes(source.tag)) refuseTag(source.tag, location);
    if (isMap(source)) return this.map(source, location, depth);
    const { items, flow, range } = source as ParsedNode & { items: ParsedNode[]; flow?: boolean };
    if (flow) refuseDecimalCommas(this.text.slice(range[0], range[1]), this.locate(range[0]));
    const built = items.map((item) => this.build(item, item.range ? this.locate(item.range[0]) : location, depth + 1));
    return { kind: "list", items: built, location };
  }

  private map(source: YAMLMap.Parsed, location: Location, depth: number): MapNode {
    const entries = new Map<string, Node>();
    const own = new Map<string, Location>();
    for (const pair of source.items) {
      const at = pair.key?.range ? this.locate(pair.key.range[0]) : location;
      const key = this.build(pair.key, at, depth + 1);
      if (key.kind !== "scalar") fail(key, "a key must be a name. Put text that holds { or [ in quotes.");
      if (key.text === "__proto__") fail(key, '"__proto__" cannot be a key. Choose another name.');
      if (source.flow && pair.value === null && /^\d/.test(key.text)) {
        fail(key, `",${key.text}" looks like a decimal comma, which ends a value inside { }. Write a point.`);
      }
      const value = this.build(pair.value, at, depth + 1);
      if (key.text === "<<" && !key.quoted) {
        for (const [name, item] of merged(value)) if (!entries.has(name)) entries.set(name, item);
        continue;
      }
      const first = own.get(key.text);
      if (first) fail(key, `"${key.text}" is given twice: here and at ${formatLocation(first)}. Keep one.`);
      own.set(key.text, at);
      entries.set(key.text, value);
    }
    return { kind: "map", entries, location };
  }
}

function merged(value: Node): [string, Node][] {
  return (value.kind === "list" ? value.items : [value]).flatMap((part) =>
    part.kind === "map" ? [...part.entries] : fail(value, "<< merges sets of keys, as in <<: *defaults."),
  );
}

function refuseTag(tag: string, location: Location): never {
  throw new InputError(`the tag ${tag.replace(TAG_PREFIX, "!!")} is not supported. Write the value itself.`, location);
}

function scalar({ source: text, tag, type }: Scalar.Parsed, location: Location): ScalarNode {
  if (!tag || tag === "!") {
    const quoted = type !== "PLAIN" || tag === "!";
    return { kind: "scalar", value: quoted ? text : resolvePlain(text), text, quoted, location };
  }
  const name = tag.replace(TAG_PREFIX, "");
  const value = (SCALAR_TAGS.get(name) ?? refuseTag(tag, location))(text);
  if (value === undefined) throw new InputError(`${JSON.stringify(text)} is not a valid !!${name}.`, location);
  const token = name === "float" && !/[.eE]/.test(text) ? `${text}.0` : text;
  return { kind: "scalar", value, text: token, quoted: name === "str", location };
}

/** `locate` turns a 1-based line into the location that errors and nodes carry. */
export function parseYaml(text: string, locate: (line: number) => Location): Node {
  const { contents, locateOffset } = parseSyntax(text, locate);
  return new TreeBuilder(text, locateOffset).build(contents, locateOffset(contents?.range[0] ?? 0), 0);
}
