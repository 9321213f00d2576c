// Checks a node against a zod schema, and words the first fault with its line and its mend.
import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { suggestion } from "../support/errors.js";
import { hasDecimalComma, parseBoolean, parseLoneNumber } from "./scalars.js";
import { child, describe, fail, type Node, nearestNode, type Path, type ScalarNode, toJson } from "./tree.js";

type Issue = z.core.$ZodIssue;
type Schema = z.core.$ZodType;

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list, such as [a, b]",
  object: "a set of keys, each as key: value",
  record: "a set of keys, each as key: value",
};

/** The known name that `name` is very likely a slip for. Stricter than `suggestion`, since it decides what is refused. */
export function slipFor(name: string, known: readonly string[]): string | undefined {
  const allowed = name.length < 3 ? 0 : Math.max(1, Math.floor(name.length / 4));
  const lower = name.toLowerCase();
  const swaps = Array.from(
    lower.slice(1, 100),
    (next, at) => lower.slice(0, at) + next + lower[at] + lower.slice(at + 2),
  );
  return known.find((other) => swaps.includes(other.toLowerCase()) || distance(lower, other.toLowerCase()) <= allowed);
}

export function mendFor(name: string, known: readonly string[]): string {
  const slip = slipFor(name, known);
  return slip ? `Did you mean "${slip}"?` : suggestion(name, known);
}

/** The forms that a schema accepts, without the wrappers around them. */
function formsOf(schema: Schema): Schema[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault;
  return wraps ? formsOf(schema.unwrap()) : [schema];
}

function formsAt(forms: Schema[], key: PropertyKey): Schema[] {
  return forms.flatMap((form) => {
    if (form instanceof z.ZodObject) return Object.hasOwn(form.shape, key) ? formsOf(form.shape[String(key)]) : [];
    if (form instanceof z.ZodRecord) return formsOf(form.valueType);
    return form instanceof z.ZodArray ? formsOf(form.element) : [];
  });
}

/** A token is read as the type that its key needs: `"3"` as a number, `2024` or `no` as a name. */
function readAs({ value, text }: ScalarNode, forms: Schema[]): ScalarNode["value"] {
  const takes = (type: new (...args: never[]) => unknown): boolean => forms.some((form) => form instanceof type);
  if (value === null) return null;
  if (takes(z.ZodNumber)) return parseLoneNumber(text) ?? value;
  if (takes(z.ZodBoolean)) return parseBoolean(text) ?? value;
  return takes(z.ZodString) ? text : value;
}

function read(node: Node, forms: Schema[]): unknown {
  if (forms.length === 0) return toJson(node);
  if (node.kind === "scalar") return readAs(node, forms);
  if (node.kind === "list") return node.items.map((item) => read(item, formsAt(forms, 0)));
  return Object.fromEntries([...node.entries].map(([key, item]) => [key, read(item, formsAt(forms, key))]));
}

/** Of a union's faults, those of the form that the value has. */
function pinpoint(issue: Issue): Issue {
  if (issue.code !== "invalid_union" || issue.errors.length === 0) return issue;
  const fitting = issue.errors.find(([first]) => first.path.length > 0 || first.code !== "invalid_type");
  const inner = first(fitting ?? issue.errors[0]);
  return { ...inner, path: [...issue.path, ...inner.path] };
}

/** A misspelt key also leaves a key missing, so it is the fault to name. */
function first(issues: Issue[]): Issue {
  return pinpoint(issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0]);
}

function spell(path: Path): string {
  return path.reduce<string>(
    (text, key) => (typeof key === "number" ? `${text}[${key}]` : `${text}${text && "."}${String(key)}`),
    "",
  );
}

function typeMend(expected: string, text: string): string {
  if (expected === "number" && hasDecimalComma(text))
    return `Write ${text.replace(",", ".")} or ${text.replace(",", "")}.`;
  return (expected === "object" || expected === "record") && /:\S/.test(text) ? 'Put a space after each ":".' : "";
}

function complaint(issue: Issue, node: Node): string {
  const text = node.kind === "scalar" ? node.text : "";
  switch (issue.code) {
    case "invalid_type": {
      const kind = KINDS[issue.expected] ?? issue.expected;
      return `must be ${kind}, but is ${describe(node)}. ${typeMend(issue.expected, text)}`;
    }
    case "invalid_value":
      return `cannot be ${describe(node)}. ${suggestion(text, issue.values.map(String))}`;
    case "too_small":
      if (issue.origin === "array" || issue.origin === "string") return "cannot be empty.";
      return `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}, but is ${describe(node)}.`;
    case "too_big":
      return `must be ${issue.inclusive ? "at most" : "below"} ${issue.maximum}, but is ${describe(node)}.`;
    default:
      return issue.message;
  }
}

/** `name` is the node's path as messages give it. `elsewhere` may say where an unknown key does belong. */
export function check<T extends z.ZodType>(
  schema: T,
  node: Node,
  name: Path,
  elsewhere?: (key: string, value: Node) => string | undefined,
): z.output<T> {
  const result = schema.safeParse(read(node, formsOf(schema)));
  if (result.success) return result.data;
  const issue = first(result.error.issues);
  const at = nearestNode(node, issue.path);
  const path = [...name, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const [key] = issue.keys;
    const value = child(at, key) ?? at;
    const forms = issue.path.reduce(formsAt, formsOf(schema));
    const known = forms.flatMap((form) => (form instanceof z.ZodObject ? Object.keys(form.shape) : []));
    const mend = (slipFor(key, known) ? undefined : elsewhere?.(key, value)) ?? mendFor(key, known);
    fail(value, `unknown key "${key}"${path.length > 0 ? ` in ${spell(path)}` : ""}. ${mend}`);
  }
  if (issue.path.length > 0 && issue.code !== "custom" && at === nearestNode(node, issue.path.slice(0, -1))) {
    fail(at, `${spell(path.slice(0, -1)) || "the file"} needs the key "${String(path.at(-1))}".`);
  }
  return fail(at, `${spell(path) || "the file"} ${complaint(issue, at)}`);
}
