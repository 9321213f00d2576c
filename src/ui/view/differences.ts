// Long values, such as paths and models' names, often differ in a few characters. Those must never be the ones cut off.
import { distinct } from "../../support/collections.js";

/** A text up to this long is shown whole. */
const LONGEST_WHOLE = 32;
/** How much stays on either side of the difference. */
const CONTEXT = 8;

type Parts = [before: string, difference: string, after: string];

function sharedLength(texts: string[][], most: number): number {
  let length = 0;
  while (length < most && texts.every((text) => text[length] === texts[0][length])) length++;
  return length;
}

/** Splits any of `texts` around the part in which they differ. The shared ends of long ones are shortened. */
export function splitterOf(texts: string[]): (text: string) => Parts {
  const all = distinct(texts).map((text) => [...text]);
  if (all.length < 2 || all.every(({ length }) => length <= LONGEST_WHOLE)) return (text) => [text, "", ""];
  const shortest = all.reduce((least, { length }) => Math.min(least, length), Infinity);
  const start = sharedLength(all, shortest);
  const end = sharedLength(
    all.map((text) => text.toReversed()),
    shortest - start,
  );
  const [head, tail] = [all[0].slice(0, start), all[0].slice(all[0].length - end)];
  const before = start > CONTEXT + 1 ? `…${head.slice(-CONTEXT).join("")}` : head.join("");
  const after = end > CONTEXT + 1 ? `${tail.slice(0, CONTEXT).join("")}…` : tail.join("");
  return (text) => [before, [...text].slice(start, end === 0 ? undefined : -end).join(""), after];
}
