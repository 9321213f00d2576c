// The tasks that this package can run. A built-in one is loaded only when it is asked for.
import { resolve } from "node:path";
import { type GitState, readGit } from "../project/git.js";
import { type Project, realPath } from "../project/project.js";
import type { SweepSpec } from "../spec/spec.js";
import { InputError, suggestion } from "../support/errors.js";
import { commandLauncher } from "./command/launcher.js";
import { moduleLauncher } from "./module/launcher.js";
import { provideBuiltinPackages } from "./on-demand.js";
import type { Launcher, Task, TaskContext } from "./task.js";

interface BuiltinTask {
  createTask(context: TaskContext): Task;
  launcher: Launcher;
}

const BUILTIN_TASKS: Record<string, () => Promise<BuiltinTask>> = {
  mentions: () => import("../coreference/task.js"),
};

/** These run code that a job brings along. */
const USERS_LAUNCHERS = [commandLauncher, moduleLauncher];

/** A command needs the project that it runs in. */
export type OpenContext = TaskContext & { project?: Project; seeds?: "one" | "several"; hasFolds?: boolean };

async function createTask(spec: SweepSpec, { project, seeds, hasFolds, ...context }: OpenContext): Promise<Task> {
  if (spec.task.kind === "command") {
    const { createCommandTask } = await import("./command/task.js");
    return createCommandTask(spec.task, spec.locate, { ...context, project: project as Project, seeds, hasFolds });
  }
  if (spec.task.kind === "module") {
    const { createModuleTask } = await import("./module/task.js");
    return createModuleTask(spec.task, spec.locate, context);
  }
  const { name } = spec.task;
  if (!Object.hasOwn(BUILTIN_TASKS, name)) {
    const fix = `${suggestion(name, Object.keys(BUILTIN_TASKS))} For a program of your own, use "command", and for a task of your own, its path, such as ./my-task.js.`;
    throw new InputError(`there is no built-in task "${name}". ${fix.trim()}`, spec.locate("task"));
  }
  await provideBuiltinPackages(context.notify);
  return (await BUILTIN_TASKS[name]()).createTask(context);
}

export async function openTask(spec: SweepSpec, context: OpenContext): Promise<Task> {
  const [task, gitState] = await Promise.all([createTask(spec, context), readGit(context.directory)]);
  const prepare = task.prepare.bind(task);
  const states = new WeakMap<object, GitState | undefined>();
  task.prepare = async (params) => {
    const prepared = await prepare(params);
    const { guess, inputs } = prepared;
    if (!states.has(guess ?? inputs)) {
      const paths =
        guess?.files.map((name) => resolve(context.project?.origin ?? "", name)) ??
        inputs.map(({ path }) => realPath(path));
      states.set(guess ?? inputs, gitState(paths));
    }
    const git = states.get(guess ?? inputs);
    return git ? { ...prepared, git } : prepared;
  };
  return task;
}

async function builtinLauncher(kind: string): Promise<Launcher> {
  const { launcher } = await BUILTIN_TASKS[kind]();
  return {
    ...launcher,
    checkGpu: (uuid, notify) => provideBuiltinPackages(notify).then(() => launcher.checkGpu?.(uuid, notify)),
    launch: (request, notify) => provideBuiltinPackages(notify).then(() => launcher.launch(request, notify)),
  };
}

export async function loadLauncher(kind: string): Promise<Launcher> {
  return USERS_LAUNCHERS.find((launcher) => launcher.kind === kind) ?? builtinLauncher(kind);
}

export function taskName({ kind, version }: { kind: string; version: number }): string {
  return `${kind}@${version}`;
}

/** What a worker of this package can run, as `KIND@VERSION`. */
export async function taskNames(allowCommands: boolean): Promise<string[]> {
  const builtin = Object.keys(BUILTIN_TASKS);
  const kinds = allowCommands ? [commandLauncher.kind, ...builtin, moduleLauncher.kind] : builtin;
  return (await Promise.all(kinds.map(loadLauncher))).map(taskName);
}
