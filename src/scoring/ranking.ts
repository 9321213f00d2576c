// The order of configurations that need not have the same trials. The search, `sweep best`, the report and the
// dashboard all rank by it.
import { extentOf, groupBy } from "../support/collections.js";
import type { Metric } from "../task/task.js";
import { differenceOf, marginOf } from "./comparison.js";
import { paretoFront } from "./pareto.js";
import { meanScore, repeatOf, type Score } from "./scores.js";

export interface Entry {
  /** One or more. */
  scores: Score[];
  /** The trials that it was given, with those that have no score. */
  planned: number;
  /** It diverged, was stopped early or mostly failed, so its scores say too little of it. */
  unfit?: boolean;
}

interface Place {
  /** The number of trials that it ranks with. */
  weight: number;
  loss: number;
}

const repeatsOf = ({ scores }: Entry): string => scores.map(repeatOf).sort().join();

/** Each entry is measured against the leader, which is the best of those with the most scores. */
function placesOf(entries: Entry[], goal: Metric["goal"]): Place[] {
  if (entries.length === 0) return [];
  const sign = goal === "minimize" ? 1 : -1;
  const places = entries.map(({ scores }) => ({ weight: scores.length, loss: sign * meanScore(scores) }));
  const most = extentOf(places.map(({ weight }) => weight))[1];
  const repeats = entries.map(repeatsOf);
  const behind = (at: number, other: number): number =>
    repeats[at] === repeats[other]
      ? places[at].loss - places[other].loss
      : sign * differenceOf(entries[at].scores, entries[other].scores);
  const leader = [...entries.keys()]
    .filter((at) => places[at].weight === most)
    .reduce((best, at) => (behind(at, best) < 0 ? at : best));

  const lacking = entries.flatMap(({ scores, planned }, at) => {
    if (repeats[at] === repeats[leader] || planned < most || 2 * scores.length <= most) return [];
    // What it lacks may have been its worst trials, so it gets the bad end of what the others allow.
    const margin = scores.length < most ? marginOf(scores, entries[leader].scores) : 0;
    return margin === undefined ? [] : { at, loss: places[leader].loss + behind(at, leader) + margin };
  });
  // Those that lack the same trials can be compared outright, so the better mean takes the better of their places.
  for (const alike of groupBy(lacking, ({ at }) => repeats[at]).values()) {
    const losses = alike.map(({ loss }) => loss).sort((a, b) => a - b);
    alike.sort((a, b) => places[a.at].loss - places[b.at].loss);
    for (const [place, { at }] of alike.entries()) places[at] = { weight: most, loss: losses[place] };
  }
  return places;
}

/**
 * The best first. A mean of more trials goes before a mean of fewer, which may be luck. One that lacks some of the
 * leader's trials passes it only if it has most of them, and leads on those by more than their noise.
 */
export function rank<T extends Entry>(entries: T[], goal: Metric["goal"]): T[] {
  return [false, true].flatMap((isUnfit) => {
    const group = entries.filter(({ unfit = false }) => unfit === isUnfit);
    const places = placesOf(group, goal);
    const order = (a: number, b: number): number =>
      places[b].weight - places[a].weight ||
      places[a].loss - places[b].loss ||
      group[b].scores.length - group[a].scores.length;
    return [...group.keys()].sort(order).map((at) => group[at]);
  });
}

/** The Pareto front, in the order given. Further seeds for some push no other off it, and lost ones count as in `rank`. */
export function front<T>(items: T[], objectives: Metric[], entryOf: (item: T, metric: string) => Entry): T[] {
  const scored = items
    .map((item) => ({ item, entries: objectives.map(({ name }) => entryOf(item, name)) }))
    .filter(({ entries }) => entries.every(({ scores }) => scores.length > 0));
  const fit = scored.filter(({ entries }) => !entries.some(({ unfit }) => unfit));
  const open = fit.length > 0 ? fit : scored;
  const places = objectives.map(({ goal }, objective) =>
    placesOf(
      open.map(({ entries }) => entries[objective]),
      goal,
    ),
  );
  const weights = open.map((_, at) => Math.min(...places.map((each) => each[at].weight)));
  const needed = Math.min(extentOf(weights)[1], extentOf(open.map(({ entries }) => entries[0].planned))[0]);
  const weighty = [...open.keys()].filter((at) => weights[at] >= needed);
  return paretoFront(weighty, (at) => places.map((each) => each[at].loss)).map((at) => open[at].item);
}
