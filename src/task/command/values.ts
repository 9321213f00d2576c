// How a parameter's value is written for a program: as Python writes it, as JSON, or in Hydra's override grammar.
import { isNotFinite, isWholeFloat, type Json } from "../../support/json.js";

interface Notation {
  null: string;
  booleans: [no: string, yes: string];
  number(value: number): string;
  /** Takes `inf`, `-inf` or `nan`. */
  notFinite(name: string): string;
  string(value: string): string;
  key(name: string): string;
  comma: string;
  colon: string;
}

function write(value: Json, notation: Notation): string {
  if (value === null) return notation.null;
  if (typeof value === "boolean") return notation.booleans[Number(value)];
  if (typeof value === "number") return notation.number(value);
  if (typeof value === "string") return notation.string(value);
  if (isWholeFloat(value)) return notation.number(value.$float).replace(/^-?\d+$/, "$&.0");
  if (isNotFinite(value)) return notation.notFinite(value.$float);
  if (Array.isArray(value)) return `[${value.map((item) => write(item, notation)).join(notation.comma)}]`;
  const entries = Object.entries(value).map(
    ([key, item]) => notation.key(key) + notation.colon + write(item, notation),
  );
  return `{${entries.join(notation.comma)}}`;
}

function pythonNumber(value: number): string {
  if (value === 0 || Math.abs(value) >= 1e-4) return String(value);
  return value.toExponential().replace(/e-(\d)$/, "e-0$1");
}

function pythonString(value: string): string {
  const quoted = JSON.stringify(value);
  if (value.includes("'") && !value.includes('"')) return quoted;
  return `'${quoted.slice(1, -1).replace(/\\.|'/g, (part) => ({ '\\"': '"', "'": "\\'" })[part] ?? part)}'`;
}

const PYTHON: Notation = {
  null: "None",
  booleans: ["False", "True"],
  number: pythonNumber,
  notFinite: (name) => name,
  string: pythonString,
  key: pythonString,
  comma: ", ",
  colon: ": ",
};

export function pythonText(value: Json): string {
  return typeof value === "string" ? value : write(value, PYTHON);
}

const JSON_NOTATION: Notation = {
  null: "null",
  booleans: ["false", "true"],
  number: JSON.stringify,
  // JSON has no word for infinity, but its readers round this to it.
  notFinite: (name) => name.replace("inf", "1.0e+999").replace("nan", "NaN"),
  string: JSON.stringify,
  key: JSON.stringify,
  comma: ",",
  colon: ":",
};

export function jsonText(value: Json): string {
  return write(value, JSON_NOTATION);
}

/** JSON that PyYAML reads too, which takes `1e-7` for text. */
export function yamlText(value: Json): string {
  const number = (given: number): string => JSON.stringify(given).replace(/^(-?\d+)e/, "$1.0e");
  return write(value, { ...JSON_NOTATION, number, colon: ": " });
}

// From Hydra's OverrideLexer.g4: the words that it reads as something other than text, and those that need no quotes.
const HYDRA_LITERAL =
  /^(null|true|false|[+-]?(inf|nan|((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[+-]?\d(_?\d)*)?))$/i;
const HYDRA_BARE = /^(?! )[\w/:+.$%*@?| -]+(?<! )$/;
const HYDRA_KEY = /^[\w/+.$%*@?|()[\]{}:=, \t\\-]+$/;

function hydraString(value: string): string {
  // OmegaConf would take `${…}` for an interpolation. Backslashes are special only before that, a quote or the end.
  const literal = value.replace(/(\\*)\$\{/g, "$1$1\\${");
  const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
  const escaped = literal.replace(new RegExp(`(\\\\*)(${quote}|$)`, "g"), (_all, slashes, end) =>
    end ? `${slashes}${slashes}\\${end}` : slashes + slashes,
  );
  return quote + escaped + quote;
}

/** A dictionary's key cannot be quoted. One that is a number stays one, as it was in the YAML file. */
function hydraKey(name: string): string {
  if (!HYDRA_KEY.test(name)) throw new RangeError(`Hydra's overrides cannot hold the key ${JSON.stringify(name)}`);
  return name.replace(/[()[\]{}:=, \t\\]/g, "\\$&");
}

const HYDRA: Notation = { ...PYTHON, null: "null", string: hydraString, key: hydraKey };

export function hydraText(value: Json): string {
  const isBare = typeof value === "string" && HYDRA_BARE.test(value) && !HYDRA_LITERAL.test(value);
  return isBare || value === "" ? value : write(value, HYDRA);
}

/** Applies `change` to each text within a value. */
export function mapTexts<T extends Json>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change)) as T;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTexts(item, change)])) as T;
}
