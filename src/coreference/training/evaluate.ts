// Scores a model on a split at several thresholds, from one pass of the encoder and the detector.

import type { DocumentCounts } from "../../task/protocol.js";
import type { Metrics } from "../../task/task.js";
import type { Span, Split, TrainingDocument } from "../corpus/document.js";
import { METRICS, type Measure, scoreTallies, tallyDocument } from "../metrics/score.js";
import { type Score, scoreTally, sumTallies, type Tally } from "../metrics/tally.js";
import { Example } from "../models/input/example.js";
import type { Model, Prediction } from "../models/model.js";
import type { Spans } from "../models/spans/spans.js";

export interface Evaluation {
  atThresholds: { metrics: Metrics; counts: DocumentCounts }[];
  /** Recall among each document's best spans, which no threshold affects. */
  atBudgets: Metrics;
}

/** Candidates a word. */
const BUDGETS = [0.05, 0.1, 0.15, 0.2, 0.3, 0.4];

interface Detection {
  annotated: Tally;
  unannotated: Tally;
}

interface DocumentResult extends Detection {
  chains?: Record<Measure, Tally>;
  capped?: boolean;
}

/** Counts the mentions among the first `count` of some spans. */
function detectionCounter(example: Example, unannotated: Span[]): (spans: Spans, count?: number) => Detection {
  const keys = [example.clusters.flat(), unannotated].map((list) => new Set(list.map((span) => example.key(...span))));
  return ({ starts, ends }, count = starts.length) => {
    const size = Math.min(count, starts.length);
    const [annotated, unannotated] = keys.map((wanted): Tally => {
      let found = 0;
      for (let index = 0; index < size; index++) if (wanted.has(example.key(starts[index], ends[index]))) found++;
      return [found, wanted.size, found, size];
    });
    return { annotated, unannotated };
  };
}

function recallOf(results: Detection[], kind: keyof Detection): number | undefined {
  const total = sumTallies(results.map((result) => result[kind]));
  return total[1] > 0 ? scoreTally(total).recall : undefined;
}

function parts(name: string, { recall, precision, f1 }: Score): Record<string, number> {
  return { [`${name}_recall`]: recall, [`${name}_precision`]: precision, [`${name}_f1`]: f1 };
}

function inSplit<T>(split: Split, values: Record<string, T | undefined>): Record<string, T> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[`${split}/${name}`, value]])),
  );
}

function summarise(split: Split, results: DocumentResult[], words: number): Evaluation["atThresholds"][number] {
  const detected = results.map(({ annotated }) => annotated);
  const total = sumTallies(detected);
  const metrics: Record<string, number | undefined> = {
    ...parts("mention", scoreTally(total)),
    ...parts("detector", scoreTally(total)),
    candidates_per_word: total[3] / words,
    unannotated_recall: recallOf(results, "unannotated"),
  };
  const counts: DocumentCounts = { mention: detected };
  const chains = results.flatMap((result) => result.chains ?? []);
  if (chains.length > 0) {
    const scores = scoreTallies(chains);
    for (const name of METRICS) Object.assign(metrics, parts(name === "mentions" ? "mention" : name, scores[name]));
    metrics.conll_f1 = scores.conll;
    metrics.capped_documents = results.filter(({ capped }) => capped).length;
    // Six decimals keep exports small and move no interval.
    const rounded = (measure: Measure): Tally[] =>
      chains.map((tallies) => tallies[measure].map((count) => Math.round(count * 1e6) / 1e6) as Tally);
    counts.mention = rounded("mentions");
    for (const measure of ["muc", "bcub", "ceafe"] as const) counts[measure] = rounded(measure);
  }
  return { metrics: inSplit(split, metrics), counts: inSplit(split, counts) };
}

export function evaluate(model: Model, split: Split, documents: TrainingDocument[], thresholds: number[]): Evaluation {
  const atThresholds = thresholds.map((): DocumentResult[] => []);
  const atBudgets = BUDGETS.map((): Detection[] => []);
  let words = 0;
  for (const document of documents) {
    const example = new Example(document);
    const count = detectionCounter(example, document.unannotated);
    const { predictions, ranking } = model.decode(example, thresholds);
    const result = ({ detected, clusters, capped }: Prediction): DocumentResult => ({
      ...count(detected),
      chains: clusters && tallyDocument(document.clusters, clusters),
      capped,
    });
    for (const [index, prediction] of predictions.entries()) atThresholds[index].push(result(prediction));
    for (const [index, budget] of BUDGETS.entries()) {
      if (ranking) atBudgets[index].push(count(ranking, Math.round(budget * example.words.length)));
    }
    words += example.words.length;
  }
  const budgetMetrics = BUDGETS.flatMap((budget, index) => [
    [`recall_at_${budget}`, recallOf(atBudgets[index], "annotated")],
    [`unannotated_recall_at_${budget}`, recallOf(atBudgets[index], "unannotated")],
  ]);
  return {
    atThresholds: atThresholds.map((results) => summarise(split, results, words)),
    atBudgets: inSplit(split, Object.fromEntries(budgetMetrics)),
  };
}
