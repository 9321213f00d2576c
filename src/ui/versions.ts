// A sweep's versions, and what the change between two of them did to the score.
import { structuredPatch } from "diff";
import { settingFormatter } from "../report/wording.js";
import { compare } from "../scoring/comparison.js";
import { parameterAt } from "../scoring/parameters.js";
import { type Choice, choiceOf, scoresOf, select, summaryOf } from "../scoring/selection.js";
import { type ExperimentResults, experimentOf, type Study, studyOf } from "../scoring/study.js";
import type { Store } from "../store/store.js";
import type { FileChange } from "../store/versions.js";
import { InputError } from "../support/errors.js";
import type { Json } from "../support/json.js";
import type { Difference, Effect, FileDifference, ListedVersion } from "./api.js";
import type { Request } from "./reading.js";

/** A file with more changed lines than this has been replaced, and the search for its smallest difference is slow. */
const MOST_EDITS = 2000;
const MOST_PAIRS = 20;

/** Earlier versions no longer change, and reading them all at every update would be slow. */
const earlierBests = new Map<string, ListedVersion["best"]>();

function studyAt(store: Store, sweep: string, at: number): Study {
  return studyOf(store.results(sweep, { at, curves: false }));
}

/** Each experiment's winner is chosen by its own metric, whichever is shown. */
function bestsOf(study: Study, metric: string | undefined): ListedVersion["best"] {
  return [...study.values()].flatMap((experiment) => {
    const [winner] = select(experiment).ranking;
    const name = metric ?? experiment.metric?.name ?? "";
    const summary = winner && summaryOf(winner, name);
    return summary ? { experiment: experiment.name, metric: name, mean: summary.mean, sd: summary.sd } : [];
  });
}

export function listVersions({ store, reading, query }: Request): ListedVersion[] {
  const sweep = reading.results.sweep.name;
  const metric = query.get("metric") || undefined;
  return store.versions.list(sweep).map((version, age) => {
    const key = JSON.stringify([store.id, sweep, version, metric]);
    const best = (age > 0 && earlierBests.get(key)) || bestsOf(studyAt(store, sweep, version.version), metric);
    if (age > 0) earlierBests.set(key, best);
    return { ...version, best };
  });
}

function changeOf({ path, before, after, binary }: FileChange): FileDifference {
  if (binary) return { path, note: "Its content is not kept, or is not text.", lines: [] };
  const patch = structuredPatch(path, path, before ?? "", after ?? "", "", "", { maxEditLength: MOST_EDITS });
  if (!patch) return { path, note: `More than ${MOST_EDITS} lines differ.`, lines: [] };
  const lines = patch.hunks.flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines]);
  return { path, note: before === undefined ? "New." : after === undefined ? "Removed." : undefined, lines };
}

/** Only the configurations that both versions ran show what the change did, since a search may have tried others. */
function effectOf(before: ExperimentResults, after: ExperimentResults, metric: string): Effect {
  const earlier = new Map(before.configurations.map((configuration) => [configuration.key, configuration]));
  const pairs = select(after).ranking.flatMap((choice): { choice: Choice; old: Choice }[] => {
    const configuration = earlier.get(choice.configuration.key);
    const old = configuration && choiceOf(before, configuration);
    return old && summaryOf(old, metric) && summaryOf(choice, metric) ? [{ choice, old }] : [];
  });
  const compared = pairs.map(({ choice, old }) => compare(scoresOf(choice, metric), scoresOf(old, metric)));
  const listed = pairs.slice(0, MOST_PAIRS);
  const printers = after.searched.map((name) => {
    const settingOf = ({ configuration }: Choice): Json | undefined => parameterAt(configuration.params, name);
    const format = settingFormatter(listed.map(({ choice }) => settingOf(choice)));
    return (choice: Choice): string[] =>
      [settingOf(choice)].flatMap((value) => (value === undefined ? [] : `${name}=${format(value)}`));
  });
  return {
    experiment: after.name,
    metric,
    shared: pairs.length,
    rose: compared.filter(({ difference }) => difference > 0).length,
    fell: compared.filter(({ difference }) => difference < 0).length,
    pairs: listed.map(({ choice, old }, at) => {
      const { difference, low, high } = compared[at];
      const [was, is] = [old, choice].map((each) => summaryOf(each, metric)?.mean as number);
      return {
        settings: printers.flatMap((print) => print(choice)).join(" "),
        before: was,
        after: is,
        difference,
        low,
        high,
      };
    }),
  };
}

export function versionIn(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (text && !/^\d+$/.test(text)) throw new InputError(`${name} must be the number of a version.`);
  return text ? Number(text) : undefined;
}

export function differenceOf({ store, reading, query }: Request): Difference {
  const sweep = reading.results.sweep.name;
  const [from, to] = [versionIn(query, "from"), versionIn(query, "to")];
  if (from === undefined || to === undefined) throw new InputError("name two versions, as from=1&to=2.");
  const [before, after] = [studyAt(store, sweep, from), studyAt(store, sweep, to)];
  const effects = [...after.values()].map((experiment) =>
    effectOf(experimentOf(before, experiment.name), experiment, query.get("metric") || (experiment.metric?.name ?? "")),
  );
  return { files: store.versions.diff(sweep, from, to).map(changeOf), effects };
}
