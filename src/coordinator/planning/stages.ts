// Experiments that come after others, and the output and values of an earlier one's winner that `${best:…}` hands them.

import { outputAsInputs } from "../../artifacts/outputs.js";
import { bestOf, bestTrial } from "../../scoring/best.js";
import { withWinners } from "../../spec/carried.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import { isUnfinished, type SweepResults } from "../../store/records.js";
import { InputError } from "../../support/errors.js";
import type { Json } from "../../support/json.js";
import { stagesNamed } from "../../task/command/macros.js";
import { STAGES_FOLDER } from "../../task/protocol.js";
import type { InputFile, Params, PreparedTrial } from "../../task/task.js";
import { fitToTask } from "./experiments.js";
import { type PlanContext, resumeSearch } from "./resume.js";
import { resultsOf, type Study } from "./study.js";

/** The experiments that it names with `${best:NAME}`, in its command or among its parameters' values. */
function stagesUsed(spec: SweepSpec, { task = spec.task, space }: Experiment): string[] {
  return stagesNamed(task, space as Json);
}

function whyUnusable(spec: SweepSpec, experiment: Experiment, name: string): string | undefined {
  const earlier = spec.allExperiments.find((other) => other.name === name);
  if ((experiment.task ?? spec.task).kind === "builtin") return "the built-in task cannot use it.";
  if (!earlier || !experiment.after?.includes(name)) return `it needs after: ${name}, and an experiment of that name.`;
  if (earlier.folds) return `${name} has folds, so its best trial has seen the data that other folds are scored on.`;
  if (earlier.objectives) return `${name} has several objectives, so no one trial is its best. Give it one metric.`;
  return undefined;
}

export function checkStages(spec: SweepSpec): void {
  for (const experiment of spec.experiments) {
    for (const name of stagesUsed(spec, experiment)) {
      const reason = whyUnusable(spec, experiment, name);
      if (reason)
        throw new InputError(`${experiment.name} uses \${best:${name}}, but ${reason}`, experiment.locate("after"));
    }
  }
}

export class Stages {
  private readonly inputs = new Map<Study, InputFile[]>();
  /** Trials that share a list of inputs share its hash too. */
  private readonly joined = new Map<Study, WeakMap<InputFile[], InputFile[]>>();

  constructor(
    private readonly context: PlanContext,
    private readonly studies: Study[],
  ) {}

  isAwaited({ experiment }: Study): boolean {
    return this.studies.some((study) => study.stage === "waiting" && study.experiment.after?.includes(experiment.name));
  }

  /** Whether the experiments that it comes after have ended, one way or another. */
  isDue({ experiment }: Study): boolean {
    const earlier = (experiment.after ?? []).flatMap((name) => this.studyNamed(name) ?? []);
    return earlier.every(({ stage }) => stage === "over" || stage === "halted");
  }

  /** Finds what a study that is due needs of the earlier ones. Gives the reason if it cannot start. */
  async open(study: Study): Promise<string | undefined> {
    const { spec, store } = this.context;
    const { experiment } = study;
    const used = stagesUsed(spec, experiment);
    const inputs: InputFile[] = [];
    const winners = new Map<string, Params>();
    for (const name of experiment.after ?? []) {
      const results = this.resultsOf(name, experiment);
      const hasResult = results.trials.some(({ state }) => state === "completed");
      if (this.studyNamed(name)?.stage === "halted" || !hasResult) return `${name} has not completed`;
      if (experiment.carries?.from.includes(name)) {
        const winner = this.winnerOf(results, name);
        if (!winner) return `${name} has no winner. Give it a metric`;
        winners.set(name, winner);
      }
      if (!used.includes(name)) continue;
      const best = bestTrial(results);
      if (!best) return `${name} has no best trial. Give it a metric`;
      const files = await outputAsInputs(store.modelFolder(best.id), `${STAGES_FOLDER}/${name}`);
      if (files.length === 0) {
        return (
          `trial ${best.id}, the best of ${name}, has no output here. Its program must write to \${output_dir}; ` +
          `if the output was removed, \`sweep run --rerun ${best.id}\` makes it again`
        );
      }
      for (const file of files) inputs.push(file);
    }
    if (inputs.length > 0) this.inputs.set(study, inputs);
    if (!experiment.carries) return undefined;
    const filled = withWinners(experiment, spec.allExperiments, (name) => winners.get(name) as Params);
    Object.assign(study, await resumeSearch(this.context, experiment, fitToTask(filled, study.task)));
    return undefined;
  }

  withInputs(study: Study, prepared: PreparedTrial): PreparedTrial {
    const earlier = this.inputs.get(study);
    if (!earlier) return prepared;
    const joined = this.joined.get(study) ?? new WeakMap<InputFile[], InputFile[]>();
    const inputs = joined.get(prepared.inputs) ?? [...prepared.inputs, ...earlier];
    this.joined.set(study, joined.set(prepared.inputs, inputs));
    return { ...prepared, inputs };
  }

  /** Its values as its own trials got them. */
  private winnerOf(results: SweepResults, name: string): Params | undefined {
    const { spec, paths } = this.context;
    const [best] = bestOf(results);
    const typed = spec.allExperiments.find((experiment) => experiment.name === name)?.typed;
    const params = best && paths.restore(best.params);
    return params && (typed?.(params) ?? params);
  }

  private studyNamed(name: string): Study | undefined {
    return this.studies.find(({ experiment }) => experiment.name === name);
  }

  /** An experiment that `--only` leaves out is taken as an earlier run left it. */
  private resultsOf(name: string, waiting: Experiment): SweepResults {
    const { spec, store } = this.context;
    const study = this.studyNamed(name);
    if (study) return resultsOf(this.context, study);
    const stored = store.sweeps.find(spec.name) && store.results(spec.name, { curves: false });
    const trials = stored?.trials.filter(({ experiment }) => experiment === name) ?? [];
    if (trials.some(({ id }) => this.context.reuse.stale.has(id))) {
      throw new InputError(
        `${waiting.name} comes after ${name}, whose files have changed. Add --only ${name}.`,
        waiting.locate("after"),
      );
    }
    if (!stored || trials.length === 0 || trials.some((trial) => isUnfinished(trial) || trial.state === "cancelled")) {
      throw new InputError(
        `${waiting.name} comes after ${name}, which has not finished. Add --only ${name}.`,
        waiting.locate("after"),
      );
    }
    return { sweep: stored.sweep, trials };
  }
}
