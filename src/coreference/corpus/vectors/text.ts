// GloVe, word2vec and fastText text files: a word and its values on each line, with or without a "rows columns" header.

import { InputError, type Location } from "../../../support/errors.js";
import { streamLines } from "../../../support/files/text-stream.js";
import { excerpt } from "../formats/brackets.js";

export interface VectorTable {
  dimension: number;
  vectors: Map<string, Float32Array>;
}

interface Row {
  text: string;
  line: number;
}

const ROWS_TO_INSPECT = 20;
const NUMBER = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;

/** The commonest count of numbers at the end of a row, so that one odd row among the first does not decide. */
function findDimension(rows: Row[], file: string): number {
  const counts = rows.map(({ text }) => {
    const values = text.split(" ").slice(1);
    return values.length - 1 - values.findLastIndex((value) => !NUMBER.test(value));
  });
  const votes = (count: number): number => counts.filter((other) => other === count).length;
  const [dimension] = counts.toSorted((a, b) => votes(b) - votes(a) || b - a);
  if (dimension > 0) return dimension;
  const reason = 'these are not word vectors. Each line needs a word and its numbers, as in "cat 0.1 -0.2".';
  throw new InputError(reason, { file, line: rows[0]?.line });
}

/** Where the word ends: before the last `dimension` fields, since a word may hold spaces. */
function findWordEnd(text: string, dimension: number, location: Location): number {
  let fields = 0;
  for (let at = text.length - 1; at >= 0; at--) if (text.charCodeAt(at) === 32 && ++fields === dimension) return at;
  const reason = `the row ${excerpt(text)} has ${fields} values where the others have ${dimension}`;
  throw new InputError(`${reason}. Remove the row or, if the file is cut short, download it again.`, location);
}

function parseValues(text: string, location: Location): Float32Array {
  return Float32Array.from(text.split(" "), (value) => {
    if (NUMBER.test(value) && Number.isFinite(Math.fround(Number(value)))) return Number(value);
    throw new InputError(`${excerpt(value)} stands where a number such as -0.25 is needed.`, location);
  });
}

/** Holds only the `wanted` words in memory, but checks the length of every row. The first row of a word wins. */
export async function readTextVectors(file: string, wanted: Set<string>): Promise<VectorTable> {
  const vectors = new Map<string, Float32Array>();
  let header: { rows: number; dimension: number } | undefined;
  let dimension: number | undefined;
  let pending: Row[] = [];
  let rows = 0;
  const takePending = (): number => {
    dimension ??= header?.dimension ?? findDimension(pending.slice(0, ROWS_TO_INSPECT), file);
    for (const { text, line } of pending) {
      const end = findWordEnd(text, dimension, { file, line });
      const word = text.slice(0, end);
      if (/ [-+]?\d*\.\d+(e[-+]?\d+)?$/i.test(word)) {
        throw new InputError(`the row ${excerpt(text)} has more than ${dimension} values.`, { file, line });
      }
      if (!wanted.has(word) || vectors.has(word)) continue;
      // A copy of the word, since a piece of the line would keep the text around it in memory.
      vectors.set(structuredClone(word), parseValues(text.slice(end + 1), { file, line }));
    }
    pending = [];
    return dimension;
  };

  let line = 0;
  for await (const lines of streamLines(file)) {
    for (const raw of lines) {
      line++;
      const text = (raw.includes("\t") || raw.includes("  ") ? raw.replace(/[ \t]+/g, " ") : raw).trimEnd();
      if (text === "") continue;
      const counts = rows === 0 && !header ? /^ ?(\d+) ([1-9]\d*)$/.exec(text) : null;
      if (counts) {
        header = { rows: Number(counts[1]), dimension: Number(counts[2]) };
      } else {
        pending.push({ text, line });
        rows++;
      }
    }
    if (rows >= ROWS_TO_INSPECT) takePending();
  }
  const table = { dimension: takePending(), vectors };
  if (header && header.rows > rows) {
    const reason = `the header counts ${header.rows} rows, but there are ${rows}, so the file is cut short.`;
    throw new InputError(`${reason} If you cut it on purpose, correct or delete this line.`, { file, line: 1 });
  }
  return table;
}
