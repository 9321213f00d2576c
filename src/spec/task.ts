// What a sweep or an experiment runs, and the folder that its paths start from.
import { existsSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "../support/errors.js";
import { type Layer, lastLayerWith, setting, settingNode } from "./layers.js";
import type { Reading } from "./parameters.js";
import { expandHome } from "./scalars.js";
import { commandSettings, MODULE_PATH } from "./schema.js";
import type { CommandSpec, TaskSpec } from "./spec.js";
import { child, fail, type Node, nearestNode, type ScalarNode } from "./tree.js";

const WANDB_COMMAND = ["${env}", "${interpreter}", "${program}", "${args}"];
const SCRIPT = /^[^\s=:$]+\.(py|[cm]?[jt]s|sh|R|jl|rb|pl|lua)$/i;

function readPatterns(layers: Layer[]): string[] {
  const found = setting(layers, commandSettings, "patterns");
  if (!found) return [];
  return [found.value].flat().map((written, index) => {
    const node = nearestNode(found.node, [index]);
    // Python writes a named group as (?P<name>…).
    const pattern = written.replaceAll("(?P<", "(?<");
    let groups: object | undefined;
    try {
      groups = new RegExp(`${new RegExp(pattern).source}|`).exec("")?.groups;
    } catch (error) {
      fail(node, `this pattern cannot be read. ${messageOf(error)}.`);
    }
    if (Object.keys(groups ?? {}).some((name) => name !== "step")) return pattern;
    return fail(node, "this pattern names no metric. Name a group for each, as in 'loss=(?<loss>\\S+)'.");
  });
}

function readEnvironment(layers: Layer[]): [string, string][] {
  const found = setting(layers, commandSettings, "env");
  if (!found) return [];
  return Object.entries(found.value).map(([name, value]) => {
    if (/^[^=\s\0]+$/.test(name) && !value.includes("\0")) return [name, expandHome(value)];
    return fail(nearestNode(found.node, [name]), `"${name}" cannot be an environment variable. Write NAME: value.`);
  });
}

function readInputs(layers: Layer[]): string[] {
  return [setting(layers, commandSettings, "inputs")?.value ?? []].flat();
}

function readCommand(layers: Layer[], at: Node, ownFrom: number): CommandSpec {
  const program = setting(layers, commandSettings, "program");
  let command = setting(layers, commandSettings, "command");
  if (!command && !program) {
    fail(at, 'nothing says what to run. Add program: train.py, or command: [node, train.js, "${args}"].');
  }
  const namesProgram = command?.value.some((word) => word.includes("${program}"));
  if (command && !program && namesProgram) {
    fail(command.node, "the command has ${program}, but the file has no program. Add program: train.py.");
  }
  // An experiment's own program would otherwise be passed over by a shared command that names another.
  const isOwn = (key: string): boolean => lastLayerWith(layers, key) >= ownFrom;
  if (program && !namesProgram && isOwn("program") && !isOwn("command")) command = undefined;
  const [patterns, env] = [readPatterns(layers), readEnvironment(layers)];
  const shared = [setting(layers, commandSettings, "shared")?.value ?? []].flat();
  return {
    kind: "command",
    command: command?.value.map(expandHome) ?? WANDB_COMMAND,
    ...(program && { program: expandHome(program.value) }),
    inputs: readInputs(layers),
    ...(shared.length > 0 && { shared }),
    ...(patterns.length > 0 && { patterns }),
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}

function readNamedTask(layers: Layer[], { text }: ScalarNode): TaskSpec {
  const isModule = MODULE_PATH.test(text);
  for (const key of Object.keys(commandSettings)) {
    const extra = isModule && key === "inputs" ? undefined : settingNode(layers, key);
    if (extra)
      fail(
        extra,
        `${isModule ? "a task of your own" : "a built-in task"} takes no ${key}. Remove this, or the key task.`,
      );
  }
  return isModule
    ? { kind: "module", path: expandHome(text), inputs: readInputs(layers) }
    : { kind: "builtin", name: text };
}

/** `own` are those of `layers` that belong to one experiment. With a program of its own, it does not run the file's task. */
export function readTask(layers: Layer[], own: Layer[], root: Node, at: Node): TaskSpec {
  const task = child(root, "task");
  const hasOwnProgram = settingNode(own, "program") ?? settingNode(own, "command");
  if (task?.kind === "scalar" && !hasOwnProgram) return readNamedTask(layers, task);
  return readCommand(layers, at, hasOwnProgram ? layers.indexOf(own[0]) : layers.length);
}

/** The paths, one of which must exist, of the script or the Python module that a command starts. */
function scriptPaths({ command, program }: CommandSpec): string[] {
  const words = command.map((word) => (word === "${program}" ? (program ?? word) : word));
  const script = words.find((word) => word === "-m" || word === program || SCRIPT.test(word));
  if (script !== "-m") return script ? [script] : [];
  const module = (words[words.indexOf("-m") + 1] ?? "").replaceAll(".", "/");
  const launched = words.filter((word) => SCRIPT.test(word));
  return [`${module}.py`, `${module}/__main__.py`, ...launched];
}

/**
 * To YAML, a bare `None` or `inf` is text, whereas its writer mostly means Python's value. Gives a test of whether such
 * a word is that value: it is for a Python program, unless the program itself has the word in quotes.
 */
export function wordsAsValues(task: TaskSpec, beside: string): (word: string) => boolean {
  return (word) => {
    if (task.kind !== "command") return false;
    const paths = scriptPaths(task).flatMap((path) => [resolve(beside, path), resolve(path)]);
    const script = paths.find((path) => existsSync(path) && statSync(path).isFile());
    const code = script ? readFileSync(script, "utf8") : "";
    const isPython = !script || /\.py$/i.test(script) || /python|\.py\b/.test(code);
    return isPython && !new RegExp(`(?<!float\\()["']${word}["']`).test(code);
  };
}

/** W&B's agent starts a program from the folder where it is run, so its files name programs from there. */
export function startFolder(tasks: TaskSpec[], beside: string, at: Node, warn: Reading["warn"]): string {
  const scripts = tasks.flatMap((task) => (task.kind === "command" ? [scriptPaths(task)] : []));
  const findIn = (folder: string): string[] =>
    scripts.flatMap(
      (paths) =>
        paths.map((path) => resolve(folder, path)).find((path) => existsSync(path) && statSync(path).isFile()) ?? [],
    );
  const [near, typed] = [findIn(beside), findIn(process.cwd())];
  if (near.length === 0 && typed.length > 0) return process.cwd();
  const other =
    near.length === typed.length &&
    near.findIndex((path, index) => path !== typed[index] && !readFileSync(path).equals(readFileSync(typed[index])));
  if (other !== false && other >= 0) {
    warn(at, `running ${near[other]}, which lies beside this file, and not ${typed[other]}, which differs from it.`);
  }
  return beside;
}
