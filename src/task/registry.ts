// The tasks that this package can run. A built-in one is loaded only when it is asked for.
import type { SweepSpec } from "../spec/spec.js";
import { InputError, suggestion } from "../support/errors.js";
import { commandLauncher } from "./command/launcher.js";
import type { Launcher, Task, TaskContext } from "./task.js";

interface BuiltinTask {
  createTask(context: TaskContext): Task;
  launcher: Launcher;
}

const BUILTIN_TASKS: Record<string, () => Promise<BuiltinTask>> = {
  mentions: () => import("../coreference/task.js"),
};

export async function openTask(spec: SweepSpec, context: TaskContext): Promise<Task> {
  if (spec.task.kind === "command") {
    const { createCommandTask } = await import("./command/task.js");
    return createCommandTask(spec.task, spec.locate, context);
  }
  if (spec.task.kind === "module") throw new InputError("a task of your own cannot be loaded.", spec.locate("task"));
  const { name } = spec.task;
  if (!Object.hasOwn(BUILTIN_TASKS, name)) {
    const mend = `${suggestion(name, Object.keys(BUILTIN_TASKS))} For a program of your own, use "command".`;
    throw new InputError(`there is no built-in task "${name}". ${mend.trim()}`, spec.locate("task"));
  }
  return (await BUILTIN_TASKS[name]()).createTask(context);
}

export async function loadLauncher(kind: string): Promise<Launcher> {
  return kind === commandLauncher.kind ? commandLauncher : (await BUILTIN_TASKS[kind]()).launcher;
}

export function taskName({ kind, version }: { kind: string; version: number }): string {
  return `${kind}@${version}`;
}

/** What a worker of this package can run, as `KIND@VERSION`. */
export async function taskNames(allowCommands: boolean): Promise<string[]> {
  const kinds = [...(allowCommands ? [commandLauncher.kind] : []), ...Object.keys(BUILTIN_TASKS)];
  return (await Promise.all(kinds.map(loadLauncher))).map(taskName);
}
