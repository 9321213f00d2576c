// The secrets that a program may load from a `.env` file, which are not in the environment that it is given.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ancestorsOf, look, onDisk } from "../../src/project/names.js";
import type { Snapshot } from "../../src/project/snapshot.js";
import type { Layout } from "../../src/project/tree.js";
import { secretsIn } from "../../src/support/secrets.js";

const ENV_FILE = /(^|\/)\.env(rc|\.[^/]+)?(?<!\.(example|sample|template|dist))$|\.env$/;
const LARGEST_FILE = 2 ** 20;
/** Node's own parser would cut a password at its `#`, which python-dotenv and shells keep. */
const VARIABLE = /^[ \t]*(?:export +)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*))/gm;

const listed = new WeakMap<Snapshot, string[]>();

/** Those in the copy at `root`, and those above the project, where loaders look too. */
export function envFilesOf(root: string, { snapshot, origin }: Layout): string[] {
  const paths = listed.get(snapshot) ?? [...snapshot.entries.keys()].filter((path) => ENV_FILE.test(path));
  listed.set(snapshot, paths);
  return [...paths.map((path) => join(root, path)), ...ancestorsOf(origin).map((folder) => `${folder}/.env`)];
}

function textOf(file: string): string {
  const stats = look(file, { follow: true });
  try {
    return stats?.isFile() && stats.size <= LARGEST_FILE ? readFileSync(onDisk(file), "utf8") : "";
  } catch {
    // Then the program cannot read it either.
    return "";
  }
}

export function secretsInEnvFiles(files: string[]): string[] {
  return files.flatMap((file) =>
    [...textOf(file).matchAll(VARIABLE)].flatMap(([, name, double, single, bare]) => {
      const unescaped = double?.replace(/\\(["\\n])/g, (_, mark) => (mark === "n" ? "\n" : mark));
      return secretsIn(unescaped ?? single ?? bare.replace(/\s+#.*/, "").trim(), name);
    }),
  );
}
