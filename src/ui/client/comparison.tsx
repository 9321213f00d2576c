// Rows side by side, with what differs marked and first, and the files that they wrote.
import { Fragment, type JSX } from "preact";
import { type Field, fieldsOf, formatterOf } from "../view/fields.js";
import type { Row } from "../view/rows.js";
import { cellOf, titleOf } from "./cells.js";
import { IdButton } from "./controls.js";
import { FileLines } from "./files.js";

const GROUPS: Record<Field["kind"], string> = { parameter: "Parameters", metric: "Metrics", fact: "Other" };

const differs = ({ of }: Field, rows: Row[]): boolean => rows.some((row) => of(row) !== of(rows[0]));

function FieldLine({ field, rows }: { field: Field; rows: Row[] }): JSX.Element {
  const [cell, format] = [cellOf(field, rows), formatterOf(field, rows)];
  const changeOf = (row: Row): number =>
    field.kind === "metric" ? Number(field.of(row)) - Number(field.of(rows[0])) : 0;
  return (
    <tr class={differs(field, rows) ? "differs" : undefined}>
      <th scope="row">{field.name}</th>
      {rows.map((row) => {
        const change = changeOf(row);
        return (
          <td key={row.id} title={titleOf(field, row)} class={row.doubt && "doubted"}>
            {field.of(row) === undefined ? <span class="soft">–</span> : <span class={field.kind}>{cell(row)}</span>}
            {Boolean(change) && <span class="soft">{` (${change > 0 ? "+" : ""}${format(change)})`}</span>}
          </td>
        );
      })}
    </tr>
  );
}

/** `isOneConfiguration` leaves out the parameters that they share. */
export function SideBySide({ rows, isOneConfiguration }: { rows: Row[]; isOneConfiguration?: boolean }): JSX.Element {
  const fields = fieldsOf(rows)
    .filter(({ key }) => key !== "fact:id" && key !== "fact:configuration")
    .filter((field) => !isOneConfiguration || field.kind !== "parameter" || differs(field, rows))
    .sort((a, b) => Number(differs(b, rows)) - Number(differs(a, rows)));
  const groups = Object.entries(GROUPS).filter(([kind]) => fields.some((field) => field.kind === kind));
  return (
    <table class="compared">
      <thead>
        <tr>
          <td />
          {rows.map(({ kind, id }) => (
            <th key={id}>
              <IdButton kind={kind} id={id} />
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {groups.map(([kind, title]) => (
          <Fragment key={kind}>
            {kind === "fact" && <FileLines rows={rows} />}
            <tr class="group">
              <th>{title}</th>
            </tr>
            {fields.map((field) => field.kind === kind && <FieldLine key={field.key} field={field} rows={rows} />)}
          </Fragment>
        ))}
      </tbody>
    </table>
  );
}
