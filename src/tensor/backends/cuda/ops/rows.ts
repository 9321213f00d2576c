// Gathering rows, and adding them up. Whatever would scatter is sorted by its target on the host, and then gathers:
// that needs no atomic additions, whose order would change the last digits from run to run.
import { columnsOf, type Tensor } from "../../../library.js";
import type { SparseEntries } from "../../../sparse-matrix.js";
import { customOp } from "../../../tape.js";
import { Kernel } from "../kernel.js";
import { addressIfAny, addressOf, requireBelow, requireThat, tensors, withScratch, withUploaded } from "../tensors.js";
import { reduce } from "./generic.js";

const takeKernel = new Kernel("take-rows");
export const mixKernel = new Kernel("mix");
const [poolForward, poolBackward] = [new Kernel("max-pool-forward"), new Kernel("max-pool-backward")];

/** One thread adds a row's entries one after another. A feature's row may have thousands, and is cut into pieces. */
const LONGEST_WHOLE_ROW = 128;

/** Without weights, each entry is 1. */
export type Entries = Omit<SparseEntries, "weights"> & { weights?: Float32Array };

export function sumOfRows(matrix: Tensor): Tensor {
  const result = tensors.empty([columnsOf(matrix)]);
  reduce("sum", 1, matrix.shape[0], result.size, addressOf(result), addressOf(matrix));
  return result;
}

/** With `others`, each row is multiplied by the one that they name. */
export function takeRows(table: Tensor, indices: Int32Array, others?: Int32Array): Tensor {
  const lists = others ? [indices, others] : [indices];
  for (const list of lists) requireBelow(list, table.shape[0], "indices");
  const result = tensors.empty([indices.length, columnsOf(table)]);
  withUploaded(lists, (at) =>
    takeKernel.eachCell({
      table: addressOf(table),
      indices: at[0],
      others: others && at[1],
      result: addressOf(result),
      count: result.size,
      columns: columnsOf(table),
    }),
  );
  return result;
}

/** Where each key's entries start once they are sorted by key, and then where they end. */
export function firstOfEachKey(keys: Int32Array, count: number): Int32Array {
  requireBelow(keys, count, "indices");
  const firsts = new Int32Array(count + 1);
  for (let at = 0; at < keys.length; at++) firsts[keys[at] + 1]++;
  for (let key = 0; key < count; key++) firsts[key + 1] += firsts[key];
  return firsts;
}

/** The two sides of a block of pairs are each scattered three times. */
const sorted = new WeakMap<Int32Array, Entries>();

/** For each of `count` keys, the places in `keys` that have it. */
export function placesByKey(keys: Int32Array, count: number): Entries {
  const known = sorted.get(keys);
  if (known?.firstEntries.length === count + 1) return known;
  const firstEntries = firstOfEachKey(keys, count);
  const next = firstEntries.slice();
  const indices = new Int32Array(keys.length);
  for (let at = 0; at < keys.length; at++) indices[next[keys[at]]++] = at;
  sorted.set(keys, { firstEntries, indices });
  return { firstEntries, indices };
}

/** The first entry of each piece, and the first piece of each row. Nothing, if no row is long. */
function cutIntoPieces(firstEntries: Int32Array): [Int32Array, Int32Array] | undefined {
  const rows = firstEntries.length - 1;
  let longest = 0;
  for (let row = 0; row < rows; row++) longest = Math.max(longest, firstEntries[row + 1] - firstEntries[row]);
  if (longest <= LONGEST_WHOLE_ROW) return undefined;
  const length = Math.max(LONGEST_WHOLE_ROW / 2, Math.ceil(Math.sqrt(longest)));
  const [ofPieces, ofRows] = [
    new Int32Array(rows + 1 + Math.ceil(firstEntries[rows] / length)),
    new Int32Array(rows + 1),
  ];
  let pieces = 0;
  for (let row = 0; row < rows; row++) {
    for (let entry = firstEntries[row]; entry < firstEntries[row + 1]; entry += length) ofPieces[pieces++] = entry;
    ofRows[row + 1] = pieces;
  }
  ofPieces[pieces] = firstEntries[rows];
  return [ofPieces.subarray(0, pieces + 1), ofRows];
}

export interface Finish {
  /** Where to write, in place of a new tensor. */
  into?: Tensor;
  addend?: Tensor;
  rectify?: boolean;
}

export function sparseTimes({ firstEntries, indices, weights }: Entries, table: Tensor, finish: Finish = {}): Tensor {
  const columns = columnsOf(table);
  const result = finish.into ?? tensors.empty([firstEntries.length - 1, columns]);
  const pieces = cutIntoPieces(firstEntries);
  const arrays = [indices, weights ?? new Float32Array(0), ...(pieces ?? [firstEntries])];
  withUploaded(arrays, (at) => {
    const whole = {
      firstEntries: at[2],
      lastEntries: undefined,
      indices: at[0] as number | undefined,
      weights: weights && at[1],
      table: addressOf(table),
      addend: addressIfAny(finish.addend),
      rectify: finish.rectify ?? false,
      result: addressOf(result),
      count: result.size,
      columns,
    };
    if (!pieces) return mixKernel.eachCell(whole);
    const count = (pieces[0].length - 1) * columns;
    withScratch(count, (sums) => {
      mixKernel.eachCell({ ...whole, addend: undefined, rectify: false, result: sums, count });
      mixKernel.eachCell({ ...whole, firstEntries: at[3], indices: undefined, weights: undefined, table: sums });
    });
  });
  return result;
}

export function scatterRows(rows: Tensor, indices: Int32Array, count: number): Tensor {
  requireThat(indices.length === rows.shape[0], "indices");
  return sparseTimes(placesByKey(indices, count), rows);
}

export function maxPool(input: Tensor, segments: Int32Array): Tensor {
  requireThat(segments.length === input.shape[0] && segments.length > 0, "segments");
  const [runs, columns] = [segments[segments.length - 1] + 1, columnsOf(input)];
  const [firstRows, count] = [firstOfEachKey(segments, runs), runs * columns];
  return customOp([input], () => {
    const [value, winners] = [tensors.empty([runs, columns]), tensors.empty([runs, columns])];
    const shared = { winners: addressOf(winners), count, columns };
    withUploaded([firstRows], ([at]) =>
      poolForward.eachCell({ ...shared, input: addressOf(input), firstRows: at, result: addressOf(value) }),
    );
    return {
      value,
      saved: [winners],
      backward(gradient) {
        const atInput = tensors.empty(input.shape);
        withUploaded([firstRows], ([at]) =>
          poolBackward.eachCell({
            ...shared,
            gradient: addressOf(gradient),
            firstRows: at,
            atInput: addressOf(atInput),
          }),
        );
        return [atInput];
      },
    };
  });
}
