// What won in each experiment, and how sure that is.

import { countRepeats, explainAbsence } from "../report/caveats.js";
import { verdictOf } from "../report/verdict.js";
import { count, formatSetting, scoreFormatter, settingFormatter } from "../report/wording.js";
import { winners } from "../scoring/best.js";
import { testTwin } from "../scoring/folds.js";
import { parameterAt } from "../scoring/parameters.js";
import { type Choice, meanOf, nameInAll, type Selection, summaryOf } from "../scoring/selection.js";
import type { ExperimentResults } from "../scoring/study.js";
import { distinct } from "../support/collections.js";
import type { Outcome, Winner } from "./api.js";
import { commandFor } from "./command.js";
import type { Request } from "./reading.js";

const MOST_WINNERS = 50;

/** The metrics that choose, and the first one's twin on the test split. */
function headlineMetrics({ metric, objectives }: ExperimentResults, choice: Choice): string[] {
  if (objectives) return objectives.map(({ name }) => name);
  const names = metric ? distinct([metric.name, nameInAll(choice.trials, testTwin(metric.name))]) : [];
  return names.filter((name) => meanOf(choice, name) !== undefined);
}

/** `rivals` are those that its numbers must be told apart from. */
function winnerOf(request: Request, experiment: ExperimentResults, choice: Choice, rivals: Choice[]): Winner {
  const { configuration, trials, variant } = choice;
  const scores = headlineMetrics(experiment, choice).map((name) => {
    const sd = summaryOf(choice, name)?.sd;
    const means = rivals.flatMap((rival) => meanOf(rival, name) ?? []);
    const format = [...means, sd ?? 0].every(Number.isSafeInteger) ? String : scoreFormatter(means, sd ? [sd] : []);
    return { name, mean: format(meanOf(choice, name) as number), sd: sd === undefined ? undefined : format(sd) };
  });
  const settings = experiment.searched.flatMap((name): [string, string][] => {
    const value = parameterAt(configuration.params, name);
    const format = settingFormatter(rivals.map((rival) => parameterAt(rival.configuration.params, name)));
    return value === undefined ? [] : [[name, format(value)]];
  });
  return {
    configuration: request.reading.ids.get(configuration) as string,
    scores,
    repeats: countRepeats(trials),
    settings: variant === undefined ? settings : [...settings, [`${experiment.variant}`, formatSetting(variant)]],
    trials: trials.map(({ id }) => id),
    command: commandFor(request, { experiment, configuration }),
  };
}

function notesOf(selection: Selection, chosen: Choice[]): string[] {
  const { experiment, absence = "no configuration has every objective", candidates } = selection;
  if (chosen.length === 0) return [`Nothing is best yet: ${explainAbsence(selection) ?? absence}.`];
  const { lineage } = chosen[0].configuration;
  const notes = [
    experiment.objectives && `The Pareto front has ${chosen.length} of ${count(candidates.length, "configuration")}.`,
    chosen.length > MOST_WINNERS && `The first ${MOST_WINNERS} are shown, and sweep best prints all.`,
    lineage && `This is member ${lineage.member} in generation ${lineage.generation}.`,
  ];
  return [...notes.filter((note) => typeof note === "string"), ...verdictOf(selection)];
}

export function outcomesOf(request: Request): Outcome[] {
  const { context } = request.reading;
  const run = [...context.study.values()].filter(({ configurations }) => configurations.length > 0);
  return run.map((experiment) => {
    const selection = context.select(experiment.name);
    const chosen = winners(experiment, selection.ranking);
    const shown = chosen.slice(0, MOST_WINNERS);
    const rivals = experiment.objectives ? shown : selection.ranking.slice(0, 2);
    return {
      experiment: experiment.name,
      winners: shown.map((choice) => winnerOf(request, experiment, choice, rivals)),
      notes: notesOf(selection, chosen),
    };
  });
}
