// A sweep file as an editor left it, read into a tree.
import { InputError } from "../support/errors.js";
import { readText } from "../support/files/text.js";
import { type Node, toJson } from "./tree.js";
import { parseYaml } from "./yaml.js";

const MAX_FILE_BYTES: number = 2 ** 20;
const TAB_WIDTHS = [2, 4, 8];

function expandTabs(text: string, width: number): string {
  return text.replace(/^[ \t]+/gm, (indent) =>
    " ".repeat([...indent].reduce((column, blank) => column + (blank === "\t" ? width - (column % width) : 1), 0)),
  );
}

function attempt(text: string, file: string): Node | InputError {
  try {
    return parseYaml(text, (line) => ({ file, line }));
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/** YAML forbids tabs as indentation. They are accepted where the width of a tab makes no difference. */
function parseWithTabs(text: string, file: string, firstTab: number): Node {
  const attempts = TAB_WIDTHS.map((width) => attempt(expandTabs(text, width), file));
  const trees = attempts.filter((result): result is Node => !(result instanceof InputError));
  if (new Set(trees.map((tree) => JSON.stringify(toJson(tree)))).size === 1) return trees[0];
  if (trees.length === 0 && new Set(attempts.map(String)).size === 1) throw attempts[0];
  const reason = "tabs and spaces are mixed, so the nesting depends on the width of a tab. Indent with spaces alone.";
  throw new InputError(reason, { file, line: firstTab });
}

/** Takes out what pasting from a page, or an editor's JSON with comments, leaves behind. Every line keeps its number. */
function unpaste(text: string): string {
  // YAML would take a no-break space as part of a key.
  const spaced = text.replace(/^[ \t\u00a0]+|(?<=[:,-])\u00a0/gm, (blanks) => blanks.replaceAll("\u00a0", " "));
  const unfenced = spaced.replace(/^```.*$/gm, "");
  const uncommented = unfenced.replace(/^[ \t]*\/\/.*$/gm, "");
  return uncommented.trimStart().startsWith("{") ? uncommented : unfenced;
}

export function readTree(file: string): Node {
  const text = unpaste(readText(file, MAX_FILE_BYTES));
  const result = attempt(text, file);
  if (!(result instanceof InputError)) return result;
  const firstTab = text.split("\n").findIndex((line) => /^ *\t/.test(line)) + 1;
  if (firstTab === 0) throw result;
  return parseWithTabs(text, file, firstTab);
}

export function treeOf(keys: Record<string, string>): Node {
  const entries = Object.entries(keys).map(([key, text]) => [key, parseYaml(text, () => ({ file: key }))] as const);
  return { kind: "map", entries: new Map(entries), location: { file: "the sweep" } };
}
