// The user's own modules that a Python or JavaScript program imports, so that they count in a trial's id and reach a
// remote worker without being listed. It reads import statements as text, and cannot see a computed name.
import { readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const PYTHON_IMPORT = /(?:^|[;:])[ \t]*import[ \t]+([^\n#;]+)/gm;
const PYTHON_FROM = /(?:^|[;:])[ \t]*from[ \t]+(\.*)([\p{L}\w.]*)[ \t]+import[ \t]*(\([^)]*\)|[^\n#;]+)/gmu;
const SCRIPT_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?\/[^"'\n]*)["']/g;
const SCRIPT_ENDINGS = ["", ".js", ".cjs", ".mjs", ".ts", ".json", "/index.js"];

export interface Source {
  path: string;
  text: string;
}

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
  } catch {
    // Any text may be asked about, including what is too long or otherwise unfit to be a path.
    return false;
  }
}

/** The files under `root` that importing the dotted `name` runs. */
function pythonModule(root: string, name: string): string[] {
  const parts = name.split(".").filter(Boolean);
  const stems = parts.map((_, index) => join(root, ...parts.slice(0, index + 1)));
  return stems.flatMap((stem) => [`${stem}.py`, join(stem, "__init__.py")]).filter(isFile);
}

function namesIn(list: string): string[] {
  return list
    .replace(/#.*/g, "")
    .split(",")
    .flatMap((item) => /[\p{L}\w.]+/u.exec(item)?.[0] ?? []);
}

/** The first of `roots` that has any of the dotted `names` gives them all. */
export function pythonModules(roots: string[], names: string[]): string[] {
  return roots.map((root) => names.flatMap((name) => pythonModule(root, name))).find((files) => files.length > 0) ?? [];
}

function directImports(file: string, roots: string[]): string[] {
  if (/\.py$/i.test(file)) {
    const text = readFileSync(file, "utf8")
      .replace(/\r\n?/g, "\n")
      .replace(/^\uFEFF|\\\n/g, "");
    const plain = [...text.matchAll(PYTHON_IMPORT)].flatMap(([, list]) => namesIn(list));
    const from = [...text.matchAll(PYTHON_FROM)].flatMap(([, dots, module, list]) => {
      const names = ["", ...namesIn(list)].map((name) => `${module}.${name}`);
      return pythonModules(dots ? [resolve(file, "../".repeat(dots.length))] : roots, names);
    });
    return [...plain.flatMap((name) => pythonModules(roots, [name])), ...from];
  }
  if (!/\.[cm]?[jt]s$/i.test(file)) return [];
  return [...readFileSync(file, "utf8").matchAll(SCRIPT_IMPORT)].flatMap(
    ([, name]) => SCRIPT_ENDINGS.map((ending) => resolve(dirname(file), name + ending)).find(isFile) ?? [],
  );
}

/** `entries` and all that they import, directly or not. Python's absolute imports start from `roots`. */
export function withImports(entries: string[], roots: string[]): string[] {
  const files = new Set(entries);
  for (const file of files) for (const imported of directImports(file, roots)) files.add(imported);
  return [...files];
}
