// A field's values as a table shows them.
import type { ComponentChildren } from "preact";
import { own } from "../../support/collections.js";
import { splitterOf } from "../view/differences.js";
import { type Field, formatterOf } from "../view/fields.js";
import type { Row } from "../view/rows.js";
import { IdButton } from "./controls.js";

/** Shows the field for any of `rows`, with the digits or the characters that tell it from the others. */
export function cellOf(field: Field, rows: Row[]): (row: Row) => ComponentChildren {
  const { key, kind, name, of } = field;
  if (key === "fact:id") return ({ kind, id }) => <IdButton kind={kind} id={id} />;
  if (key === "fact:parent") return ({ parent }) => parent && <IdButton id={parent} />;
  if (key === "fact:state") return ({ state }) => <span class={`state ${state}`}>{state}</span>;
  if (key === "fact:lost") return ({ lost }) => <span class="lost">{lost}</span>;
  const format = formatterOf(field, rows);
  const split = splitterOf(rows.map(of).filter((value) => typeof value === "string"));
  return (row) => {
    const value = of(row);
    if (typeof value === "string") {
      const [before, difference, after] = split(value);
      return [before, difference && <mark>{difference}</mark>, after];
    }
    const sd = kind === "metric" ? own(row.spreads, name) : undefined;
    return [format(value), sd !== undefined && <span class="soft"> ± {format(sd)}</span>];
  };
}

/** The whole value, for the reader who points at it. */
export function titleOf({ key, of }: Field, row: Row): string | undefined {
  return key === "fact:state" || key === "fact:lost" ? row.error : of(row)?.toString();
}
