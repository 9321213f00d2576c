// What a report says, apart from any file format. Every string is plain text, which each format escapes in its own way.
import type { TopLevelSpec } from "vega-lite";

export interface Column {
  label: string;
  /** A heading over neighbouring columns that share it. */
  group?: string;
  align: "left" | "right";
  /** The CSV columns that this one becomes, such as mean, sd and n. */
  fields?: string[];
}

export interface Cell {
  text: string;
  /** Unrounded, for CSV: one value for each of the column's fields, or one in all. */
  data?: (number | string | undefined)[];
  /** Stands where a value is missing, and says why. */
  absent?: boolean;
}

export interface Row {
  cells: Cell[];
  /** A variant of a row above it. */
  indented?: boolean;
  /** Opens a group of rows. */
  ruled?: boolean;
  /** What the table's notes say of this row, for a format that has no notes. */
  caveat?: string;
}

export interface TableContent {
  caption: string;
  columns: Column[];
  rows: Row[];
  notes: string[];
}

export interface Table extends TableContent {
  name: string;
  /** Such as "Table 2". */
  heading: string;
}

export interface FigureContent {
  caption: string;
  notes: string[];
  /** Absent when there is nothing to draw; the notes say why. */
  chart?: TopLevelSpec;
}

export interface Figure extends FigureContent {
  name: string;
}

export interface Fact {
  term: string;
  text: string;
  code?: boolean;
}

export interface Report {
  title: string;
  summary: string;
  /** A warning that every file must carry. */
  notice?: string;
  tables: Table[];
  figures: Figure[];
  /** How each row's configuration was chosen. */
  selection: Table;
  provenance: Fact[];
}

export const NO_VALUE: Cell = { text: "–", data: [], absent: true };

/** Runs of neighbouring columns under one heading, or under none. */
export function columnGroups(columns: Column[]): { label?: string; start: number; span: number }[] {
  const groups: { label?: string; start: number; span: number }[] = [];
  for (const [start, { group }] of columns.entries()) {
    const last = groups.at(-1);
    if (last && last.label === group) last.span++;
    else groups.push({ label: group, start, span: 1 });
  }
  return groups;
}

/** A column's name in a format with one row of headings. */
export function fullLabel({ group, label }: Column): string {
  return group === undefined ? label : `${group}: ${label}`;
}
