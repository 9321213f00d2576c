// Scores a response file or folder against a key.

import { InputError } from "../../support/errors.js";
import { cleanDocument } from "../corpus/clean.js";
import { countMentions, withoutRepeats } from "../corpus/clusters.js";
import type { Cluster, Document } from "../corpus/document.js";
import { type Dropped, describeDropped, sumDropped } from "../corpus/dropped.js";
import type { SourceDocument } from "../corpus/formats/draft.js";
import { readSources } from "../corpus/read.js";
import { compareDocuments, refuseCopies } from "../corpus/repeats.js";
import { compareWords, pairDocuments } from "./pairing.js";
import { type Scores, scoreTallies, tallyDocument } from "./score.js";

export interface ScoreOptions {
  /** "drop" cleans both sides as a corpus is cleaned for training, and "drop-key" the key alone. */
  singletons: "keep" | "drop" | "drop-key";
  /** Also scores by position where the words do not line up. */
  lenient?: boolean;
  notify(message: string): void;
}

/** The chains that count, and the losses that the user did not ask for. */
function prepare(document: Document, clean: boolean): { clusters: Cluster[]; dropped: Dropped } {
  if (clean) {
    const cleaned = cleanDocument(document);
    return { clusters: cleaned.document.clusters, dropped: { ...cleaned.dropped, singletons: 0, crossing_pairs: 0 } };
  }
  const clusters = withoutRepeats(document.clusters);
  return { clusters, dropped: { duplicate_spans: countMentions(document.clusters) - countMentions(clusters) } };
}

function checkWords(pairs: Map<SourceDocument, SourceDocument>, { lenient, notify }: ScoreOptions): void {
  const faults = [...pairs].flatMap(([key, response]) => compareWords(key, response) ?? []);
  const fatal = faults.find((fault) => fault.fatal);
  if (fatal && !lenient) {
    throw new InputError(`${fatal.message} Give both the same tokens, or score by position with --lenient.`);
  }
  if (faults.length === 0) return;
  const others = faults.length > 1 ? ` Other documents like it: ${faults.length - 1}.` : "";
  notify(`warning: ${(fatal ?? faults[0]).message} They are scored by position.${others}`);
}

export function scoreFiles(keyPath: string, responsePath: string, options: ScoreOptions): Scores {
  const keys = readSources([keyPath], options);
  if (keys.length === 0) throw new InputError("the key has no document.", { file: keyPath });
  const responses = readSources([responsePath], { ...options, predicted: true });
  refuseCopies(keys);
  refuseCopies(responses);
  const pairs = pairDocuments(keys, responses, options.notify);
  checkWords(pairs, options);

  const dropped = { key: keys.map((key) => key.dropped), response: [...pairs.values()].map((one) => one.dropped) };
  // The order of a corpus, so that sums round as they do in a trial.
  const tallies = keys
    .toSorted((a, b) => compareDocuments(a.document, b.document))
    .map((source) => {
      const key = prepare(source.document, options.singletons !== "keep");
      // The key's sentences decide for both, since a response may have none.
      const answer = { ...source.document, clusters: pairs.get(source)?.document.clusters ?? [] };
      const response = prepare(answer, options.singletons === "drop");
      dropped.key.push(key.dropped);
      dropped.response.push(response.dropped);
      return tallyDocument(key.clusters, response.clusters);
    });
  for (const [side, counts] of Object.entries(dropped)) {
    for (const phrase of describeDropped(sumDropped(counts))) options.notify(`warning: in the ${side}, ${phrase}.`);
  }
  return scoreTallies(tallies);
}
