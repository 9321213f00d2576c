// Which rows are kept. Every term must hold: a comparison such as `lr<0.01`, a word to find in a row's text, or a brush.
import { distinct } from "../../support/collections.js";
import { suggestion } from "../../support/errors.js";
import { type Field, ID_KEYS, type Value } from "./fields.js";
import type { Row } from "./rows.js";
import type { Brush, View } from "./view.js";

type Test = (row: Row) => boolean;
type Term = { test: Test; problem?: string };

const TERM = /(?:("[^"]*"|[^\s<>=!"]+)\s*(<=|>=|!=|==?|<|>)\s*)?("[^"]*"|[^\s"]+)/g;
/** A shorter word, such as "ada" or 64, would match ids by chance. */
const SHORTEST_ID = 6;
/** A longer list of names or values would not help. */
const MOST_OFFERED = 40;

const unquoted = (text: string): string => text.replace(/^"(.*)"$/, "$1");
const numberIn = (text: string): number => (text.trim() === "" ? Number.NaN : Number(text.replaceAll("−", "-")));

function mendFor(name: string, known: string[]): string {
  const mend = suggestion(name, known);
  return mend.startsWith("Choose") && known.length > MOST_OFFERED ? "" : mend;
}

/** An id equals its start, and a number equals what the table shows of it. */
function equality({ key }: Field, wanted: string): (value: Value) => boolean {
  const [text, number] = [wanted.toLowerCase(), numberIn(wanted)];
  const digits = Math.min(17, Math.max(4, wanted.replace(/e.*|\D/gi, "").replace(/^0+/, "").length));
  return (value) => {
    if (typeof value === "number") {
      const isNear = !Number.isInteger(value) && Math.abs(value - number) < Math.abs(number) / 100;
      return value === number || (isNear && Number(value.toPrecision(digits)) === number);
    }
    return ID_KEYS.includes(key) ? Boolean(value?.startsWith(text)) : unquoted(value ?? "").toLowerCase() === text;
  };
}

function comparison(field: Field, operator: string, wanted: string, rows: Row[]): Term {
  const { name, of } = field;
  if (!/[<>]/.test(operator)) {
    const equals = equality(field, wanted);
    const test: Test = (row) => equals(of(row)) !== (operator === "!=");
    if (rows.some((row) => equals(of(row)))) return { test };
    const known = distinct(rows.flatMap((row) => of(row) ?? []).filter((value) => typeof value === "string"));
    return { test, problem: `No row has ${name}=${wanted}. ${mendFor(wanted, known)}` };
  }
  const number = numberIn(wanted);
  const test: Test = (row) => {
    const value = of(row);
    if (typeof value !== "number") return false;
    return (operator.includes("=") && value === number) || (operator[0] === "<" ? value < number : value > number);
  };
  if (Number.isNaN(number)) return { test, problem: `${name}${operator} needs a number, and "${wanted}" is not one.` };
  return rows.some((row) => typeof of(row) === "number")
    ? { test }
    : { test, problem: `No row has a number for ${name}.` };
}

/** A bare number is a parameter's or a metric's value, or stands whole in its text or in an error. */
function search(term: string, fields: Field[], rows: Row[]): Term {
  const word = unquoted(term).toLowerCase();
  const isNumber = Number.isFinite(numberIn(term));
  const whole = isNumber && new RegExp(`(?<![\\d.])${word.replace(/[.+]/g, "\\$&")}(?!\\.?\\d)`);
  const known = new Map<string, boolean>();
  const holdsWord = (text: string): boolean => {
    if (!known.has(text)) known.set(text, whole ? whole.test(text.toLowerCase()) : text.toLowerCase().includes(word));
    return known.get(text) as boolean;
  };
  const tests = fields.flatMap((field): Test[] => {
    const { key, kind, of } = field;
    const equals = equality(field, word);
    if (ID_KEYS.includes(key)) return word.length < SHORTEST_ID ? [] : [(row) => equals(of(row))];
    if (isNumber ? kind === "fact" && key !== "fact:error" : kind === "metric" && word !== "nan") return [];
    const holds = (value: Value): boolean => (typeof value === "string" ? holdsWord(value) : isNumber && equals(value));
    return [(row) => holds(of(row))];
  });
  const test: Test = (row) => tests.some((each) => each(row));
  const wanted = isNumber ? `the value ${term}` : `the text "${unquoted(term)}"`;
  return { test, problem: rows.some(test) ? undefined : `No row has ${wanted}.` };
}

function termOf([term, quotedName, operator, wanted]: string[], fields: Field[], rows: Row[]): Term {
  if (!quotedName) return search(term, fields, rows);
  const name = unquoted(quotedName);
  // A metric may be called "error" or "state". The term is about whichever of the namesakes it makes sense of.
  const readings = fields
    .filter((field) => field.name === name || field.key === name)
    .map((field) => comparison(field, operator, unquoted(wanted), rows));
  if (readings.length > 0) return readings.find(({ problem }) => !problem) ?? readings[0];
  const { test, problem } = search(term, fields, rows);
  const names = distinct(fields.map((field) => field.name));
  return { test, problem: problem && `No row has anything named "${name}". ${mendFor(name, names)}` };
}

function brushTest([key, low, high, names]: Brush, fields: Field[]): Test[] {
  const field = fields.find((each) => each.key === key);
  if (!field) return [];
  const isWithin = (value: Value): boolean =>
    names ? names.includes(`${value}`) : typeof value === "number" && value >= low && value <= high;
  return [(row) => isWithin(field.of(row))];
}

/** `problems` say which terms are probably not what the reader meant. */
export function filterRows(
  rows: Row[],
  { filter, brushes }: Pick<View, "filter" | "brushes">,
  fields: Field[],
): { rows: Row[]; problems: string[] } {
  const terms = [...filter.matchAll(TERM)].map((match) => termOf(match, fields, rows));
  const tests = [...brushes.flatMap((brush) => brushTest(brush, fields)), ...terms.map(({ test }) => test)];
  return {
    rows: tests.reduce((kept, test) => kept.filter(test), rows),
    problems: terms.flatMap(({ problem }) => problem?.trim() ?? []),
  };
}
