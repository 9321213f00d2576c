// A file that goes to a trial beside its inputs: a pickled function, or the state of a study.
import { statSync } from "node:fs";
import { sha256OfFile } from "../support/hash.js";
import { ATTACHMENT } from "../task/command/hook.js";
import type { InputFile, PreparedTrial } from "../task/task.js";

/** A pickle's bytes differ from session to session, so what identifies it must stand in the trial's command. */
export async function attachmentOf(path: string): Promise<InputFile> {
  return { name: ATTACHMENT, path, sha256: await sha256OfFile(path), bytes: statSync(path).size, derived: true };
}

export function withAttachment(prepared: PreparedTrial, attachment: InputFile): PreparedTrial {
  return { ...prepared, inputs: [...prepared.inputs, attachment] };
}
