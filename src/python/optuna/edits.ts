// A trial reads the whole of its script, but runs it only up to `optimize`. So raising `n_trials`, or changing what
// follows, is an edit that is accepted unasked.
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { type Acceptance, acceptEdits } from "../../coordinator/versions.js";
import { withStore } from "../../store/store.js";
import type { TrialData } from "./channel.js";

/** `code` is what python/sweep_hook/adapters/optuna_digest.py makes of the script as it is now. */
export async function acceptHarmlessEdit(sweep: string, script: string, code: string, dir: string): Promise<void> {
  if (!(await withStore(dir, { readOnly: true }, (store) => store.sweeps.find(sweep)))) return;
  const confirm = ({ edits, trials }: Acceptance): Promise<boolean> =>
    withStore(dir, { readOnly: true }, (store) => {
      const project = resolve(realpathSync(dir), store.versions.groundOf(sweep).origin ?? "");
      const ran = trials.flatMap((trial) => (store.trials.choices.of(trial)?.data as TrialData | undefined) ?? []);
      const isScriptAlone = edits.every(({ file }) => resolve(project, file) === realpathSync(script));
      return isScriptAlone && ran.length > 0 && ran.every((data) => data.code === code);
    });
  await acceptEdits(sweep, { dir, confirm });
}

const TRIAL_COUNT = /^--?(?:(?:n|num|max)[-_]?)?trials(?:=(\d+))?$/;

/** The same holds for an argument such as `--n-trials 50`, if that is the number which `optimize` was given. */
export function withoutTrialCount(command: string[], trials: number | null): string[] {
  for (const [at, word] of command.entries()) {
    const match = TRIAL_COUNT.exec(word);
    if (match && (match[1] ?? command[at + 1]) === String(trials)) return command.toSpliced(at, match[1] ? 1 : 2);
  }
  return command;
}
