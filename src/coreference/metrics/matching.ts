// Head and partial matching, as in version 1.2 of the CorefUD scorer: mentions are paired one to one, and each pair
// then counts as the same mention in every metric.
import type { Cluster, Span } from "../corpus/document.js";
import type { Mention } from "../corpus/formats/nodes.js";
import { bestPairs } from "./dense-assignment.js";

export type LooseMatch = "head" | "partial";

/** One round of pairing, among the mentions that earlier rounds left. */
interface Round {
  /** A pair can have weight only if the key's mention seeks a place where the response's stands. */
  seeks(key: Mention): number;
  stands(response: Mention): number[];
  weigh(key: Mention, response: Mention): number;
}

function countShared<T>(a: T[], b: T[]): number {
  const inB = new Set(b);
  return a.filter((item) => inB.has(item)).length;
}

function f1<T>(a: T[], b: T[]): number {
  const [key, response] = [[...new Set(a)], [...new Set(b)]];
  const shared = countShared(key, response);
  const [recall, precision] = [shared / key.length, shared / response.length];
  return shared === 0 ? 0 : (2 * recall * precision) / (recall + precision);
}

/** A system need not put a zero where the key has it, so zeros are paired by what they depend on. */
const ZEROS: Round = {
  seeks: ({ zero }) => zero?.sentence ?? -1,
  stands: ({ zero }) => (zero ? [zero.sentence] : []),
  weigh(key, response) {
    const [a, b] = [key, response].map(({ zero }) => zero?.dependencies ?? []);
    const parents = (dependencies: string[]): string[] => dependencies.map((one) => one.split(":")[0]);
    return 10 * f1(a, b) + f1(parents(a), parents(b));
  },
};

/** A pair is worth the share of the key's mention that the response's covers. */
const ROUNDS: Record<LooseMatch, Round> = {
  head: {
    seeks: ({ head }) => head[0],
    stands: ({ head }) => [head[0]],
    weigh: (key, response) =>
      String(key.head) === String(response.head) ? countShared(key.nodes, response.nodes) / key.nodes.length : 0,
  },
  partial: {
    seeks: ({ head }) => head[0],
    stands: ({ nodes }) => nodes,
    weigh(key, { nodes }) {
      const fits = countShared(key.head, nodes) === key.head.length && countShared(nodes, key.nodes) === nodes.length;
      return fits ? nodes.length / key.nodes.length : 0;
    },
  },
};

function compareMentions({ nodes: a }: Mention, { nodes: b }: Mention): number {
  return a[0] - b[0] || a[a.length - 1] - b[b.length - 1] || a.length - b.length;
}

/** Under head matching, the same words with another head are another mention. */
function identify({ nodes, head }: Mention, match: LooseMatch): string {
  return match === "head" ? `${nodes} ${head}` : String(nodes);
}

function pairBy(round: Round, keys: Mention[], responses: Mention[]): [key: Mention, response: Mention][] {
  const standing = new Map<number, number[]>();
  for (const [column, mention] of responses.entries()) {
    for (const place of round.stands(mention)) if (!standing.get(place)?.push(column)) standing.set(place, [column]);
  }
  const rows = keys.map((key) =>
    (standing.get(round.seeks(key)) ?? [])
      .map((column) => ({ column, weight: round.weigh(key, responses[column]) }))
      .filter(({ weight }) => weight > 0),
  );
  return bestPairs(rows, responses.length).map(([row, column]) => [keys[row], responses[column]]);
}

/**
 * Keeps each mention once, in the chain that begins first, and counts the repeats.
 * Singletons go first, so that one of them never takes a shared mention from a real chain.
 */
export function distinctChains(
  chains: Mention[][],
  match: LooseMatch,
  dropSingletons: boolean,
): { chains: Mention[][]; repeats: number } {
  let repeats = 0;
  const unseen = (chain: Mention[], seen: Set<string>): Mention[] => {
    const kept = chain.filter((mention) => seen.size < seen.add(identify(mention, match)).size);
    repeats += chain.length - kept.length;
    return kept;
  };
  const counts = ({ length }: Mention[]): boolean => length > (dropSingletons ? 1 : 0);
  const seen = new Set<string>();
  const distinct = chains
    .map((chain) => unseen(chain.toSorted(compareMentions), new Set()))
    .filter(counts)
    .sort((a, b) => compareMentions(a[0], b[0]))
    .map((chain) => unseen(chain, seen))
    .filter(counts);
  return { chains: distinct, repeats };
}

/** Both sides' chains, with a stand-in span for each mention: the same one for two mentions that are paired. */
export function matchMentions(key: Mention[][], response: Mention[][], match: LooseMatch): [Cluster[], Cluster[]] {
  const sides = [key, response].map((chains) => chains.flat().sort(compareMentions));
  const standIns = new Map(sides.flat().map((mention, at): [Mention, Span] => [mention, [at, at]]));
  const paired = new Set<Mention>();
  const join = (one: Mention, other: Mention): void => {
    standIns.set(other, standIns.get(one) as Span);
    paired.add(one).add(other);
  };
  const left = (side: number): Mention[] => sides[side].filter((mention) => !paired.has(mention));

  const [keyZeros, responseZeros] = sides.map((mentions) => mentions.filter(({ zero }) => zero));
  for (const pair of pairBy(ZEROS, keyZeros, responseZeros)) join(...pair);
  const identical = new Map(left(0).map((mention) => [identify(mention, match), mention]));
  for (const mention of left(1)) {
    const twin = identical.get(identify(mention, match));
    if (twin) join(twin, mention);
  }
  for (const pair of pairBy(ROUNDS[match], left(0), left(1))) join(...pair);

  const toClusters = (chains: Mention[][]): Cluster[] =>
    chains.map((chain) => chain.map((mention) => standIns.get(mention) as Span));
  return [toClusters(key), toClusters(response)];
}
