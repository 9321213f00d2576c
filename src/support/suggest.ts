import { closest, distance } from "fastest-levenshtein";

/** The end of an error about an unknown name: the nearest known one, or else all of them. */
export function suggestion(name: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const nearest = closest(name.toLowerCase(), known);
  return distance(name.toLowerCase(), nearest) <= Math.max(2, name.length / 3)
    ? `Did you mean "${nearest}"?`
    : `Choose from: ${known.join(", ")}.`;
}
