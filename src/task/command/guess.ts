// The files that a command is likely to read, as far as its words and import statements show. Reuse does not rest on
// this. It tells what kind of program it is, what lies outside the project, and the ids of an earlier release's trials.
import { readFileSync, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, normalize, relative, resolve } from "node:path";
import type { Params } from "../task.js";
import { type Dependency, dependencyOn, namedFile } from "./files.js";
import { hydraInputs, overridesOf, usesHydra } from "./hydra.js";
import { isFile, pythonModules, type Source, withImports } from "./imports.js";
import { type Invocation, mapPaths } from "./launcher.js";
import { CODE } from "./resolve.js";
import type { Program } from "./seed.js";

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as T;
}

function sourceAt(path: string): Source {
  return { path, text: readFileSync(path, "utf8") };
}

export class Guess {
  readonly python: Source[];
  readonly isHydra: boolean;
  /** Where Python looks for modules, after the script's own folder. */
  private readonly roots: string[];
  /** The scripts that the command names, and those with their imports. */
  private readonly entries: string[];
  private readonly code: Dependency[];
  private readonly files = new Map<string, Dependency | undefined>();
  private readonly spellings = new Map<string, { key: string; spelling: string }>();
  private readonly lists = new Map<string, Dependency[]>();

  /** `listed` are the files under `inputs`. */
  constructor(
    private readonly invocation: Omit<Invocation, "params">,
    private readonly listed: Dependency[],
    private readonly directory: string,
  ) {
    const { command, env } = invocation;
    const pythonPath = env?.PYTHONPATH?.split(delimiter).filter((path) => !isAbsolute(path)) ?? [];
    this.roots = pythonPath.map((path) => resolve(directory, path));
    const module = command.includes("-m") ? (command[command.indexOf("-m") + 1] ?? "") : "";
    const main = /^[\w.]+$/.test(module) ? [`${module}.__main__`] : [];
    const named = [...this.findFiles({}).named.values()];
    const scripts = named.map(({ path }) => path).filter((path) => CODE.test(path));
    this.entries = [...pythonModules([directory, ...this.roots], main), ...scripts];
    this.code = [...this.modules([directory, ...this.roots], main), ...this.withImports(named, this.roots)];
    const paths = new Set([...this.code, ...listed].map(({ path }) => path).filter((path) => /\.py$/i.test(path)));
    this.python = [...paths].map(sourceAt);
    this.isHydra = this.python.some(usesHydra);
  }

  /** Configurations that name the same files share one list. */
  filesOf(params: Params): { files: Dependency[]; portable: Invocation } {
    const { named, portable } = this.findFiles(params);
    const overrides = this.isHydra ? overridesOf(params) : [];
    const files = remember(this.lists, [...named.keys(), ...overrides].sort().join(), () => {
      const given = [...named.values()];
      const hydra = this.isHydra ? this.hydraFiles(given, overrides) : [];
      return [...this.listed, ...this.code, ...this.withImports(given, this.roots), ...hydra, ...given];
    });
    return { files, portable };
  }

  /** With the Python scripts that a shell script or a shell's command line starts. */
  program(): Program {
    const { directory, roots, invocation } = this;
    const shells = this.entries.filter((path) => /\.(ba)?sh$/.test(path)).map((path) => sourceAt(path).text);
    const started = shells
      .flatMap((text) => text.match(/[\w./-]+\.py\b/g) ?? [])
      .map((name) => resolve(directory, name));
    const entries = [...new Set([...this.entries, ...started.filter(isFile)])];
    const imported = entries.flatMap((path) => withImports([path], [dirname(path), ...roots, directory]));
    const sources = [...new Set(imported)].map(sourceAt);
    const configs = sources.some(usesHydra) ? hydraInputs(sources, invocation.command, directory).configs : [];
    const isEntry = ({ path }: Source): boolean => entries.includes(path);
    return {
      entries: sources.filter(isEntry),
      modules: sources.filter((source) => !isEntry(source)),
      configs: configs.map(sourceAt),
    };
  }

  private fileNamed(text: string): Dependency | undefined {
    return remember(this.files, text, () => namedFile(text, this.directory));
  }

  /** A path that names the sweep file's folder, or one above it, would tie the trial's id to where that folder lies. */
  private findFiles(params: Params): { named: Map<string, Dependency>; portable: Invocation } {
    const named = new Map<string, Dependency>();
    const portable = mapPaths({ ...this.invocation, params }, (text) => {
      const file = this.fileNamed(text);
      if (!file) return text;
      const { key, spelling } = remember(this.spellings, text, () => {
        const path = relative(this.directory, file.path);
        const isPortable = file.fixed || (!isAbsolute(text) && normalize(text) === path);
        return { key: JSON.stringify(file), spelling: isPortable ? text : `./${path}` };
      });
      named.set(key, file);
      return spelling;
    });
    return { named, portable };
  }

  private withImports(files: Iterable<Dependency>, roots: string[]): Dependency[] {
    return [...files]
      .filter(({ path }) => CODE.test(path) || statSync(path).mode & 0o111)
      .flatMap(({ path, fixed }) =>
        withImports([path], [dirname(path), ...roots]).map((file) => dependencyOn(file, fixed, this.directory)),
      );
  }

  private modules(roots: string[], names: string[]): Dependency[] {
    const files = names.flatMap((name) => pythonModules(roots, [name]));
    return withImports(files, roots).map((path) => ({ path, fixed: false }));
  }

  private hydraFiles(named: Dependency[], overrides: string[]): Dependency[] {
    const { directory, python } = this;
    const { configs, modules } = hydraInputs(python, [...this.invocation.command, ...overrides], directory);
    // Such projects usually put their root on Python's path, and keep the script in a folder below it.
    const roots = [...this.roots, directory];
    const scripts = python.filter(usesHydra).map(({ path }) => dirname(path));
    const fixed = this.code.some((file) => file.fixed);
    const paths = [...configs, ...this.modules([...scripts, ...roots], modules).map(({ path }) => path)];
    return [...paths.map((path) => dependencyOn(path, fixed, directory)), ...this.withImports(named, roots)];
  }
}
