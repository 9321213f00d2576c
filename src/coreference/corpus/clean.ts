// From a document as annotated to the key that models train on and are scored against.
import { compareSpans, countCrossingPairs, countMentions, spanKey, unseenSpans, withoutRepeats } from "./clusters.js";
import type { Document, Span, TrainingDocument } from "./document.js";
import { type Dropped, sumDropped } from "./dropped.js";

/** `fuller` holds the mentions of another annotation of the same words; those that the key lacks are kept aside too. */
export function cleanDocument(source: Document, fuller: Span[] = []): { document: TrainingDocument; dropped: Dropped } {
  const { heading: _heading, ...rest } = source;
  const sentenceOf = source.sentences.flatMap((words, sentence) => words.map(() => sentence));
  const inOneSentence = ([start, end]: Span): boolean => sentenceOf[start] === sentenceOf[end];

  const whole = source.clusters.map((cluster) => cluster.filter(inOneSentence));
  // Singletons go first, so that one of them never takes a shared span from a real chain.
  const chains = whole.filter((cluster) => unseenSpans(cluster).length > 1);
  const clusters = withoutRepeats(chains).filter((cluster) => cluster.length > 1);
  const kept = clusters.flat();
  const seen = new Set(kept.map(spanKey));
  const singletons = unseenSpans(whole.flat(), seen);
  const unannotated = [...singletons, ...unseenSpans(fuller.filter(inOneSentence), seen)].sort(compareSpans);

  const dropped = {
    singletons: singletons.length,
    duplicate_spans: countMentions(whole) - kept.length - singletons.length,
    mentions_over_sentence_breaks: countMentions(source.clusters) - countMentions(whole),
    crossing_pairs: countCrossingPairs(kept),
  };
  return { document: { ...rest, clusters, unannotated }, dropped: sumDropped([dropped]) };
}
