// Parameters that changed nothing, as when a program never reads them.
import { canonicalJson } from "../support/json.js";
import { isPopulation } from "./lineage.js";
import { flatten } from "./parameters.js";
import { repeatOf } from "./scores.js";
import { type Choice, type Selection, scoresOf } from "./selection.js";

/** Whether some configurations share a key, a seed and a fold, and all that do have the same scores. */
function agreeWithin({ experiment, ranking }: Selection, keyOf: (choice: Choice) => string): boolean {
  const { metric, objectives = metric ? [metric] : [] } = experiment;
  const seen = new Map<string, { choice: Choice; value: number }>();
  let hasPair = false;
  for (const choice of ranking) {
    const key = keyOf(choice);
    for (const { name } of objectives) {
      for (const score of scoresOf(choice, name)) {
        const place = `${name} ${repeatOf(score)} ${key}`;
        const first = seen.get(place) ?? { choice, value: score.value };
        if (first.value !== score.value) return false;
        hasPair ||= first.choice !== choice;
        seen.set(place, first);
      }
    }
  }
  return hasPair;
}

export function idleParameters(selection: Selection): string[] {
  const { experiment, ranking } = selection;
  if (isPopulation(experiment)) return [];
  // A random search has no two configurations that differ in one parameter alone, but all may have one score.
  if (agreeWithin(selection, () => "")) return experiment.searched;
  if (new Set(ranking.map(({ score }) => score)).size === ranking.length) return [];
  return experiment.searched.filter((name) =>
    agreeWithin(selection, ({ configuration }) =>
      canonicalJson(Object.fromEntries(flatten(configuration.params).filter(([other]) => other !== name))),
    ),
  );
}
