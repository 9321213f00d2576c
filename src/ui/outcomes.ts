// What won in each experiment, and how sure that is.

import { caveatsOf, countRepeats, explainAbsence } from "../report/caveats.js";
import { count, formatSetting, scoreFormatter, settingFormatter } from "../report/wording.js";
import { winners } from "../scoring/best.js";
import { compare } from "../scoring/comparison.js";
import { crossValidated, ruleFor, testTwin } from "../scoring/folds.js";
import { parameterAt } from "../scoring/parameters.js";
import { type Choice, meanOf, nameInAll, type Selection, scoresOf, summaryOf } from "../scoring/selection.js";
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
    const format = scoreFormatter(
      rivals.flatMap((rival) => meanOf(rival, name) ?? []),
      sd ? [sd] : [],
    );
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

function leadNote({ ranking: [best, second] }: Selection, metric: string): string[] {
  if (!second) return [];
  if (second.trials.length < best.trials.length)
    return ["No other configuration has as many completed trials, so none was compared with it."];
  const [ours, theirs] = [best, second].map((choice) =>
    scoresOf(choice, metric).map(({ counts: _, ...score }) => score),
  );
  const { difference, p, noise } = compare(ours, theirs, [metric]);
  if (difference === 0) return ["It ties with the runner-up."];
  const lead = `It leads the runner-up by ${formatSetting(Number(Math.abs(difference).toPrecision(2)))}`;
  const unit = ours[0].fold === undefined ? "seeds" : "folds";
  if (p === undefined) return [noise === "unknown: one seed" ? `${lead}, on one seed, which may be luck.` : `${lead}.`];
  return [
    p < 0.05 ? `${lead}, which is more than the ${unit} vary.` : `${lead}, which is within the noise of the ${unit}.`,
  ];
}

function foldNote(selection: Selection, metric: string): string[] {
  const fair = crossValidated(selection, ruleFor(selection.experiment, [metric]));
  const summary = fair?.folds && selection.ranking.length > 1 && summaryOf(fair, metric);
  if (!summary) return [];
  const score = scoreFormatter([summary.mean])(summary.mean);
  return [`It was chosen on all folds. Choosing without the fold that is scored gives a fair ${metric} of ${score}.`];
}

function notesOf(selection: Selection, chosen: Choice[]): string[] {
  const { experiment, absence = "no configuration has every objective", candidates } = selection;
  if (chosen.length === 0) return [`Nothing is best yet: ${explainAbsence(selection) ?? absence}.`];
  const caveats = caveatsOf(selection).map((caveat) => `${caveat[0].toUpperCase()}${caveat.slice(1)}.`);
  if (experiment.objectives) {
    const shown =
      chosen.length > MOST_WINNERS ? ` The first ${MOST_WINNERS} are shown, and sweep best prints all.` : "";
    return [
      `The Pareto front has ${chosen.length} of ${count(candidates.length, "configuration")}.${shown}`,
      ...caveats,
    ];
  }
  const { lineage } = chosen[0].configuration;
  if (lineage) {
    const place = `This is member ${lineage.member} in generation ${lineage.generation}`;
    return [`${place}.`, ...caveats];
  }
  const metrics = headlineMetrics(experiment, chosen[0]);
  if (metrics.length === 0) return caveats;
  return [...leadNote(selection, metrics[0]), ...foldNote(selection, metrics[metrics.length - 1]), ...caveats];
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
