// Gives up an experiment whose trials only fail. Failures come fast and successes slowly, so the trials that are running
// when the limit is reached have their say first. A program that does not fit its sweep file stops at once.

import type { Verdict } from "../../search/search.js";
import { stopsExperiment } from "../../task/misfit.js";
import { plural } from "../format.js";
import type { Plan } from "../planning/plan.js";
import type { Entry, Study } from "../planning/study.js";

/** For each configuration's worth of trials. */
const DEFAULT_FAILURES = 5;
/** Once something has worked, a run of failures is more likely a bad region of the space than a broken program. */
const PATIENCE_AFTER_SUCCESS = 10;

/** A trial that lacks one of the objectives is of no more use to the search than one that crashed. */
function isFailure({ state, values }: Verdict): boolean {
  return state === "failed" || values?.includes(null) === true;
}

interface Streak {
  failures: number;
  hasSucceeded: boolean;
  /** Set at the limit: the trials that were running then. */
  hopes?: Entry[];
}

export class FailureWatch {
  private readonly streaks = new Map<Study, Streak>();
  /** The error that any other trial of the study would end with. */
  private readonly misfits = new Map<Study, string>();

  constructor(private readonly plan: Plan) {
    for (const study of plan.studies) {
      const hasSucceeded = study.entries.some(({ verdict }) => verdict && !isFailure(verdict));
      this.streaks.set(study, { failures: 0, hasSucceeded });
      for (const entry of study.entries) this.noteMisfit(entry);
    }
  }

  /** Failures of earlier runs do not count, so the same command tries again after a fix to the machine. */
  count(entry: Entry): void {
    const { study, verdict } = entry;
    this.noteMisfit(entry);
    const streak = this.streaks.get(study) as Streak;
    if (verdict && isFailure(verdict)) streak.failures++;
    else {
      this.streaks.set(study, { failures: 0, hasSucceeded: true });
      if (study.stage === "paused") study.stage = "searching";
    }
  }

  /** Halts the experiments that have no hope left. */
  judge(): void {
    const { store } = this.plan.context;
    for (const [study, error] of this.misfits) {
      if (study.stage !== "halted") this.halt(study, (name) => `error: ${name} was stopped, because ${error}`);
    }
    for (const [study, streak] of this.streaks) {
      if (streak.failures < this.limitOf(study, streak) || study.stage === "halted" || study.stage === "over") continue;
      const isRunning = ({ trial, verdict }: Entry): boolean =>
        !verdict && store.trials.find(trial)?.state === "running";
      streak.hopes = (streak.hopes ?? study.entries).filter(isRunning);
      study.stage = "paused";
      if (streak.hopes.length > 0) continue;
      const failures = `${plural(streak.failures, "failure")} ${streak.hasSucceeded ? "in a row" : "and no success"}`;
      this.halt(study, (name) => `${name} was stopped after ${failures}. budget.failures sets the number.`);
    }
  }

  private noteMisfit({ study, trial, verdict }: Entry): void {
    const error = verdict?.state === "failed" ? this.plan.context.store.trials.find(trial)?.error : undefined;
    if (error && stopsExperiment(error)) this.misfits.set(study, error);
  }

  private halt(study: Study, reason: (name: string) => string): void {
    const { store, spec } = this.plan.context;
    const { name } = study.experiment;
    this.plan.halt(study, reason(name === "default" ? spec.name : name));
    store.database.write(() => store.sweeps.cancel(spec.name, name));
  }

  /** A grid ends by itself, and its failures may all lie at its start, so it has a limit only if the file sets one. */
  private limitOf({ experiment: { seeds, folds = 1 } }: Study, { hasSucceeded }: Streak): number {
    const { budget, method } = this.plan.context.spec;
    const usual = method === "grid" ? Number.POSITIVE_INFINITY : DEFAULT_FAILURES * seeds.length * folds;
    return (budget?.failures ?? usual) * (hasSucceeded ? PATIENCE_AFTER_SUCCESS : 1);
  }
}
