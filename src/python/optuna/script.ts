// `sweep run script.py`: runs an Optuna script, and each of its studies as an experiment of one sweep.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import type { RunOptions } from "../../coordinator/options.js";
import { type RunSummary, runSweep } from "../../coordinator/run.js";
import { MAX_TRIALS } from "../../search/space.js";
import { loadSpec } from "../../spec/load.js";
import type { SweepSource } from "../../spec/spec.js";
import { DEFAULT_DIR } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { findProgram } from "../../support/machine/programs.js";
import { literal } from "../words.js";
import { type Message, type Optimization, ScriptChannel } from "./channel.js";
import { acceptHarmlessEdit } from "./edits.js";
import { StudySearch } from "./search.js";
import { objectivesOf } from "./study.js";

/** What `--set` may change. The script decides the rest. */
const SETTINGS = [
  ...["seeds", "confirm", "run_cap", "sampler_seed", "name", "budget", "retries", "timeout"],
  ...["resources", "slurm", "env", "inputs", "shared"],
];

export interface Script {
  file: string;
  args: string[];
  /** Default: that of `${interpreter}`. */
  python?: string;
}

export interface ScriptSummary extends RunSummary {
  /** The script's exit status. */
  status: number;
}

function refuseUnfit({ detach, only, set = [] }: RunOptions): void {
  const flag = (detach && "--detach") || (only && "--only");
  if (flag) throw new InputError("an Optuna script decides what runs, and waits for the results.", { file: flag });
  const stray = set.find((text) => !SETTINGS.includes(text.split(/[.=]/)[0].trim()));
  if (stray === undefined) return;
  throw new InputError(`the script decides that. --set takes ${SETTINGS.join(", ")}.`, { file: `--set ${stray}` });
}

function sourceOf({ file, args, python }: Script, experiments: Record<string, object>): SweepSource {
  const program = [python ?? "${interpreter}", "-m", "sweep_hook.adapters.fork", "optuna_trial"];
  const keys = {
    name: parse(file).name,
    command: [...program, ...[file, ...args].map(literal)],
    // The script's `catch` says which failures end it.
    budget: { failures: MAX_TRIALS },
    experiments,
  };
  const rest = python ? ["--", python, file, ...args] : [file, ...(args.length > 0 ? ["--", ...args] : [])];
  return {
    keys: Object.fromEntries(Object.entries(keys).map(([key, value]) => [key, JSON.stringify(value)])),
    command: (flags) => ["sweep", "run", ...flags, ...rest],
  };
}

/** A study that the script has named keeps that name. */
function experimentName({ name }: Optimization, taken: string[]): string {
  const wanted = name.startsWith("no-name-") ? (taken.length === 0 ? "default" : "study") : name;
  return taken.includes(wanted) || wanted === "study" ? `${wanted}-${taken.length + 1}` : wanted;
}

/** The script is waiting in `opening`. Gives the last summary, with the counts of all. */
async function runStudies(
  script: Script,
  options: RunOptions,
  channel: ScriptChannel,
  first: Message,
  onResume: () => void,
): Promise<RunSummary> {
  const experiments: Record<string, object> = {};
  const summaries: RunSummary[] = [];
  const folder = mkdtempSync(join(tmpdir(), "sweep-optuna-"));
  const context = { channel, folder, retryFailed: options.retryFailed ?? false, onResume };
  try {
    for (let opening: Message | undefined = first; opening?.optimize; ) {
      const message: Message = opening;
      const name = experimentName(opening.optimize, Object.keys(experiments));
      const objectives = objectivesOf(opening.optimize.goals, opening.optimize.metricNames);
      experiments[name] = objectives.length > 1 ? { objectives } : { metric: objectives[0] };
      if (opening.optimize.whySerial)
        options.notify?.(`The trials run one at a time, since ${opening.optimize.whySerial}.`);
      let search: StudySearch | undefined;
      const summary = await runSweep(script.file, {
        ...options,
        source: sourceOf(script, experiments),
        only: [name],
        retryFailed: false,
        search(plan, experiment) {
          search = new StudySearch(context, message, plan, experiment);
          return search;
        },
        prepare: (params, task) => search?.prepare(params, task) ?? task.prepare(params),
      });
      summaries.push(summary);
      if (summary.ending !== "finished") break;
      opening = search?.next;
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
  return summaries.reduce((sum, next) => ({
    ...next,
    trials: added(sum.trials, next.trials),
    planned: sum.planned && next.planned && added(sum.planned, next.planned),
    failed: [...sum.failed, ...next.failed],
    errors: [...sum.errors, ...next.errors],
  }));
}

function added<Counts extends object>(a: Counts, b: Counts): Counts {
  return Object.fromEntries(Object.entries(a).map(([key, count]) => [key, count + b[key as keyof Counts]])) as Counts;
}

/** `onResume` is called whenever the script is about to print again. */
export async function runScript(script: Script, options: RunOptions, onResume: () => void): Promise<ScriptSummary> {
  refuseUnfit(options);
  if (!existsSync(script.file)) throw new InputError("there is no such file.", { file: script.file });
  const { name } = loadSpec(script.file, { ...options, source: sourceOf(script, {}) });
  const python = findProgram(...(script.python ? [script.python] : ["python", "python3"]));
  if (!python) throw new InputError(`there is no ${script.python ?? "python"} on the PATH to run ${script.file}.`);
  const channel = new ScriptChannel(python, name, [script.file, ...script.args]);
  const forward = (): void => channel.interrupt(options.signal?.reason === "SIGINT" ? "SIGINT" : "SIGTERM");
  options.signal?.addEventListener("abort", forward);
  try {
    const opening = await channel.receive();
    if (!opening) {
      const status = await channel.ended;
      const mend = "For a script that does not use Optuna, write a sweep file: `sweep init` makes one.";
      const reason = status === 0 ? `it never called study.optimize(). ${mend}` : `it ended with status ${status}.`;
      throw new InputError(reason, { file: script.file });
    }
    const code = opening.optimize?.code;
    if (code) await acceptHarmlessEdit(name, script.file, code, options.dir ?? DEFAULT_DIR);
    const summary = await runStudies(script, options, channel, opening, onResume);
    onResume();
    channel.resume(summary.ending);
    channel.close();
    return { ...summary, status: await channel.ended };
  } finally {
    options.signal?.removeEventListener("abort", forward);
    channel.kill();
  }
}
