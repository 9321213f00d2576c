// The coreference metrics as Pradhan et al. (2014) define them for predicted mentions, and LEA (Moosavi and Strube, 2016).
// Each takes the key's chains and the response's. Precision is recall with the two sides swapped.
import { spanKey } from "../corpus/clusters.js";
import type { Cluster } from "../corpus/document.js";
import { bestAssignment } from "./assignment.js";
import type { Tally } from "./tally.js";

type Metric = (key: Chain[], response: Chain[]) => Tally;

function sum<T>(items: T[], term: (item: T) => number): number {
  return items.reduce((total, item) => total + term(item), 0);
}

function pairs(count: number): number {
  return (count * count - count) / 2;
}

/** A metric in which each chain earns some `credit` out of its `worth`. */
function byChain(credit: (chain: Chain) => number, worth: (chain: Chain) => number): Metric {
  return (key, response) => [sum(key, credit), sum(key, worth), sum(response, credit), sum(response, worth)];
}

const sizeOf = (chain: Chain): number => chain.size;
const linksOf = (chain: Chain): number => pairs(chain.size);
const sharedMentions = (chain: Chain): number => sum(chain.overlaps, ({ shared }) => shared);
const sharedLinks = (chain: Chain): number => sum(chain.overlaps, ({ shared }) => pairs(shared));

export const mentions: Metric = byChain(sharedMentions, sizeOf);

export const muc: Metric = byChain(
  (chain) => sharedMentions(chain) - chain.overlaps.length,
  (chain) => chain.size - 1,
);

export const bcub: Metric = byChain((chain) => sum(chain.overlaps, ({ shared }) => shared ** 2) / chain.size, sizeOf);

/** A singleton has one link, to itself, which only a singleton on the other side has too. */
export const lea: Metric = byChain(
  (chain) =>
    chain.size === 1 ? Number(chain.overlaps[0]?.size === 1) : (chain.size * sharedLinks(chain)) / linksOf(chain),
  sizeOf,
);

function ceaf(similarity: (shared: number, sizes: number) => number, worth: (chain: Chain) => number): Metric {
  return (key, response) => {
    const rows = key.map((chain) =>
      chain.overlaps.map(({ index, size, shared }) => ({
        column: index,
        weight: similarity(shared, chain.size + size),
      })),
    );
    const best = bestAssignment(rows, response.length);
    return [best, sum(key, worth), best, sum(response, worth)];
  };
}

export const ceafm: Metric = ceaf((shared) => shared, sizeOf);

export const ceafe: Metric = ceaf(
  (shared, sizes) => (2 * shared) / sizes,
  () => 1,
);

export const blancCoref: Metric = byChain(sharedLinks, linksOf);

/** Pairs of mentions in different chains, counted by inclusion and exclusion so that none is listed. */
export const blancNoncoref: Metric = (key, response) => {
  const apart = (chains: Chain[]): number => pairs(sum(chains, sizeOf)) - sum(chains, linksOf);
  const joined = (chains: Chain[]): number => sum(chains, (chain) => pairs(sharedMentions(chain)));
  const apartInBoth = pairs(sum(key, sharedMentions)) - joined(key) - joined(response) + sum(key, sharedLinks);
  return [apartInBoth, apart(key), apartInBoth, apart(response)];
};

// The sparse table of mentions shared by key and response chains. Every metric is a function of it alone.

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
