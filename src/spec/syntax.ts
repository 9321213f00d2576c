// Slips of the pen that YAML either rejects in its own jargon or, worse, reads as something else.
import type { YAMLError } from "yaml";
import { InputError, type Location } from "../support/errors.js";

export function explainSyntaxError({ code, message }: YAMLError, line: string): string {
  if (code === "MULTIPLE_DOCS") return "a second YAML document starts here. Keep one sweep to a file.";
  if (code === "RESOURCE_EXHAUSTION") return "this is nested too deeply to read.";
  if (code === "TAB_AS_INDENT") return "a tab indents this line. Indent with spaces.";
  const cause = `not valid YAML: ${message[0].toLowerCase()}${message.slice(1)}.`;
  if (/[[,]\s*\$\{/.test(line)) return `${cause} Inside [ ], put a macro in quotes: "\${args}".`;
  if (code === "BLOCK_AS_IMPLICIT_KEY" || code === "MULTILINE_IMPLICIT_KEY") {
    return `${cause} Check the indentation here and below, follow each key with ": ", and quote text that holds one.`;
  }
  return `${cause} Check the indentation, brackets and quotes here and on the line above.`;
}

/**
 * YAML reads `[0,1, 0,5]` as four integers. Spacing gives it away, but `[16,32, 64]` is only careless, so a list is
 * refused when a pair starts with 0, or all of it is such pairs, or a pair ends in digits that no integer has (`0,05`).
 */
export function refuseDecimalCommas(list: string, location: Location): void {
  const numbers = list.replace(/\s#.*/g, "").slice(1, -1).trim();
  if (!/^[-+\d\s,;eE]+$/.test(numbers)) return;
  const groups = numbers.split(/\s*;\s*|,\s+|\s+,?\s*/);
  const pairs = groups.filter((group) => /^[-+]?\d+,\d+([eE][-+]?\d+)?$/.test(group));
  const allPairs = pairs.length === groups.length && pairs.every((pair) => /^[-+]?\d,/.test(pair));
  const suspect =
    /(?<![\d])0,0\d+/.exec(numbers)?.[0] ??
    (groups.length > 1 ? pairs.find((pair) => allPairs || /^[-+]?0,/.test(pair)) : undefined);
  if (suspect === undefined) return;
  const [decimal, two] = [suspect.replace(",", "."), suspect.replace(",", ", ")];
  throw new InputError(
    `${suspect} looks like a decimal comma, which splits a value inside [ ]. Write ${decimal} for one number, or ${two} for two.`,
    location,
  );
}
