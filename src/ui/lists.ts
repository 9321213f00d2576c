// A sweep's trials and configurations, as their routes list them.
import { countRepeats } from "../report/caveats.js";
import type { ReportContext } from "../report/context.js";
import {
  type Choice,
  choiceOf,
  entryOf,
  nameInAll,
  summaryOf,
  variantSetting,
  wasStopped,
} from "../scoring/selection.js";
import { type Configuration, experimentOf } from "../scoring/study.js";
import { isUnfinished, type TrialRecord, type TrialState } from "../store/records.js";
import { distinct, groupBy } from "../support/collections.js";
import { ownVariant } from "../task/variants.js";
import type { ListedConfiguration, ListedTrial } from "./api.js";

type Ids = Map<Configuration, string>;

/** A configuration is in the first of these states that any of its trials is in. */
const STATES: TrialState[] = ["running", "queued", "completed", "failed"];

/** In the order that they were planned. */
export function listTrials({ results, study }: ReportContext, ids: Ids): ListedTrial[] {
  const holders = new Map<TrialRecord, string>();
  for (const [{ trials }, id] of ids) for (const trial of trials) holders.set(trial, id);
  return results.trials.map((trial) => {
    const { id, experiment, params, seed, fold, lineage, state, attempts, metrics, worker, seconds, error } = trial;
    const [configuration, device] = [holders.get(trial) as string, trial.runtime?.device];
    const variant = ownVariant(trial);
    return {
      id,
      configuration,
      experiment,
      params,
      seed,
      fold,
      lineage,
      state,
      attempts,
      metrics,
      worker,
      seconds,
      error,
      device,
      variant: variant === undefined ? undefined : variantSetting(experimentOf(study, experiment), { variant }),
    };
  });
}

function scoresOf(choice: Choice | undefined): Pick<ListedConfiguration, "metrics" | "spreads" | "ranges"> {
  const names = distinct(choice?.trials.flatMap(({ metrics }) => Object.keys(metrics)) ?? []);
  const whole = names.filter((name) => nameInAll(choice?.trials ?? [], name) === name);
  const summaries = whole.map((name) => [name, summaryOf(choice as Choice, name)] as const);
  return {
    metrics: Object.fromEntries(summaries.map(([name, summary]) => [name, summary?.mean ?? null])),
    spreads: Object.fromEntries(summaries.map(([name, summary]) => [name, summary?.sd])),
    ranges: Object.fromEntries(summaries.map(([name, summary]) => [name, summary?.range])),
  };
}

/** What is still to run is not lost. */
function lossesOf({ trials }: Configuration, counted: TrialRecord[]): Pick<ListedConfiguration, "lost" | "lostTrials"> {
  const lost = trials.filter((trial) => !counted.includes(trial) && !isUnfinished(trial));
  // A configuration that was stopped as a whole says so in its state.
  if (lost.length === 0 || trials.every(wasStopped)) return {};
  const causes = groupBy(lost, ({ state }) => (state === "completed" ? "with no score" : state));
  return { lost: [...causes].map(([cause, { length }]) => `${length} ${cause}`).join(", "), lostTrials: lost.length };
}

/** Each experiment's in the order of its ranking, so that a tie stays as `sweep best` breaks it. */
export function listConfigurations({ study, select }: ReportContext, ids: Ids): ListedConfiguration[] {
  return [...study.values()].flatMap((experiment) => {
    const { ranking } = select(experiment.name);
    const ranked = new Map(ranking.map((choice) => [choice.configuration, choice]));
    const doubtOf = (choice: Choice | undefined): string | undefined => {
      if (!choice) return "no trial has a score";
      if (ranking.length === 0 || choice === ranking[0]) return undefined;
      if (choice.trials.length < ranking[0].trials.length) return "it has fewer completed trials than the best";
      if (experiment.metric && entryOf(choice, experiment.metric.name).unfit)
        return "it diverged, was stopped or mostly failed";
      return ranked.has(choice.configuration) ? undefined : "another generation of that line of descent did better";
    };
    return distinct([...ranked.keys(), ...experiment.configurations]).map((configuration) => {
      const { trials, params, lineage } = configuration;
      const choice = ranked.get(configuration) ?? choiceOf(experiment, configuration);
      const counted = choice?.trials ?? [];
      return {
        id: ids.get(configuration) as string,
        experiment: experiment.name,
        state: STATES.find((state) => trials.some((trial) => trial.state === state)) ?? trials[0].state,
        params: { ...params, ...(choice && variantSetting(experiment, choice)) },
        member: lineage?.member,
        generation: lineage?.generation,
        ...scoresOf(choice),
        repeats: `${counted.length < trials.length ? `${counted.length} of ` : ""}${countRepeats(trials)}`,
        ...lossesOf(configuration, counted),
        error: trials.find(({ state }) => state === "failed")?.error,
        seconds: trials.reduce((sum, { seconds = 0 }) => sum + seconds, 0),
        doubt: doubtOf(choice),
      };
    });
  });
}
