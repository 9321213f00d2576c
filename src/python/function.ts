// A Python function as a sweep. python/sweeprun/ has pickled it, and sweep_hook/adapters/function.py runs it.
import type { RunOptions } from "../coordinator/options.js";
import { InputError } from "../support/errors.js";
import { attachmentOf, withAttachment } from "./attachment.js";

export interface PackedFunction {
  name: string;
  path: string;
  /** Of its code and all that it closes over. */
  fingerprint: string;
  python: string;
}

/** `keys` are those of a sweep file, each with its value as YAML. */
export async function functionSweep(
  { name, path, fingerprint, python }: PackedFunction,
  keys: Record<string, string>,
): Promise<Pick<RunOptions, "source" | "prepare">> {
  const rival = ["program", "command", "task"].find((key) => Object.hasOwn(keys, key));
  if (rival) throw new InputError("the function is what runs, so leave this out.", { file: rival });
  const command = [python, "-m", "sweep_hook.adapters.fork", "function", "${args_json_file}", fingerprint];
  const attachment = await attachmentOf(path);
  return {
    source: {
      keys: { name: JSON.stringify(name), command: JSON.stringify(command), ...keys },
      command: () => [`sweeprun.run(${name})`],
    },
    prepare: async (params, task) => withAttachment(await task.prepare(params), attachment),
  };
}
