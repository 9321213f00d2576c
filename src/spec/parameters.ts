// One parameter of a sweep file, in any of its forms, to the values that it may take.

import { z } from "zod";
import { type Axis, axisOf } from "../search/axis.js";
import { type Choices, type Dimension, type Distribution, MAX_TRIALS } from "../search/space.js";
import { formatLocation } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import { check, mendFor } from "./check.js";
import { categoricalSchema, constantSchema, FAMILIES } from "./distributions.js";
import { type WrittenFloats, withFloats } from "./floats.js";
import { expandHome, hasDecimalComma, isIntegerToken, parseNumber } from "./scalars.js";
import { child, describe, fail, type MapNode, type Node, type ScalarNode, toJson } from "./tree.js";

export interface Reading {
  /** A built-in task has no use for numbers as text, while a command may. */
  builtin: boolean;
  grid: boolean;
  /** Takes note of the whole numbers that were written as floats. */
  floats?: WrittenFloats;
  /** Whether a bare `None` or `inf` stands for Python's value, and not for text. */
  meansValue?(word: string): boolean;
  warn(node: Node, message: string): void;
}

const KEYS = [
  "value",
  "values",
  "probabilities",
  "distribution",
  "parameters",
  "min",
  "max",
  "q",
  "mu",
  "sigma",
  "a",
  "b",
  "when",
];
const DISTRIBUTIONS = ["constant", "categorical", "categorical_w_probabilities", ...FAMILIES.keys()];

/** `ρ` and `τ` are spellings of `rho` and `tau`. */
export function spellOut(name: string): string {
  return name.replace(/(?<![^_.])[ρϱτ](?![^_.])/g, (letter) => (letter === "τ" ? "tau" : "rho"));
}

function readScalar(node: ScalarNode, name: string, { builtin, warn }: Reading): Json {
  const { value, text, quoted } = node;
  if (typeof value !== "string") return value;
  if (hasDecimalComma(text) && (builtin || !quoted)) {
    const forms = `${text.replace(",", ".")} for a number, [${text.replace(",", ", ")}] for two`;
    const mend = builtin ? `Write ${forms}.` : `Write ${forms}, or "${text}" in quotes for text.`;
    // Layer sizes such as 64,32 are common as text in W&B files.
    if (builtin || /^\D?\d,/.test(text)) fail(node, `${name}: ${text} looks like a decimal comma. ${mend}`);
    warn(node, `${name}: ${text} is passed as text. ${mend}`);
  }
  if (!quoted && /^[“‘„].*[”’“]$/.test(text))
    fail(node, `${name}: ${text} has curly quotes. Write plain ones, or none.`);
  if (!builtin) return expandHome(value);
  return parseNumber(text) ?? (/^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : value);
}

export function readValue(node: Node, name: string, reading: Reading): Json {
  if (node.kind === "scalar" && node.text === "" && !node.quoted) {
    fail(node, `${name} has no value. Give one, or write null.`);
  }
  return toJson(node, (scalar) => {
    const { text, quoted } = scalar;
    const value = readScalar(scalar, name, reading);
    if (!reading.floats) return value;
    const isWord = !quoted && /^(None|-?inf)$/.test(text) && reading.meansValue?.(text);
    if (isWord && text === "None") return null;
    return isWord || (!quoted && /^[-+]?\.(inf|nan)$/i.test(text))
      ? { $float: String(value).replace("+", "") }
      : withFloats(scalar, value);
  });
}

function choices(nodes: Node[], name: string, reading: Reading, weights?: number[]): Choices {
  const written = nodes.map((node) => readValue(node, name, reading));
  const listed = reading.floats?.list(name, written) ?? written;
  const distinct = new Map<string, { value: Json; weight: number }>();
  for (const [index, value] of listed.entries()) {
    const key = canonicalJson(value);
    if (distinct.has(key)) {
      reading.warn(nodes[index], `${name} lists ${key} more than once. Use seeds to repeat a trial.`);
    }
    distinct.set(key, { value, weight: (distinct.get(key)?.weight ?? 0) + (weights?.[index] ?? 1) });
  }
  const possible = [...distinct.values()].filter(({ weight }) => weight > 0);
  const values = possible.map(({ value }) => value);
  if (possible.every(({ weight }) => weight === possible[0].weight)) return { values };
  const total = possible.reduce((sum, { weight }) => sum + weight, 0);
  return { values, probabilities: possible.map(({ weight }) => weight / total) };
}

function categorical(node: MapNode, name: string, reading: Reading): Choices {
  const { values, probabilities } = check(categoricalSchema, node, [name]);
  if (probabilities) {
    const at = child(node, "probabilities") ?? node;
    const total = probabilities.reduce((sum, probability) => sum + probability, 0);
    if (probabilities.length !== values.length) {
      fail(at, `${name} has ${values.length} values but ${probabilities.length} probabilities. Give one for each.`);
    }
    if (Math.abs(total - 1) > 0.0101)
      fail(at, `the probabilities of ${name} add up to ${+total.toPrecision(6)}, not 1.`);
    if (reading.grid) reading.warn(at, `a grid tries every value of ${name}, whatever its probability above 0.`);
  }
  const list = child(node, "values");
  return choices(list?.kind === "list" ? list.items : [], name, reading, probabilities);
}

/** As in W&B, `{min: 0, max: 1}` is integers and `{min: 0.0, max: 1.0}` is not. */
function impliedFamily(node: MapNode, name: string): string {
  const ends = [child(node, "min"), child(node, "max")];
  if (ends.every((end) => end === undefined)) {
    fail(
      node,
      `${name} needs value, values, min and max, or a distribution. To pass a set of keys, put it under value.`,
    );
  }
  if (node.entries.has("q")) return "q_uniform";
  return ends.every((end) => end?.kind === "scalar" && isIntegerToken(end.text)) ? "int_uniform" : "uniform";
}

/** W&B's grid steps from `min` and stops short of `max`, unlike its random draws. */
function gridSteps(min: number, max: number, q: number): number[] {
  const count = Math.max(1, Math.ceil((max - min) / q - 1e-9));
  return Array.from({ length: count }, (_, index) => +(min + index * q).toFixed(decimalsOf(min, q)));
}

function decimalsOf(...numbers: number[]): number {
  const places = numbers.map((number) => {
    const [digits, exponent] = number.toExponential().split("e");
    return (digits.split(".")[1] ?? "").length - Number(exponent);
  });
  return Math.min(100, Math.max(0, ...places));
}

function isComputable({ quantile, cell }: Axis): boolean {
  return [0, 0.5, 1].map(quantile).every((value) => Number.isFinite(value) && cell(value)?.every(Number.isFinite));
}

function distribution(node: MapNode, familyName: string, name: string, reading: Reading): Distribution | Choices {
  const family =
    FAMILIES.get(familyName) ?? fail(node, `${name} needs ${familyName === "constant" ? "value" : "values"}.`);
  const keys = { ...node, entries: new Map([...node.entries].filter(([key]) => key !== "distribution")) };
  const rounded = (key: string): string | undefined =>
    key === "q" && FAMILIES.has(`q_${familyName}`) ? `Use distribution: q_${familyName}.` : undefined;
  const settings = check(family.schema, keys, [name], rounded);
  const { min, max } = settings as { min?: number; max?: number };
  if (min !== undefined && max !== undefined) {
    if (min >= max) fail(node, `${name} has min ${min} and max ${max}. Make min the smaller, or give one value.`);
    if (family.twin && min > 0) {
      const reason = `${familyName} takes min and max as exponents of e. For ${min} to ${max}, use ${family.twin}.`;
      // Such a range, from just above 1, is never meant.
      (min < 0.1 ? fail : reading.warn)(node, reason);
    }
  }
  const reduced = family.reduce(settings);
  const axis = axisOf([name], reduced);
  const q = child(node, "q");
  const isStepped = reading.grid && reduced.distribution === "uniform" && q;
  if (!isStepped && axis.size < (q ? 1 : 2)) {
    const step = q ? describe(q) : "1 by default";
    const held = axis.size === 1 ? "only one multiple" : "no multiple";
    fail(q ?? node, `the range of ${name} holds ${held} of q, which is ${step}. Give a smaller q.`);
  }
  if (axis.size > 0 && !isComputable(axis)) {
    fail(
      node,
      `${name} reaches numbers too large or too small to hold. ${family.twin ? `Did you mean ${family.twin}?` : "Narrow it."}`,
    );
  }
  const isContinuous = reduced.distribution !== "int_uniform" && reduced.q === undefined;
  if (isContinuous || (q?.kind === "scalar" && !isIntegerToken(q.text))) reading.floats?.range(name);
  if (!reading.grid || reduced.distribution !== "uniform" || !reduced.q || axis.size > MAX_TRIALS) return reduced;
  const values = gridSteps(reduced.min, reduced.max, reduced.q);
  reading.warn(node, `as in W&B, a grid over ${name} stops short of max: its last value is ${values.at(-1)}.`);
  return { values };
}

/** A parameter's condition is read with the experiment's other steering. */
function withoutCondition(node: Node): Node {
  if (node.kind !== "map" || !node.entries.has("when")) return node;
  return { ...node, entries: new Map([...node.entries].filter(([key]) => key !== "when")) };
}

export function readDimension(written: Node, name: string, reading: Reading): Dimension {
  const node = withoutCondition(written);
  if (node.kind === "scalar") return choices([node], name, reading);
  if (node.kind === "list") {
    return node.items.length > 0 ? choices(node.items, name, reading) : fail(node, `${name} needs at least one value.`);
  }
  for (const [key, item] of node.entries) {
    if (KEYS.includes(key)) continue;
    const nesting = item.kind === "map" ? ` To nest parameters, put them under ${name}.parameters.` : "";
    fail(item, `unknown key "${key}" in ${name}. ${mendFor(key, KEYS)}${nesting}`);
  }
  const value = child(node, "value");
  if (value) {
    if (node.entries.has("values")) fail(node, `${name} has both value and values. Keep one.`);
    check(constantSchema, node, [name], () => "A parameter with one value takes nothing else.");
    return choices([value], name, reading);
  }
  if (node.entries.has("values")) return categorical(node, name, reading);
  const named = child(node, "distribution");
  const familyName = named ? check(z.enum(DISTRIBUTIONS), named, [name, "distribution"]) : impliedFamily(node, name);
  return distribution(node, familyName, name, reading);
}

/** A set of parameters by their spelt-out names. */
export function parametersOf(node: Node | undefined): Map<string, Node> {
  const parameters = new Map<string, Node>();
  if (node === undefined || (node.kind === "scalar" && node.value === null)) return parameters;
  if (node.kind !== "map")
    fail(node, `parameters must be a set of keys, each as name: values, but is ${describe(node)}.`);
  for (const [written, item] of node.entries) {
    const name = spellOut(written);
    const other = parameters.get(name);
    if (name === "") fail(item, "a parameter needs a name.");
    if (other) fail(item, `"${written}" and the key at ${formatLocation(other.location)} both mean ${name}. Keep one.`);
    parameters.set(name, item);
  }
  return parameters;
}

/** The parameters nested in this one, if it is a group. */
export function nestedIn(node: Node | undefined): Map<string, Node> | undefined {
  const inner = child(node, "parameters");
  if (node?.kind !== "map" || !inner) return undefined;
  for (const [key, item] of node.entries) {
    if (key !== "parameters" && key !== "when")
      fail(item, `"${key}" cannot stand beside parameters. Indent it under them, or remove it.`);
  }
  return parametersOf(inner);
}
