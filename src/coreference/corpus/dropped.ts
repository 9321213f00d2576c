// Counts of the annotation that reading and cleaning leave out or change.

const LABELS = {
  singletons: "singletons (withheld from training and from the key)",
  duplicate_spans: "duplicate spans (each kept once)",
  mentions_over_sentence_breaks: "mentions over a sentence break",
  mentions_on_empty_nodes: "mentions of empty nodes alone",
  gaps_in_mentions: "gaps in discontinuous mentions (read from first word to last)",
  non_referring: "non-referring expressions",
  mentions_inside_words: "mentions that start or end inside a word of the key (widened to whole words)",
  malformed_mentions: "malformed mentions",
  crossing_pairs: "crossing pairs (kept, but the tagger cannot express them)",
};

export type DropKind = keyof typeof LABELS;

/** A kind with nothing to count is absent. */
export type Dropped = Partial<Record<DropKind, number>>;

const KINDS = Object.keys(LABELS) as DropKind[];

export function sumDropped(counts: Dropped[]): Dropped {
  const totals = KINDS.map((kind) => [kind, counts.reduce((sum, dropped) => sum + (dropped[kind] ?? 0), 0)] as const);
  return Object.fromEntries(totals.filter(([, total]) => total > 0));
}

/** The same counts under the words that a report shows. */
export function labelDropped(dropped: Dropped): Record<string, number> {
  return Object.fromEntries(Object.entries(dropped).map(([kind, count]) => [LABELS[kind as DropKind], count]));
}

/** One phrase a kind, such as "duplicate spans (each kept once): 7". */
export function describeDropped(dropped: Dropped): string[] {
  return Object.entries(labelDropped(dropped)).map(([label, count]) => `${label}: ${count.toLocaleString("en-US")}`);
}
