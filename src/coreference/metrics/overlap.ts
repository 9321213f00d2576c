// The sparse table of mentions shared by key and response chains. Every metric is a function of it alone.
import { spanKey } from "../corpus/clusters.js";
import type { Cluster } from "../corpus/document.js";

export interface Chain {
  size: number;
  /** The chains of the other side that hold some of its mentions: their index, their size, and how many they share. */
  overlaps: { index: number; size: number; shared: number }[];
}

/** No span may stand twice in `own`, or twice in `other`. */
export function overlapsOf(own: Cluster[], other: Cluster[]): Chain[] {
  const holder = new Map<number, number>();
  for (const [index, cluster] of other.entries()) for (const span of cluster) holder.set(spanKey(span), index);
  return own.map((cluster) => {
    const counts = new Map<number, number>();
    for (const span of cluster) {
      const index = holder.get(spanKey(span));
      if (index !== undefined) counts.set(index, (counts.get(index) ?? 0) + 1);
    }
    const overlaps = [...counts].map(([index, shared]) => ({ index, size: other[index].length, shared }));
    return { size: cluster.length, overlaps };
  });
}
