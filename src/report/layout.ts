// The tables and figures of a report: those that the sweep file asks for, or else the default ones.
import type { FigureSpec, TableSpec } from "../spec/report.js";
import type { Context } from "./context.js";
import { defaultFigures, defaultTables } from "./defaults.js";

export function layoutOf({ spec, study }: Context): { tables: TableSpec[]; figures: FigureSpec[] } {
  // A default gives way to a table or figure that the file gave its name.
  const named = new Set([...(spec.tables ?? []), ...(spec.figures ?? [])].map(({ name }) => name.toLowerCase()));
  const isFree = ({ name }: { name: string }): boolean => !named.has(name);
  return {
    tables: spec.tables ?? defaultTables(study).filter(isFree),
    figures: spec.figures ?? defaultFigures(study).filter(isFree),
  };
}
