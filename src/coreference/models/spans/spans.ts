// Lists of spans, and the ways of choosing among them. Pure functions.
import type { Span } from "../../corpus/document.js";
import type { Example } from "../input/example.js";

/** Spans as two columns, since a document has tens of thousands. They are in order of start, then end. */
export interface Spans {
  starts: Int32Array;
  ends: Int32Array;
}

/** Every span within a sentence, up to `maxWidth` words unless that is 0. */
export function allSpans({ sentences }: Example, maxWidth: number): Spans {
  const widest = (length: number): number => Math.min(length, maxWidth || length);
  const count = sentences.reduce(
    (sum, { length }) => sum + (widest(length) * (2 * length - widest(length) + 1)) / 2,
    0,
  );
  const spans = { starts: new Int32Array(count), ends: new Int32Array(count) };
  let index = 0;
  for (const sentence of sentences) {
    const after = sentence.start + sentence.length;
    for (let start = sentence.start; start < after; start++) {
      for (let end = start; end < start + widest(after - start); end++) {
        spans.starts[index] = start;
        spans.ends[index++] = end;
      }
    }
  }
  return spans;
}

/** The spans at `indices`, which must rise. */
export function selectSpans({ starts, ends }: Spans, indices: number[]): Spans {
  return { starts: Int32Array.from(indices, (at) => starts[at]), ends: Int32Array.from(indices, (at) => ends[at]) };
}

export function spansFromList(list: Span[]): Spans {
  return { starts: Int32Array.from(list, ([start]) => start), ends: Int32Array.from(list, ([, end]) => end) };
}

export function listOfSpans({ starts, ends }: Spans): Span[] {
  return Array.from(starts, (start, index) => [start, ends[index]]);
}

export function bySpanOrder(a: Span, b: Span): number {
  return a[0] - b[0] || a[1] - b[1];
}

export function rising(indices: Iterable<number>): number[] {
  return [...indices].sort((a, b) => a - b);
}

/** The indices of the annotated mentions among `spans`. */
export function goldIndices(example: Example, { starts, ends }: Spans): number[] {
  const beginsMention = new Uint8Array(example.words.length);
  for (const [start] of example.clusters.flat()) beginsMention[start] = 1;
  const indices: number[] = [];
  for (let index = 0; index < starts.length; index++) {
    if (beginsMention[starts[index]] && example.entityOf(starts[index], ends[index]) !== undefined) indices.push(index);
  }
  return indices;
}

export function logit(probability: number): number {
  return Math.log(probability / (1 - probability));
}

export function indicesAbove(scores: Float32Array, floor: number): number[] {
  const indices: number[] = [];
  for (let index = 0; index < scores.length; index++) if (scores[index] > floor) indices.push(index);
  return indices;
}

/** The best `count` of `indices`, best first. */
export function bestIndices(scores: Float32Array, indices: number[], count: number): number[] {
  // A typed array sorts many times faster than a list with a comparison, so it finds the cut first.
  const cut =
    indices.length > count
      ? Float32Array.from(indices, (index) => scores[index])
          .sort()
          .at(-count)
      : undefined;
  const kept = cut === undefined ? [...indices] : indices.filter((index) => scores[index] >= cut);
  return kept.sort((a, b) => scores[b] - scores[a] || a - b).slice(0, count);
}

export function crosses([start, end]: Span, [otherStart, otherEnd]: Span): boolean {
  return start < otherStart
    ? otherStart <= end && end < otherEnd
    : otherStart < start && start <= otherEnd && otherEnd < end;
}

/** Lee et al.'s pruning: the best spans in turn, passing over any that crosses one already taken. */
export function bestWithoutCrossing(spans: Spans, scores: Float32Array, count: number): number[] {
  const taken: number[] = [];
  const farthestEnd = new Map<number, number>();
  const earliestStart = new Map<number, number>();
  for (const index of [...scores.keys()].sort((a, b) => scores[b] - scores[a] || a - b)) {
    if (taken.length === count) break;
    const [start, end] = [spans.starts[index], spans.ends[index]];
    let crossing = false;
    for (let word = start; word <= end && !crossing; word++) {
      crossing =
        (word > start && (farthestEnd.get(word) ?? end) > end) ||
        (word < end && (earliestStart.get(word) ?? start) < start);
    }
    if (crossing) continue;
    taken.push(index);
    farthestEnd.set(start, Math.max(end, farthestEnd.get(start) ?? end));
    earliestStart.set(end, Math.min(start, earliestStart.get(end) ?? start));
  }
  return rising(taken);
}

export const BINS = 10;

/** Lee et al.'s bins: 0, 1, 2, 3, 4, 5–7, 8–15, 16–31, 32–63, 64 and more. */
export function bin(distance: number): number {
  return distance <= 4 ? distance : Math.min(BINS - 1, 34 - Math.clz32(distance));
}
