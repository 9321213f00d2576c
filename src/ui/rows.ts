// The rows of the dashboard's table: one for each trial, or one for each configuration.
import { countRepeats } from "../report/caveats.js";
import type { ReportContext } from "../report/context.js";
import { flatten } from "../scoring/parameters.js";
import { type Choice, choiceOf, summaryOf, variantSetting } from "../scoring/selection.js";
import type { TrialRecord, TrialState } from "../store/records.js";
import { distinct } from "../support/collections.js";
import type { Row } from "./api.js";

/** A configuration is in the first of these states that any of its trials is in. */
const STATES: TrialState[] = ["running", "queued", "completed", "failed", "pruned", "cancelled"];

/** In the order that they were planned. */
export function trialRows({ study, results }: ReportContext): Row[] {
  const rows = new Map<TrialRecord, Row>();
  for (const configuration of [...study.values()].flatMap(({ configurations }) => configurations)) {
    const params = Object.fromEntries(flatten(configuration.params));
    for (const trial of configuration.trials) {
      rows.set(trial, {
        id: trial.id,
        experiment: trial.experiment,
        state: trial.state,
        params,
        metrics: trial.metrics,
        doubt: trial.state === "completed" ? undefined : "the trial did not complete",
        seconds: trial.seconds,
        member: trial.lineage?.member,
        generation: trial.lineage?.generation,
        configuration: configuration.trials[0].id,
        seed: trial.seed,
        fold: trial.fold,
        parent: trial.lineage?.parent,
        attempts: trial.attempts,
        worker: trial.worker,
        device: trial.runtime?.device,
        error: trial.error,
      });
    }
  }
  return results.trials.map((trial) => rows.get(trial) as Row);
}

function scoresOf(choice: Choice): Pick<Row, "metrics" | "spreads" | "ranges"> {
  const names = distinct(choice.trials.flatMap(({ metrics }) => Object.keys(metrics)));
  const summaries = names.map((name) => [name, summaryOf(choice, name)] as const);
  return {
    metrics: Object.fromEntries(summaries.map(([name, summary]) => [name, summary?.mean ?? null])),
    spreads: Object.fromEntries(summaries.map(([name, summary]) => [name, summary?.sd])),
    ranges: Object.fromEntries(summaries.map(([name, summary]) => [name, summary?.range])),
  };
}

/** Each experiment's in the order of its ranking, so that a tie stays as `sweep best` breaks it. */
export function configurationRows({ study, select }: ReportContext): Row[] {
  return [...study.values()].flatMap((experiment) => {
    const { ranking } = select(experiment.name);
    const ranked = new Map(ranking.map((choice) => [choice.configuration, choice]));
    const doubtOf = (choice: Choice | undefined): string | undefined => {
      if (!choice) return "no trial has a score";
      if (ranking.length === 0) return undefined;
      if (choice.trials.length < ranking[0].trials.length) return "other configurations have more completed trials";
      return ranked.has(choice.configuration) ? undefined : "another generation of that line of descent did better";
    };
    return distinct([...ranked.keys(), ...experiment.configurations]).map((configuration): Row => {
      const { trials } = configuration;
      const choice = ranked.get(configuration) ?? choiceOf(experiment, configuration);
      const used = choice?.trials.length ?? 0;
      const params = { ...configuration.params, ...(choice && variantSetting(experiment, choice)) };
      return {
        id: trials[0].id,
        experiment: experiment.name,
        state: STATES.find((state) => trials.some((trial) => trial.state === state)) as TrialState,
        params: Object.fromEntries(flatten(params)),
        ...(choice ? scoresOf(choice) : { metrics: {} }),
        member: configuration.lineage?.member,
        generation: configuration.lineage?.generation,
        repeats: `${used < trials.length ? `${used} of ` : ""}${countRepeats(trials)}`,
        seconds: trials.reduce((sum, { seconds = 0 }) => sum + seconds, 0),
        doubt: doubtOf(choice),
      };
    });
  });
}
