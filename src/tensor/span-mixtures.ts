// Two mixtures that follow from a few numbers an item. A card's kernels read those numbers, so the host never has to
// list, sort and upload tens of thousands of entries. Other backends ask for `entries`.
import { type Mixture, type SparseEntries, SparseMatrix } from "./sparse-matrix.js";

/** [items, items]: sums each item with those before it in its sequence. */
export class RunningSums implements Mixture {
  readonly rows: number;
  readonly columns: number;
  private listed?: SparseEntries;

  /** `firsts` has each sequence's first item, and then the number of items. */
  constructor(readonly firsts: Int32Array) {
    this.rows = this.columns = firsts[firsts.length - 1];
  }

  get entries(): SparseEntries {
    this.listed ??= this.list();
    return this.listed;
  }

  private list(): SparseEntries {
    const { firsts } = this;
    const lengths = firsts.subarray(1).map((after, sequence) => after - firsts[sequence]);
    const size = lengths.reduce((sum, length) => sum + (length * (length + 1)) / 2, 0);
    const matrix = new SparseMatrix(this.rows, this.columns, size);
    for (let sequence = 0; sequence < lengths.length; sequence++) {
      for (let item = firsts[sequence]; item < firsts[sequence + 1]; item++) {
        for (let earlier = firsts[sequence]; earlier <= item; earlier++) matrix.add(item, earlier, 1);
      }
    }
    return matrix.entries;
  }
}

/**
 * [spans, items × parts]. An item's parts are its row as a start, as an end and, where there are three, its running
 * sum: the difference of two of those, over the width, is a span's mean.
 */
export class SpanSums implements Mixture {
  readonly columns: number;
  private listed?: SparseEntries;

  /**
   * The spans that start at item i are the rows from `firstRows[i]` up to `firstRows[i + 1]`, and end at i, i + 1 and so
   * on. No item's spans reach less far than those of the one before. Rows outside 0 to `rows` are left out.
   * `follows` is 1 for each item that is not the first of its sequence.
   */
  constructor(
    readonly rows: number,
    readonly firstRows: Int32Array,
    readonly follows: Int32Array,
    readonly parts: number,
  ) {
    this.columns = follows.length * parts;
  }

  get entries(): SparseEntries {
    this.listed ??= this.list();
    return this.listed;
  }

  private list(): SparseEntries {
    const { rows, firstRows, follows, parts } = this;
    const matrix = new SparseMatrix(rows, this.columns, 4 * rows);
    for (let start = 0; start < follows.length; start++) {
      const after = Math.min(rows, firstRows[start + 1]);
      for (let row = Math.max(0, firstRows[start]); row < after; row++) {
        const end = start + row - firstRows[start];
        matrix.add(row, start * parts, 1);
        matrix.add(row, end * parts + 1, 1);
        if (parts < 3) continue;
        matrix.add(row, end * parts + 2, 1 / (end - start + 1));
        if (follows[start]) matrix.add(row, start * parts - 1, -1 / (end - start + 1));
      }
    }
    return matrix.entries;
  }
}
