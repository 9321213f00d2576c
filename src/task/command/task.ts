// The coordinator's side of a command trial: finds and hashes the files that it depends on, and says what identifies it.
import { readFileSync, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, normalize, relative, resolve } from "node:path";
import type { CommandSpec } from "../../spec/spec.js";
import { InputError, messageOf } from "../../support/errors.js";
import type { InputFile, Params, PreparedTrial, Task, TaskContext } from "../task.js";
import {
  type Dependency,
  dependencyOn,
  inputsFor,
  listedFiles,
  namedFile,
  scratchName,
  subfolderFor,
} from "./files.js";
import { asksForSweep, mentionsWandb } from "./hook.js";
import { hydraInputs, overridesOf, usesHydra } from "./hydra.js";
import { pythonModules, type Source, withImports } from "./imports.js";
import { type CommandPayload, commandLauncher, type Invocation } from "./launcher.js";
import { checkValues } from "./macros.js";
import { CODE, type Locate, resolveCommand } from "./resolve.js";
import { mapTexts } from "./values.js";

type Layout = Pick<CommandPayload, "mayChange" | "subfolder"> & { inputs: InputFile[] };

/** Applies `change` to all text that may name a file: each word, what follows a word's `=`, and each text value. */
function mapPaths({ command, params, env }: Invocation, change: (text: string) => string): Invocation {
  const mapWord = (word: string): string => {
    const [, flag, value] = /^([-+\w.]+=)(.+)$/.exec(word) ?? [];
    return flag ? flag + change(value) : change(word);
  };
  return {
    command: command.map(mapWord),
    params: mapTexts(params, change),
    ...(env && { env: mapTexts(env, change) }),
  };
}

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as T;
}

class CommandTask implements Task {
  readonly kind = commandLauncher.kind;
  readonly version = commandLauncher.version;
  readonly listParameters = [];
  private readonly directory: string;
  private readonly invocation: Omit<Invocation, "params">;
  private readonly secrets: string[];
  private readonly listed: Dependency[];
  /** Where Python looks for modules, after the script's own folder. */
  private readonly roots: string[];
  /** The program and its imports. */
  private readonly code: Dependency[];
  private readonly python: Source[];
  private readonly isHydra: boolean;
  private readonly logsToWandb: boolean;
  private readonly needsSweepId: boolean;
  private readonly files = new Map<string, Dependency | undefined>();
  private readonly spellings = new Map<string, { key: string; spelling: string }>();
  private readonly layouts = new Map<string, Promise<Layout>>();

  constructor(
    private readonly spec: CommandSpec,
    private readonly locate: Locate,
    context: TaskContext,
  ) {
    const { directory } = context;
    this.directory = directory;
    const { secrets, ...invocation } = resolveCommand(spec, locate, context);
    this.invocation = invocation;
    this.secrets = secrets;
    const { command, env } = this.invocation;
    this.listed = spec.inputs.flatMap((entry) => listedFiles(entry, directory, locate("inputs")));
    const pythonPath = env?.PYTHONPATH?.split(delimiter).filter((path) => !isAbsolute(path)) ?? [];
    this.roots = pythonPath.map((path) => resolve(directory, path));
    const module = command.includes("-m") ? (command[command.indexOf("-m") + 1] ?? "") : "";
    const modules = this.modules([directory, ...this.roots], /^[\w.]+$/.test(module) ? [`${module}.__main__`] : []);
    this.code = [...modules, ...this.withImports(this.findFiles({}).named.values(), this.roots)];
    const paths = new Set([...this.code, ...this.listed].map(({ path }) => path).filter((path) => /\.py$/i.test(path)));
    this.python = [...paths].map((path) => ({ path, text: readFileSync(path, "utf8") }));
    this.isHydra = this.python.some(usesHydra);
    this.logsToWandb = this.python.some(mentionsWandb) || command.some((word) => /wandb/i.test(word));
    this.needsSweepId = this.python.some(asksForSweep);
  }

  check(params: Params): void {
    checkValues(this.invocation, params, this.isHydra);
  }

  defaultMetric(): undefined {}

  async prepare(params: Params): Promise<PreparedTrial> {
    const { directory, isHydra, logsToWandb } = this;
    const { named, portable } = this.findFiles(params);
    const overrides = isHydra ? overridesOf(params) : [];
    const key = [...named.keys(), ...overrides].sort().join();
    const { inputs, subfolder, mayChange } = await remember(this.layouts, key, () =>
      this.layOut([...named.values()], overrides).catch((error) => Promise.reject(explained(error, this.locate))),
    );
    const patterns = this.spec.patterns?.length ? { patterns: this.spec.patterns } : undefined;
    const payload: CommandPayload = { ...portable, ...patterns, directory, subfolder, mayChange };
    if (this.secrets.length > 0) payload.secrets = this.secrets;
    if (isHydra) payload.isHydra = true;
    if (this.needsSweepId) payload.needsSweepId = true;
    if ([...named.values()].some(({ fixed }) => fixed)) {
      payload.shipped = mapPaths(portable, (text) => {
        const file = this.fileNamed(text);
        return file?.fixed ? `./${relative(subfolder, scratchName(file, directory, subfolder))}` : text;
      });
    }
    const training = { ...portable, ...patterns };
    return { training, scoring: {}, inputs, sources: [], payload, logsToWandb };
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

  private async layOut(named: Dependency[], overrides: string[]): Promise<Layout> {
    const { directory } = this;
    const hydra = this.isHydra ? this.hydraFiles(named, overrides) : [];
    const strict = [...this.listed, ...this.code, ...this.withImports(named, this.roots), ...hydra];
    const subfolder = subfolderFor([...strict, ...named], directory);
    const inputs = await inputsFor([...strict, ...named], directory, subfolder);
    // Data that only an argument names may be where the trials write, as with `--log=runs.txt`.
    const nameOf = (file: Dependency): string => scratchName(file, directory, subfolder);
    const strictNames = new Set(strict.map(nameOf));
    return { inputs, subfolder, mayChange: named.map(nameOf).filter((name) => !strictNames.has(name)) };
  }
}

function explained(error: unknown, locate: Locate): unknown {
  if (!(error as NodeJS.ErrnoException).syscall) return error;
  return new InputError(`cannot read a file that the command needs: ${messageOf(error)}`, locate("command"));
}

export function createCommandTask(spec: CommandSpec, locate: Locate, context: TaskContext): Task {
  try {
    return new CommandTask(spec, locate, context);
  } catch (error) {
    throw explained(error, locate);
  }
}
