// YAML's syntax, and the slips that it either rejects in its own jargon or, worse, reads as something else.
import { Composer, type CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser, type YAMLError } from "yaml";
import { InputError, type Location } from "../support/errors.js";

export const MAX_DEPTH = 64;

export function tooDeep(location: Location): InputError {
  return new InputError(`this is nested over the limit of ${MAX_DEPTH} levels.`, location);
}

function explain({ code, message }: YAMLError, line: string): string {
  if (code === "TAB_AS_INDENT") return "a tab indents this line. Indent with spaces.";
  const cause = `not valid YAML: ${message[0].toLowerCase()}${message.slice(1)}.`;
  if (/[[,]\s*\$\{/.test(line)) return `${cause} Inside [ ], put a macro in quotes: "\${args}".`;
  if (code === "BLOCK_AS_IMPLICIT_KEY" || code === "MULTILINE_IMPLICIT_KEY") {
    return `${cause} Check the indentation here and below, follow each key with ": ", and quote text that holds one.`;
  }
  return `${cause} Check the indentation, brackets and quotes here and on the line above.`;
}

/** The parser is fed a token at a time, so that deep nesting is refused before it costs time or the stack. */
function* tokensOf(text: string, lines: LineCounter, locateOffset: (offset: number) => Location): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the value being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw tooDeep(locateOffset(parser.offset));
  }
  yield* parser.end();
}

export function parseSyntax(
  text: string,
  locate: (line: number) => Location,
): { contents: ParsedNode | null; locateOffset(offset: number): Location } {
  const lines = new LineCounter();
  const locateOffset = (offset: number): Location => locate(lines.linePos(offset).line);
  // The failsafe schema leaves every token as text, for scalars.ts to read.
  const composer = new Composer({ schema: "failsafe", resolveKnownTags: false, uniqueKeys: false });
  let found: ParsedNode | null = null;
  for (const { contents, errors, range } of composer.compose(tokensOf(text, lines, locateOffset), true, text.length)) {
    if (errors.length > 0) {
      const { line } = lines.linePos(Math.min(errors[0].pos[0], text.trimEnd().length));
      throw new InputError(explain(errors[0], text.split("\n")[line - 1] ?? ""), locate(line));
    }
    if (contents === null || (isScalar(contents) && contents.type === "PLAIN" && contents.source === "")) continue;
    if (found)
      throw new InputError("a second YAML document starts here. Keep one sweep to a file.", locateOffset(range[0]));
    found = contents;
  }
  return { contents: found, locateOffset };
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
