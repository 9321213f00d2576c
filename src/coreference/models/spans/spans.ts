// Lists of spans, and the ways of choosing among them. Pure functions.
import type { Span } from "../../corpus/document.js";
import { highest } from "../highest.js";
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
  const [starts, ends] = [new Int32Array(count), new Int32Array(count)];
  let index = 0;
  for (const sentence of sentences) {
    const after = sentence.start + sentence.length;
    for (let start = sentence.start; start < after; start++) {
      const afterEnds = start + widest(after - start);
      for (let end = start; end < afterEnds; end++) {
        starts[index] = start;
        ends[index++] = end;
      }
    }
  }
  return { starts, ends };
}

/** The spans at `indices`, which must rise. */
export function selectSpans({ starts, ends }: Spans, indices: number[]): Spans {
  return {
    starts: new Int32Array(indices.map((at) => starts[at])),
    ends: new Int32Array(indices.map((at) => ends[at])),
  };
}

export function spansFromList(list: Span[]): Spans {
  return { starts: new Int32Array(list.map((span) => span[0])), ends: new Int32Array(list.map((span) => span[1])) };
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

/** The index of a span, or of the first that would come after it. */
export function placeOfSpan({ starts, ends }: Spans, start: number, end: number): number {
  let first = 0;
  for (let after = starts.length; first < after; ) {
    const middle = (first + after) >> 1;
    if (starts[middle] < start || (starts[middle] === start && ends[middle] < end)) first = middle + 1;
    else after = middle;
  }
  return first;
}

/** The indices of the annotated mentions among `spans`, in no order. */
export function goldIndices({ clusters }: Example, spans: Spans): number[] {
  const indices: number[] = [];
  for (const cluster of clusters) {
    for (const [start, end] of cluster) {
      const index = placeOfSpan(spans, start, end);
      if (spans.starts[index] === start && spans.ends[index] === end) indices.push(index);
    }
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

/** The indices of the best `count` scores above `floor`, best first. */
export function bestIndices(scores: Float32Array, count: number, floor = -Infinity): number[] {
  let passing = 0;
  for (let index = 0; index < scores.length; index++) if (scores[index] > floor) passing++;
  const cut = passing > count ? highest(scores, count) : floor;
  const indices = indicesAbove(scores, cut).sort((a, b) => scores[b] - scores[a] || a - b);
  // Of those that tie at the cut, the earliest are taken.
  for (let index = 0; indices.length < Math.min(count, passing); index++) {
    if (scores[index] === cut) indices.push(index);
  }
  return indices;
}

export function crosses([start, end]: Span, [otherStart, otherEnd]: Span): boolean {
  return start < otherStart
    ? otherStart <= end && end < otherEnd
    : otherStart < start && start <= otherEnd && otherEnd < end;
}

/** Lee et al.'s pruning: the best spans in turn, passing over any that crosses one already taken. */
export function bestWithoutCrossing(spans: Spans, scores: Float32Array, count: number): number[] {
  // Sorting all spans would take longer than the rest of a step on a card, and the first few nearly always suffice.
  for (let considered = 3 * count; ; considered *= 3) {
    const taken = takeWithoutCrossing(spans, bestIndices(scores, considered), count);
    if (taken.length === count || considered >= scores.length) return rising(taken);
  }
}

function takeWithoutCrossing({ starts, ends }: Spans, order: number[], count: number): number[] {
  const words = ends.reduce((last, end) => Math.max(last, end), 0) + 1;
  const [farthestEnd, earliestStart] = [new Int32Array(words), new Int32Array(words).fill(words)];
  const taken: number[] = [];
  for (const index of order) {
    if (taken.length === count) break;
    const [start, end] = [starts[index], ends[index]];
    let crossing = false;
    for (let word = start; word <= end && !crossing; word++) {
      crossing = (word > start && farthestEnd[word] > end) || (word < end && earliestStart[word] < start);
    }
    if (crossing) continue;
    taken.push(index);
    farthestEnd[start] = Math.max(end, farthestEnd[start]);
    earliestStart[end] = Math.min(start, earliestStart[end]);
  }
  return taken;
}

export const BINS = 10;

/** Lee et al.'s bins: 0, 1, 2, 3, 4, 5–7, 8–15, 16–31, 32–63, 64 and more. */
export function bin(distance: number): number {
  return distance <= 4 ? distance : Math.min(BINS - 1, 34 - Math.clz32(distance));
}
