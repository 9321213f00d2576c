// The coordinator's side of a command trial: checks the command, and finds and hashes the files that it depends on.
import { existsSync, statSync } from "node:fs";
import { dirname, isAbsolute, normalize, relative, resolve } from "node:path";
import type { CommandSpec } from "../../spec/spec.js";
import { InputError, type Location, messageOf, suggestion } from "../../support/errors.js";
import { digestOf } from "../../support/hash.js";
import type { Json } from "../../support/json.js";
import type { InputFile, Params, PreparedTrial, Task, TaskContext } from "../task.js";
import { type Dependency, dependencyOn, listedFiles, namedFile, scratchName, subfolderFor } from "./files.js";
import { pythonModule, withImports } from "./imports.js";
import { type CommandPayload, commandLauncher, type Invocation } from "./launcher.js";
import { expandVariables, MACROS, macroName } from "./macros.js";

const CODE = /\.(py|[cm]?[jt]s|sh|R|jl|rb|pl|lua)$/i;

type Locate = (key: string) => Location;
type Layout = Pick<CommandPayload, "mayChange" | "subfolder"> & { inputs: InputFile[] };

/** Fills in what the coordinator knows, and refuses what could not run. */
function resolveCommand(spec: CommandSpec, locate: Locate, { directory, notify }: TaskContext): string[] {
  const lookUp = (name: string): string => {
    if (name === "REDIS_URL") throw new InputError("a trial may not be given the Redis URL", locate("command"));
    if (process.env[name] === undefined) notify(`warning: ${name} is not set, so \${envvar:${name}} becomes "${name}"`);
    return process.env[name] ?? name;
  };
  const command = spec.command.map((word) => {
    const macro = macroName(word);
    if (macro !== undefined && !macro.startsWith("envvar:") && !MACROS.includes(macro)) {
      const mend = /^[A-Z_\d]+$/.test(macro) ? `For a variable, write \${envvar:${macro}}.` : suggestion(macro, MACROS);
      throw new InputError(`there is no macro ${word}. ${mend}`, locate("command"));
    }
    if (macro !== "program") return expandVariables(word, lookUp);
    if (spec.program) return spec.program;
    throw new InputError('the command uses ${program}, but there is no "program". Add one.', locate("command"));
  });
  const first = command[0] === "${env}" ? 1 : 0;
  const [program = "", ...rest] = command.slice(first);
  const exists = (path: string): boolean => existsSync(resolve(directory, path));
  // A shell would not look in the current folder for a program, but a sweep file's paths start from there.
  if (!program.includes("/") && CODE.test(program) && exists(program)) command[first] = `./${program}`;
  const scripts = [
    program.includes("/") ? program : "",
    // What an interpreter is given first. A later word may name a file elsewhere, as in `ssh host train.sh`.
    rest.find((word) => !word.startsWith("-")) ?? "",
  ].filter((word) => CODE.test(word) && !/[\s=:]/.test(word));
  if (spec.program && rest.includes(spec.program) && !command.includes("-m")) scripts.push(spec.program);
  const missing = scripts.find((script) => !exists(script));
  if (missing) {
    const location = locate(missing === spec.program ? "program" : "command");
    throw new InputError(`there is no file "${missing}". Paths start from the sweep file, in ${directory}.`, location);
  }
  return command;
}

/** Applies `change` to all text that may name a file: each word, what follows a word's `=`, and each text value. */
function mapPaths({ command, params }: Invocation, change: (text: string) => string): Invocation {
  const mapValue = (value: Json): Json => {
    if (typeof value === "string") return change(value);
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(mapValue);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapValue(item)]));
  };
  const mapWord = (word: string): string => {
    const [, flag, value] = /^([-+\w.]+=)(.+)$/.exec(word) ?? [];
    return flag ? flag + change(value) : change(word);
  };
  return { command: command.map(mapWord), params: mapValue(params) as Params };
}

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as T;
}

export function createCommandTask(spec: CommandSpec, locate: Locate, context: TaskContext): Task {
  const { directory } = context;
  const command = resolveCommand(spec, locate, context);
  const listed = spec.inputs.flatMap((entry) => listedFiles(entry, directory, locate("inputs")));
  const module = command.includes("-m") ? (command[command.indexOf("-m") + 1] ?? "") : "";
  const moduleFiles = withImports(
    /^[\w.]+$/.test(module) ? pythonModule(directory, `${module}.__main__`) : [],
    directory,
  );
  const files = new Map<string, Dependency | undefined>();
  const fileNamed = (text: string): Dependency | undefined => remember(files, text, () => namedFile(text, directory));
  let mustWarn = !command.some((word) => macroName(word)?.startsWith("args"));
  const spellings = new Map<string, { key: string; spelling: string }>();
  const layouts = new Map<string, Promise<Layout>>();

  async function layOut(named: Dependency[]): Promise<Layout> {
    const code = named
      .filter(({ path }) => CODE.test(path) || statSync(path).mode & 0o111)
      .flatMap(({ path, fixed }) =>
        withImports([path], dirname(path)).map((file) => dependencyOn(file, fixed, directory)),
      );
    const strict = [...listed, ...code, ...moduleFiles.map((path) => ({ path, fixed: false }))];
    const subfolder = subfolderFor([...strict, ...named], directory);
    const nameOf = (file: Dependency): string => scratchName(file, directory, subfolder);
    const paths = new Map([...strict, ...named].map((file) => [nameOf(file), file.path]));
    const inputs: InputFile[] = [];
    for (const [name, path] of [...paths].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const { size, mode } = statSync(path);
      inputs.push({ name, path, sha256: await digestOf(path), bytes: size, executable: (mode & 0o111) !== 0 });
    }
    // Data that only an argument names may be where the trials write, as with `--log=runs.txt`.
    const strictNames = new Set(strict.map(nameOf));
    return { inputs, subfolder, mayChange: named.map(nameOf).filter((name) => !strictNames.has(name)) };
  }

  async function prepare(params: Params): Promise<PreparedTrial> {
    const named = new Map<string, Dependency>();
    // A path that names the sweep file's folder, or one above it, would tie the trial's id to where that folder lies.
    const portable = mapPaths({ command, params }, (text) => {
      const file = fileNamed(text);
      if (!file) return text;
      const { key, spelling } = remember(spellings, text, () => {
        const path = relative(directory, file.path);
        const isPortable = file.fixed || (!isAbsolute(text) && normalize(text) === path);
        return { key: JSON.stringify(file), spelling: isPortable ? text : `./${path}` };
      });
      named.set(key, file);
      return spelling;
    });
    const key = [...named.keys()].sort().join();
    const { inputs, subfolder, mayChange } = await remember(layouts, key, () => layOut([...named.values()]));
    const payload: CommandPayload = { ...portable, directory, subfolder, mayChange };
    if ([...named.values()].some(({ fixed }) => fixed)) {
      payload.shipped = mapPaths(portable, (text) => {
        const file = fileNamed(text);
        return file?.fixed ? `./${relative(subfolder, scratchName(file, directory, subfolder))}` : text;
      });
    }
    return { training: portable, scoring: {}, inputs, sources: [], payload };
  }

  return {
    kind: commandLauncher.kind,
    version: commandLauncher.version,
    listParameters: [],
    check(params) {
      if (!mustWarn || Object.keys(params).length === 0) return;
      mustWarn = false;
      context.notify("warning: the command has no ${args}, as a word of its own, so it is not given the parameters");
    },
    defaultMetric: () => undefined,
    prepare: (params) =>
      prepare(params).catch((error: NodeJS.ErrnoException) => {
        if (!error.syscall) throw error;
        throw new InputError(`cannot read a file that the command needs: ${messageOf(error)}`, locate("command"));
      }),
  };
}
