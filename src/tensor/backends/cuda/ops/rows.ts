// Gathering rows, and adding them up. Whatever would scatter is sorted by its target on the host, and then gathers:
// that needs no atomic additions, whose order would change the last digits from run to run.
import { columnsOf, type Tensor } from "../../../library.js";
import { RunningSums, SpanSums } from "../../../span-mixtures.js";
import type { Mixture, SparseEntries } from "../../../sparse-matrix.js";
import { customOp } from "../../../tape.js";
import { Kernel } from "../kernel.js";
import {
  addressesOf,
  addressIfAny,
  addressOf,
  requireBelow,
  requireThat,
  tensors,
  withScratch,
  withUploaded,
} from "../tensors.js";
import { reduce } from "./generic.js";

const takeKernel = new Kernel("take-rows");
const mixKernel = new Kernel("mix");
const runningSumsKernel = new Kernel("running-sums");
const [spansForward, spansBackward] = [new Kernel("span-sums-forward"), new Kernel("span-sums-backward")];
const [poolForward, poolBackward] = [new Kernel("max-pool-forward"), new Kernel("max-pool-backward")];

/** One thread adds a row's entries one after another. A feature's row may have thousands, and is cut into pieces. */
const LONGEST_WHOLE_ROW = 128;

/** Without weights, each entry is 1. */
type Entries = Omit<SparseEntries, "weights"> & { weights?: Float32Array };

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
function firstOfEachKey(keys: Int32Array, count: number): Int32Array {
  requireBelow(keys, count, "indices");
  const firsts = new Int32Array(count + 1);
  for (let at = 0; at < keys.length; at++) firsts[keys[at] + 1]++;
  for (let key = 0; key < count; key++) firsts[key + 1] += firsts[key];
  return firsts;
}

/** For each of `count` keys, the places in `keys` that have it. */
export function placesByKey(keys: Int32Array, count: number): Entries {
  const firstEntries = firstOfEachKey(keys, count);
  const [next, indices] = [firstEntries.slice(), new Int32Array(keys.length)];
  for (let at = 0; at < keys.length; at++) indices[next[keys[at]]++] = at;
  return { firstEntries, indices };
}

/** Fresh arrays of this size would cost more than filling them, and these are uploaded at once. */
let transposedMemory = new ArrayBuffer(0);

function transposedEntries({ entries, rows, columns }: Mixture): Entries {
  const { firstEntries: firstOfRow, indices: keys, weights: given } = entries;
  if (transposedMemory.byteLength < 8 * keys.length) transposedMemory = new ArrayBuffer(16 * keys.length);
  const indices = new Int32Array(transposedMemory, 0, keys.length);
  const weights = new Float32Array(transposedMemory, 4 * keys.length, keys.length);
  const firstEntries = firstOfEachKey(keys, columns);
  const next = firstEntries.slice();
  for (let row = 0, entry = 0; row < rows; row++) {
    for (const after = firstOfRow[row + 1]; entry < after; entry++) {
      const place = next[keys[entry]]++;
      indices[place] = row;
      weights[place] = given[entry];
    }
  }
  return { firstEntries, indices, weights };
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

interface Finish {
  addend?: Tensor;
  rectify?: boolean;
}

function sparseTimes({ firstEntries, indices, weights }: Entries, table: Tensor, finish: Finish = {}): Tensor {
  const columns = columnsOf(table);
  const result = tensors.empty([firstEntries.length - 1, columns]);
  const pieces = cutIntoPieces(firstEntries);
  const arrays = [indices, weights ?? new Float32Array(0), ...(pieces ?? [firstEntries])];
  withUploaded(arrays, (at) => {
    const whole = {
      firstEntries: at[2],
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

function runningSumsTimes({ firsts }: RunningSums, table: Tensor, transposed: boolean): Tensor {
  requireBelow(firsts, table.shape[0] + 1, "firsts");
  const [result, columns] = [tensors.empty(table.shape), columnsOf(table)];
  const args = { ...addressesOf({ table, result }), transposed, count: (firsts.length - 1) * columns, columns };
  withUploaded([firsts], ([at]) => runningSumsKernel.eachCell({ ...args, firsts: at }));
  return result;
}

function spanSumsTimes(mixture: SpanSums, dense: Tensor, transposed: boolean, { addend, rectify }: Finish): Tensor {
  const { firstRows, follows, parts, rows } = mixture;
  const [items, columns] = [follows.length, columnsOf(dense)];
  let fits = firstRows.length === items + 1 && !follows[0] && firstRows[0] <= 0 && firstRows[items] >= rows;
  for (let item = 0; item < items; item++) fits &&= item + firstRows[item + 1] - firstRows[item] <= items;
  requireThat(fits, "these spans");
  const result = tensors.empty([transposed ? mixture.columns : rows, columns]);
  withUploaded([firstRows, follows], (at) =>
    (transposed ? spansBackward : spansForward).eachCell({
      firstRows: at[0],
      follows: at[1],
      parts,
      rows,
      table: addressOf(dense),
      gradient: addressOf(dense),
      addend: addressIfAny(addend),
      rectify: rectify ?? false,
      result: addressOf(result),
      count: items * columns,
      columns,
    }),
  );
  return result;
}

export function mix(mixture: Mixture, dense: Tensor, transposed: boolean, finish?: Finish): Tensor {
  requireThat(dense.shape[0] === (transposed ? mixture.rows : mixture.columns), "dense");
  if (mixture instanceof SpanSums) return spanSumsTimes(mixture, dense, transposed, finish ?? {});
  if (mixture instanceof RunningSums && !finish) return runningSumsTimes(mixture, dense, transposed);
  if (!transposed) requireBelow(mixture.entries.indices, mixture.columns, "indices");
  return sparseTimes(transposed ? transposedEntries(mixture) : mixture.entries, dense, finish);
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
