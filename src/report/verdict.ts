// How far an experiment's winner can be trusted, in the words that `sweep best`, the report and the dashboard share.
import { compare, differenceOf } from "../scoring/comparison.js";
import { idleParameters } from "../scoring/effects.js";
import { crossValidated, ruleFor, testTwin } from "../scoring/folds.js";
import { isPopulation } from "../scoring/lineage.js";
import { parameterAt } from "../scoring/parameters.js";
import { type Choice, lostTrials, meanOf, nameInAll, type Selection, scoresOf } from "../scoring/selection.js";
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

/** The winner against the runner-up or, if there is one, against a rival that would have won on what it completed. */
function lead(selection: Selection, { name, goal }: Metric, winner: string): string[] {
  const [best, ...others] = selection.ranking;
  const sign = goal === "minimize" ? 1 : -1;
  const ours = scoresOf(best, name);
  const passedOver = others.find(
    (rival) => lostTrials(rival).length > 0 && sign * differenceOf(scoresOf(rival, name), ours) < 0,
  );
  if (passedOver) {
    const [used, planned] = [passedOver.trials.length, passedOver.configuration.trials.length];
    return [
      `${settingsOf(selection, passedOver)} did better on the ${used} of its ${planned} trials that have a score, which is too little to choose it by.`,
    ];
  }
  const { difference, p, noise } = compare(ours, scoresOf(others[0], name));
  if (difference === 0) return [`${winner} ties with the runner-up.`];
  if (sign * difference > 0)
    return [`${winner} has more trials than the runner-up, which did better on those that both have.`];
  const words = `${winner} leads the runner-up by ${formatSetting(Number(Math.abs(difference).toPrecision(2)))}`;
  const unit = ours[0].fold === undefined ? "seeds" : "folds";
  if (p === undefined)
    return [noise === "unknown: one seed" ? `${words}, on one seed, which may be luck.` : `${words}.`];
  return [`${words}, which is ${p < 0.05 ? `more than the ${unit} vary` : `within the noise of the ${unit}`}.`];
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
  return shown === name
    ? []
    : [`Its ${shown}, which had no say in the choice, is ${score} over ${countRepeats(best.trials)}.`];
}

/** What is known of the search as a whole. A table's rows carry their own caveats. */
export function findingsOf(selection: Selection, winner = "It"): string[] {
  const { experiment, ranking } = selection;
  const { metric, objectives } = experiment;
  if (!metric || ranking.length < 2 || isPopulation(experiment)) return [];
  const scores = (objectives ?? [metric]).map(({ name }) => name).join(" or ");
  const idle = idleParameters(selection).map((name) => `${name} changed nothing: none of its values moved ${scores}.`);
  return objectives ? idle : [...idle, ...lead(selection, metric, winner), ...fairScore(selection, metric)];
}

/** Whole sentences, the caveats first. */
export function verdictOf(selection: Selection): string[] {
  const caveats = caveatsOf(selection).map((caveat) => `${caveat[0].toUpperCase()}${caveat.slice(1)}.`);
  return [...caveats, ...findingsOf(selection)];
}
