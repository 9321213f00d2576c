// The user's own modules that a Python or JavaScript program imports, so that they count in a trial's id and reach a
// remote worker without being listed. It reads import statements as text, and cannot see a computed name.
import { readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const PYTHON_IMPORT = /(?:^|[;:])[ \t]*import[ \t]+([^\n#;]+)/gm;
const PYTHON_FROM = /(?:^|[;:])[ \t]*from[ \t]+(\.*)([\p{L}\w.]*)[ \t]+import[ \t]*(\([^)]*\)|[^\n#;]+)/gmu;
const SCRIPT_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?\/[^"'\n]*)["']/g;
const SCRIPT_ENDINGS = ["", ".js", ".cjs", ".mjs", ".ts", ".json", "/index.js"];

export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
  } catch {
    // Any text may be asked about, including what is too long or otherwise unfit to be a path.
    return false;
  }
}

/** The files under `root` that importing the dotted `name` runs. */
export function pythonModule(root: string, name: string): string[] {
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

function directImports(file: string, root: string): string[] {
  if (/\.py$/i.test(file)) {
    const text = readFileSync(file, "utf8")
      .replace(/\r\n?/g, "\n")
      .replace(/^\uFEFF|\\\n/g, "");
    const plain = [...text.matchAll(PYTHON_IMPORT)].flatMap(([, list]) => namesIn(list));
    const from = [...text.matchAll(PYTHON_FROM)].flatMap(([, dots, module, list]) => {
      const base = dots ? resolve(file, "../".repeat(dots.length)) : root;
      return ["", ...namesIn(list)].flatMap((name) => pythonModule(base, `${module}.${name}`));
    });
    return [...plain.flatMap((name) => pythonModule(root, name)), ...from];
  }
  if (!/\.[cm]?[jt]s$/i.test(file)) return [];
  return [...readFileSync(file, "utf8").matchAll(SCRIPT_IMPORT)].flatMap(
    ([, name]) => SCRIPT_ENDINGS.map((ending) => resolve(dirname(file), name + ending)).find(isFile) ?? [],
  );
}

/** `entries` and all that they import, directly or not. Python's absolute imports start from `root`. */
export function withImports(entries: string[], root: string): string[] {
  const files = new Set(entries);
  for (const file of files) for (const imported of directImports(file, root)) files.add(imported);
  return [...files];
}
