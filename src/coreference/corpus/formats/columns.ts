// Which column of a CoNLL-2012 document holds what. The chains are always in the last.
import { type Bracket, parseBrackets } from "./brackets.js";

export interface Layout {
  word: number;
  /** The column that numbers the words, if any. */
  counter?: number;
}

/** What Universal Dependencies numbers: a word ("3"), a multiword token ("3-4") or an empty node ("3.1"). */
export const NODE_ID: RegExp = /^\d+(?:[-.]\d+)?$/;

const SPEAKER_COLUMN = 9;
const ROWS_TO_INSPECT = 50;

/** Fields are parted by tabs, so that a word may hold a space, or else by spaces. An empty last field vanishes. */
export function splitFields(line: string): string[] {
  const spaced = line.includes(" ");
  const tabbed = (spaced ? line.split("\t").map(trimSpaces) : line.split("\t")).filter(Boolean);
  if (!spaced || tabbed.length > 2) return tabbed;
  const fields = line.split(/[ \t]+/).filter(Boolean);
  return tabbed.length === 2 && fields.length < 5 ? tabbed : fields;
}

function trimSpaces(field: string): string {
  return field.startsWith(" ") || field.endsWith(" ") ? field.split(" ").filter(Boolean).join(" ") : field;
}

/** The brackets in a last column, or undefined where it holds something else, such as "(ARG0*)". */
export function parseChains(field: string): Bracket[] | undefined {
  if (field === "-" || field === "_") return [];
  return /[*\s]/.test(field) ? undefined : parseBrackets(field);
}

export function findLayout(rows: string[][]): Layout {
  const sample = rows.slice(0, ROWS_TO_INSPECT);
  // A majority decides, so that one broken row is reported and does not change how the others are read.
  const mostly = (test: (fields: string[]) => boolean): boolean => 2 * sample.filter(test).length > sample.length;
  const numbers = (column: number): boolean =>
    mostly((fields) => fields.length > column + 1 && NODE_ID.test(fields[column]));
  const endsInChains = (width: number): boolean =>
    mostly((fields) => fields.length === width && parseChains(fields[width - 1]) !== undefined);

  if (numbers(2) && numbers(1)) return { word: 3, counter: 2 };
  if (numbers(0) && !endsInChains(2)) return { word: 1, counter: 0 };
  if (numbers(1) && !endsInChains(3)) return { word: 2, counter: 1 };
  if (mostly((fields) => fields.length > 4)) return { word: 3 };
  return { word: mostly((fields) => fields.length > 2) ? 1 : 0 };
}

export function speakerOf(fields: string[], layout: Layout): string {
  return layout.word === 3 && fields.length > SPEAKER_COLUMN + 1 ? fields[SPEAKER_COLUMN] : "";
}
