// A mixture times a table: by a kernel of its own where the mixture is regular, and else entry by entry.
import { columnsOf, type Tensor } from "../../../library.js";
import { ChosenSums, RangeSums, RunningSums, SpanSums } from "../../../mixtures.js";
import type { Mixture } from "../../../sparse-matrix.js";
import { Kernel } from "../kernel.js";
import { addressesOf, addressIfAny, addressOf, requireBelow, requireThat, tensors, withUploaded } from "../tensors.js";
import { type Entries, type Finish, firstOfEachKey, mixKernel, placesByKey, sparseTimes } from "./rows.js";

const [runningSumsKernel, chosenSumsKernel] = [new Kernel("running-sums"), new Kernel("chosen-sums")];
const [spansForward, spansBackward] = [new Kernel("span-sums-forward"), new Kernel("span-sums-backward")];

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

function rangeSumsTimes({ starts, ends, rows }: RangeSums, table: Tensor): Tensor {
  for (const list of [starts, ends]) requireBelow(list, table.shape[0], "indices");
  requireThat(ends.length === rows, "ends");
  const result = tensors.empty([rows, columnsOf(table)]);
  withUploaded([starts, ends], (at) =>
    mixKernel.eachCell({
      firstEntries: at[0],
      lastEntries: at[1],
      indices: undefined,
      weights: undefined,
      table: addressOf(table),
      addend: undefined,
      rectify: false,
      result: addressOf(result),
      count: result.size,
      columns: columnsOf(table),
    }),
  );
  return result;
}

function chosenSumsTimes(mixture: ChosenSums, dense: Tensor, transposed: boolean, { addend, rectify }: Finish): Tensor {
  const [{ parts, rows }, columns] = [mixture, columnsOf(dense)];
  for (const { indices } of parts) requireThat(indices.length === rows, "indices");
  const result = tensors.empty([transposed ? mixture.columns : rows, columns]);
  const starts = [0, parts[0].size, parts[0].size + parts[1].size];
  if (transposed) {
    for (const [part, { size, indices }] of parts.entries()) {
      const into = tensors.view(result, starts[part] * columns, [size, columns]);
      sparseTimes(placesByKey(indices, size), dense, { into }).dispose();
    }
    return result;
  }
  for (const { size, indices } of parts) requireBelow(indices, size, "indices");
  withUploaded(
    parts.map(({ indices }) => indices),
    (at) =>
      chosenSumsKernel.eachCell({
        first: at[0],
        second: at[1],
        third: at[2],
        secondStart: starts[1],
        thirdStart: starts[2],
        table: addressOf(dense),
        addend: addressIfAny(addend),
        rectify: rectify ?? false,
        result: addressOf(result),
        count: result.size,
        columns,
      }),
  );
  return result;
}

export function mix(mixture: Mixture, dense: Tensor, transposed: boolean, finish?: Finish): Tensor {
  requireThat(dense.shape[0] === (transposed ? mixture.rows : mixture.columns), "dense");
  if (mixture instanceof SpanSums) return spanSumsTimes(mixture, dense, transposed, finish ?? {});
  if (mixture instanceof ChosenSums) return chosenSumsTimes(mixture, dense, transposed, finish ?? {});
  if (mixture instanceof RunningSums && !finish) return runningSumsTimes(mixture, dense, transposed);
  if (mixture instanceof RangeSums && !finish && !transposed) return rangeSumsTimes(mixture, dense);
  if (!transposed) requireBelow(mixture.entries.indices, mixture.columns, "indices");
  return sparseTimes(transposed ? transposedEntries(mixture) : mixture.entries, dense, finish);
}
