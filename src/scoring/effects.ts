// Parameters that changed nothing, as when a program never reads them.
import { groupBy } from "../support/collections.js";
import { canonicalJson } from "../support/json.js";
import { flatten } from "./parameters.js";
import { repeatOf } from "./scores.js";
import { type Choice, type Selection, scoresOf } from "./selection.js";

/** Those for which trials that differ in nothing else exist, and all have the same scores. */
export function idleParameters({ experiment, ranking }: Selection): string[] {
  const { metric, objectives = metric ? [metric] : [], searched } = experiment;
  const outcomesOf = (choice: Choice): { repeat: string; value: number }[] =>
    objectives.flatMap(({ name }) =>
      scoresOf(choice, name).map((score) => ({ repeat: `${name} ${repeatOf(score)}`, value: score.value })),
    );
  const outcomes = ranking.flatMap((choice) => outcomesOf(choice).map((outcome) => ({ ...outcome, choice })));
  const levels = new Set(outcomes.map(({ repeat, value }) => `${repeat} ${value}`)).size;
  if (levels === outcomes.length || ranking.some(({ configuration }) => configuration.lineage)) return [];
  // A random search has no two configurations that differ in one parameter alone.
  if (levels === new Set(outcomes.map(({ repeat }) => repeat)).size) return searched;

  return searched.filter((name) => {
    const rest = new Map(
      ranking.map((choice) => [
        choice,
        canonicalJson(
          flatten(choice.configuration.params)
            .filter(([other]) => other !== name)
            .sort(),
        ),
      ]),
    );
    const rivals = [...groupBy(outcomes, ({ choice, repeat }) => `${repeat} ${rest.get(choice)}`).values()].filter(
      (group) => group.some(({ choice }) => choice !== group[0].choice),
    );
    return rivals.length > 0 && rivals.every((group) => group.every(({ value }) => value === group[0].value));
  });
}
