// The coordinator's side of a user's own task (`task: ./my-task.js`). It adds the module's code to every trial's inputs,
// and turns whatever the module gets wrong into an error that names it.
import { posix, resolve } from "node:path";
import { z } from "zod";
import { InputError, type Location, messageOf } from "../../support/errors.js";
import { inputAt, inputsFor, listedFiles, scratchName, subfolderFor } from "../command/files.js";
import { dataSourceSchema, metricSchema } from "../schemas.js";
import {
  type InputFile,
  type Launcher,
  ParameterError,
  type Params,
  type PreparedTrial,
  type Task,
  type TaskContext,
} from "../task.js";
import { importModule, moduleCode } from "./files.js";
import { type ModulePayload, moduleLauncher } from "./launcher.js";

/** An input's hash and size are worked out for it. */
type UserInput = Pick<InputFile, "name" | "path"> & Partial<InputFile>;

/** A `Task` in which all that has an obvious default may be left out. */
export interface UserTask extends Partial<Omit<Task, "prepare">> {
  prepare(params: Params): UserTrial | Promise<UserTrial>;
}

/** By default, `payload` is `training` and `scoring` together. */
export type UserTrial = Pick<PreparedTrial, "training"> &
  Partial<Omit<PreparedTrial, "inputs">> & { inputs?: UserInput[] };

/** What the file that `task:` names must export. The built-in task exports the same. */
export interface TaskModule {
  createTask(context: TaskContext): UserTask | Promise<UserTask>;
  launcher: Pick<Launcher, "launch">;
}

const params = z.record(z.string(), z.json());
const trialSchema = z.object({
  training: params,
  scoring: params.default({}),
  payload: z.json().optional(),
  steps: z.int().positive().optional(),
  inputs: z.array(z.object({ name: z.string().min(1), path: z.string(), derived: z.boolean().optional() })).default([]),
  sources: z.array(dataSourceSchema).default([]),
});

export async function createModuleTask(
  spec: { path: string; inputs: string[] },
  locate: (key: string) => Location,
  context: TaskContext,
): Promise<Task> {
  const { directory } = context;
  const location = locate("task");

  function blame(error: unknown, method: string): Error {
    // The module may have its own copy of this package, and so of the class.
    const { key } = (error ?? {}) as { key?: unknown };
    if (typeof key === "string") return new ParameterError(key, messageOf(error));
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const reason = issue
      ? `gave a wrong ${issue.path.join(".") || "value"}. ${issue.message}`
      : `failed: ${messageOf(error)}`;
    return new InputError(`${method}() of ${spec.path} ${reason}`, location);
  }

  function calling<T>(method: string, work: () => T): T {
    try {
      const value = work();
      return value instanceof Promise ? (value.catch((error) => Promise.reject(blame(error, method))) as T) : value;
    } catch (error) {
      throw blame(error, method);
    }
  }

  const code = moduleCode(spec.path, directory, location);
  const files = [...code, ...spec.inputs.flatMap((entry) => listedFiles(entry, directory, locate("inputs")))];
  const subfolder = subfolderFor(files, directory);
  const shipped = await inputsFor(files, directory, subfolder);
  const origin = code[0].path;
  const { createTask, launcher } = (await importModule(origin, location)) as Partial<TaskModule>;
  if (typeof createTask !== "function" || typeof launcher?.launch !== "function") {
    throw new InputError(`${spec.path} must export "createTask" and "launcher". See docs/extending.md.`, location);
  }
  const task = await calling("createTask", async () => createTask(context));
  if (typeof task?.prepare !== "function") throw new InputError(`the task of ${spec.path} has no prepare()`, location);

  async function prepare(given: Params): Promise<PreparedTrial> {
    const trial = trialSchema.parse(await task.prepare(given));
    const inputs = new Map(shipped.map((input) => [input.name, input]));
    for (const { name, path, derived } of trial.inputs) {
      const input = await inputAt(resolve(directory, path), posix.join(subfolder, name));
      inputs.set(input.name, { ...input, derived });
    }
    const entry = scratchName(code[0], directory, subfolder);
    const own = trial.payload === undefined ? { ...trial.training, ...trial.scoring } : trial.payload;
    return {
      ...trial,
      training: { entry, kind: String(task.kind ?? ""), version: Number(task.version ?? 1), training: trial.training },
      inputs: trial.inputs.length > 0 ? [...inputs.values()] : shipped,
      payload: { entry, origin, subfolder, payload: own } satisfies ModulePayload,
    };
  }

  return {
    kind: moduleLauncher.kind,
    version: moduleLauncher.version,
    listParameters: task.listParameters ?? [],
    check: (given, metric) => calling("check", () => task.check?.(given, metric)),
    defaultMetric: (given) =>
      calling("defaultMetric", () => metricSchema.optional().parse(task.defaultMetric?.(given))),
    prepare: (given) => calling("prepare", () => prepare(given)),
  };
}
