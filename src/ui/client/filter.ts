// The filter box. Every term must hold: a comparison such as `lr<0.01`, or a word to find in a trial's text.
import type { TrialSummary } from "../api.js";
import { type Field, show, type Value } from "./fields.js";

export type Test = (trial: TrialSummary) => boolean;

const TERM = /(?:("[^"]*"|[^\s<>=!"]+)\s*(<=|>=|!=|==?|<|>)\s*)?("[^"]*"|[^\s"]+)/g;

const unquoted = (text: string): string => text.replace(/^"(.*)"$/, "$1");

function holds(value: Value, operator: string, wanted: string): boolean {
  const number = Number(wanted);
  if (operator.includes("<") || operator.includes(">")) {
    if (typeof value !== "number") return false;
    return (operator.includes("=") && value === number) || (operator[0] === "<" ? value < number : value > number);
  }
  // A number also equals what the table shows of it.
  const equal = value === number || show(value).toLowerCase() === wanted.toLowerCase();
  return equal !== (operator === "!=");
}

export function parseFilter(text: string, fields: Field[]): Test[] {
  return [...text.matchAll(TERM)].map(([term, name, operator, wanted]): Test => {
    const field = name && fields.find((each) => each.name === unquoted(name));
    if (field) return (trial) => holds(field.of(trial), operator, unquoted(wanted));
    const word = unquoted(term).toLowerCase();
    return (trial) =>
      fields.some(({ of }) => {
        const value = of(trial);
        return typeof value === "string" && value.toLowerCase().includes(word);
      });
  });
}
