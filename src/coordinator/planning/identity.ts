// The hash of all that a trial is asked with. Stored results are found by it, so the recipe never changes. It is the id
// of a trial whose inputs are all known beforehand, and for one in a project, reuse.ts makes the id from it.
import { hash } from "node:crypto";
import { sha256 } from "../../support/hash.js";
import { canonicalJson } from "../../support/json.js";
import type { Fold, InputFile, Metric, PreparedTrial, Segment, Task } from "../../task/task.js";

export interface Identity {
  id: string;
  /** Leaves out the settings that only score the trained model. */
  trainingId: string;
}

/** 64 bits: among a million trials, the odds that any two collide are 1 in 37 million. */
export function shortHash(text: string): string {
  return hash("sha256", text).slice(0, 16);
}

const inputHashes = new WeakMap<InputFile[], string>();

function hashOfInputs(inputs: InputFile[]): string {
  let digest = inputHashes.get(inputs);
  if (digest === undefined) {
    digest = sha256(
      JSON.stringify(
        inputs
          .filter(({ derived }) => !derived)
          .map((input) => `${input.sha256} ${input.name}`)
          .sort(),
      ),
    );
    inputHashes.set(inputs, digest);
  }
  return digest;
}

/** What else decides a trial's numbers. One that has none of these keeps the id that it had without them. */
export interface Circumstances {
  fold?: Fold;
  segment?: Segment;
  /** The trial whose checkpoint it starts from. */
  parent?: string;
  /** The digest of the user's own sampler, in the ids of an earlier release alone. */
  sampler?: string;
}

export function identify(
  task: Pick<Task, "kind" | "version">,
  { training, scoring, inputs, deal }: PreparedTrial,
  seed: number,
  metric: Metric | undefined,
  circumstances: Circumstances = {},
): Identity {
  const setting = JSON.stringify([task.kind, task.version, seed, metric?.name, metric?.goal, hashOfInputs(inputs)]);
  const further = canonicalJson({ ...circumstances, summary: metric?.summary, deal: circumstances.fold && deal });
  const trained = setting + canonicalJson(training) + (further === "{}" ? "" : further);
  return { id: shortHash(trained + canonicalJson(scoring)), trainingId: shortHash(trained) };
}
