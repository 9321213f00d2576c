// Order, repeats and crossings of spans and chains.
import type { Cluster, Span } from "./document.js";

/** One number a span, for sets and maps. */
export function spanKey([start, end]: Span): number {
  return (end - start) * 2 ** 21 + start;
}

export function compareSpans(a: Span, b: Span): number {
  return a[0] - b[0] || a[1] - b[1];
}

function compareClusters(a: Cluster, b: Cluster): number {
  for (let at = 0; at < a.length && at < b.length; at++) {
    const order = compareSpans(a[at], b[at]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

/** Mentions and chains in the order of the text, whatever their numbers and order in a file. No chain is empty. */
export function sortClusters(clusters: Cluster[]): Cluster[] {
  return clusters
    .filter((cluster) => cluster.length > 0)
    .map((cluster) => cluster.toSorted(compareSpans))
    .sort(compareClusters);
}

/** The spans that `seen` lacks, each once. Adds them to it. */
export function unseenSpans(spans: Span[], seen: Set<number> = new Set()): Span[] {
  return spans.filter((span) => !seen.has(spanKey(span)) && seen.add(spanKey(span)));
}

/** Keeps each span once, in the chain that begins first, as the reference scorer does with a response. */
export function withoutRepeats(clusters: Cluster[]): Cluster[] {
  const seen = new Set<number>();
  const ordered = sortClusters(clusters.map((cluster) => unseenSpans(cluster)));
  return sortClusters(ordered.map((cluster) => unseenSpans(cluster, seen)));
}

export function countMentions(clusters: Cluster[]): number {
  return clusters.reduce((sum, cluster) => sum + cluster.length, 0);
}

/** Pairs of spans that overlap while neither holds the other. */
export function countCrossingPairs(spans: Span[]): number {
  let open: Span[] = [];
  let pairs = 0;
  for (const span of spans.toSorted(compareSpans)) {
    open = open.filter(([, end]) => end >= span[0]);
    pairs += open.filter(([start, end]) => start < span[0] && end < span[1]).length;
    open.push(span);
  }
  return pairs;
}

/** A chain less each mention that crosses an earlier one of it: brackets cannot tell such a pair from a nested one. */
export function withoutCrossings(cluster: Cluster): Cluster {
  const ends: number[] = [];
  const kept = cluster
    .toSorted((a, b) => a[0] - b[0] || b[1] - a[1])
    .filter(([start, end]) => {
      while (ends.length > 0 && ends[ends.length - 1] < start) ends.pop();
      return end <= (ends.at(-1) ?? end) && ends.push(end);
    });
  return kept.sort(compareSpans);
}
