// Which rows are kept. Every term must hold: a comparison such as `lr<0.01`, a word to find in a row's text, or a brush.
import { distinct } from "../../support/collections.js";
import { suggestion } from "../../support/errors.js";
import type { Row } from "../api.js";
import type { Field, Value } from "./fields.js";
import type { Brush, View } from "./view.js";

type Test = (row: Row) => boolean;

const TERM = /(?:("[^"]*"|[^\s<>=!"]+)\s*(<=|>=|!=|==?|<|>)\s*)?("[^"]*"|[^\s"]+)/g;
const ID_FIELDS = ["fact:id", "fact:configuration", "fact:parent"];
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
    if (typeof value === "number")
      return value === number || (!Number.isInteger(value) && Number(value.toPrecision(digits)) === number);
    return ID_FIELDS.includes(key) ? Boolean(value?.startsWith(text)) : unquoted(value ?? "").toLowerCase() === text;
  };
}

function comparison(field: Field, operator: string, wanted: string, rows: Row[]): { test: Test; problem?: string } {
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

function search(term: string, fields: Field[]): Test {
  const word = unquoted(term).toLowerCase();
  return (row) =>
    fields.some(({ of }) => {
      const value = of(row);
      return typeof value === "string" && value.toLowerCase().includes(word);
    });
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
  { filter, brushes }: View,
  fields: Field[],
): { rows: Row[]; problems: string[] } {
  const terms = [...filter.matchAll(TERM)].map(([term, quotedName, operator, wanted]) => {
    const name = quotedName && unquoted(quotedName);
    const field = fields.find((each) => each.name === name);
    if (field) return comparison(field, operator, unquoted(wanted), rows);
    const test = search(term, fields);
    if (name)
      return {
        test,
        problem: `Nothing is named "${name}". ${mendFor(
          name,
          fields.map((each) => each.name),
        )}`,
      };
    return { test, problem: rows.some(test) ? undefined : `No row has the text "${unquoted(term)}".` };
  });
  const tests = [...brushes.flatMap((brush) => brushTest(brush, fields)), ...terms.map(({ test }) => test)];
  return {
    rows: rows.filter((row) => tests.every((test) => test(row))),
    problems: terms.flatMap(({ problem }) => problem?.trim() ?? []),
  };
}
