// How far an experiment's winner can be trusted, in the words that `sweep best`, the report and the dashboard share.

import { compare, differenceOf } from "../scoring/comparison.js";
import { idleParameters } from "../scoring/effects.js";
import { crossValidated, ruleFor, testTwin } from "../scoring/folds.js";
import { isPopulation } from "../scoring/lineage.js";
import { parameterAt } from "../scoring/parameters.js";
import {
  type Choice,
  entryOf,
  hasFolds,
  lostTrials,
  meanOf,
  nameInAll,
  type Selection,
  scoresOf,
  summaryOf,
} from "../scoring/selection.js";
import { assessWinner } from "../scoring/winner.js";
import type { Metric } from "../task/task.js";
import { caveatsOf, countRepeats } from "./caveats.js";
import { formatSetting, scoreFormatter } from "./wording.js";

const MOST_SETTINGS_NAMED = 4;

function settingsOf({ experiment: { searched } }: Selection, { configuration: { params } }: Choice): string {
  const settings = searched.flatMap((name) => {
    const value = parameterAt(params, name);
    return value === undefined ? [] : `${name}=${formatSetting(value)}`;
  });
  return [...settings.slice(0, MOST_SETTINGS_NAMED), ...(settings.length > MOST_SETTINGS_NAMED ? ["…"] : [])].join(" ");
}

/** Names a rival that would have won on the trials that it completed. */
function passedOverIn(selection: Selection, { name, goal }: Metric): string | undefined {
  const [best, ...others] = selection.ranking;
  const ours = scoresOf(best, name);
  const rival = others.find(
    (each) =>
      lostTrials(each).length > 0 && (goal === "minimize" ? 1 : -1) * differenceOf(scoresOf(each, name), ours) < 0,
  );
  const share =
    rival && `the ${rival.trials.length} of its ${rival.configuration.trials.length} trials that have a score`;
  return rival && `${settingsOf(selection, rival)} did better on ${share}, which is too little to choose it by.`;
}

function lead({ ranking: [best, second] }: Selection, { name, goal }: Metric, winner: string): string {
  const { difference, p, noise } = compare(scoresOf(best, name), scoresOf(second, name));
  if (difference === 0) return `${winner} ties with the runner-up.`;
  if (difference > 0 === (goal === "minimize"))
    return `${winner} has more trials than the runner-up, which did better on those that both have.`;
  const words = `${winner} leads the runner-up by ${formatSetting(Number(Math.abs(difference).toPrecision(2)))}`;
  const unit = hasFolds(best) ? "folds" : "seeds";
  if (p === undefined) return noise === "unknown: one seed" ? `${words}, on one seed, which may be luck.` : `${words}.`;
  return `${words}, which is ${p < 0.05 ? `more than the ${unit} vary` : `within the noise of the ${unit}`}.`;
}

/** From the noise of seeds. A mean that lacks trials may be flattered, so it has no say. */
function chance({ ranking }: Selection, { name, goal }: Metric): string[] {
  const [best] = ranking;
  if (hasFolds(best) || lostTrials(best).length > 0) return [];
  const whole = ranking.filter((choice) => lostTrials(choice).length === 0);
  const bySeed = whole.map(
    (choice) => new Map(entryOf(choice, name).scores.map(({ seed = 0, value }) => [seed, value])),
  );
  const assessed = assessWinner(bySeed, goal);
  if (assessed?.winner !== 0) return [];
  // This chance takes the noise as known, which a few seeds do not bear out where their own test finds no lead.
  const { p = 0 } = compare(scoresOf(best, name), scoresOf(ranking[1], name));
  if (p >= 0.05 && assessed.chance > 0.975) return [];
  const percent = assessed.chance > 0.99 ? "over 99" : `about ${Math.round(100 * assessed.chance)}`;
  const fair = scoreFormatter([assessed.fairScore], [summaryOf(best, name)?.sd ?? 0])(assessed.fairScore);
  return [
    `By the noise of all close configurations, the chance that it is truly the best is ${percent}%, and without the luck of selection its ${name} is about ${fair}.`,
  ];
}

/** A score that had no say in the choice. */
function fairScore(selection: Selection, { name }: Metric): string[] {
  const [best] = selection.ranking;
  const twin = nameInAll(best.trials, testTwin(name));
  const shown = meanOf(best, twin) === undefined ? name : twin;
  const choice = crossValidated(selection, ruleFor(selection.experiment, [shown]));
  const value = choice && meanOf(choice, shown);
  if (value === undefined) return [];
  const score = scoreFormatter([value])(value);
  if (choice?.folds) {
    const steered = selection.experiment.steered ? ", though the search saw all folds when it chose what to train" : "";
    return [
      `Choosing without the fold that is scored gives ${steered ? "a" : "a fair"} ${shown} of ${score}${steered}.`,
    ];
  }
  const scored = best.trials.filter((trial) => meanOf({ ...best, trials: [trial] }, shown) !== undefined);
  const lost = scored.length < best.trials.length ? `, of ${best.trials.length} that were run` : "";
  return shown === name
    ? []
    : [`Its ${shown}, which had no say in the choice, is ${score} over ${countRepeats(scored)}${lost}.`];
}

/** What is known of the search as a whole. A table's rows carry their own caveats. */
export function findingsOf(selection: Selection, winner = "It"): string[] {
  const { experiment, ranking } = selection;
  const { metric, objectives } = experiment;
  if (!metric || ranking.length < 2 || isPopulation(experiment)) return [];
  const scores = (objectives ?? [metric]).map(({ name }) => name).join(" or ");
  const idle = idleParameters(selection).map((name) => `${name} changed nothing: none of its values moved ${scores}.`);
  if (objectives) return idle;
  const passedOver = passedOverIn(selection, metric);
  const certainty = passedOver ? [passedOver] : [lead(selection, metric, winner), ...chance(selection, metric)];
  return [...idle, ...certainty, ...fairScore(selection, metric)];
}

/** Whole sentences, the caveats first. */
export function verdictOf(selection: Selection): string[] {
  const caveats = caveatsOf(selection).map((caveat) => `${caveat[0].toUpperCase()}${caveat.slice(1)}.`);
  return [...caveats, ...findingsOf(selection)];
}
