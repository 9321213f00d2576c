// Mixtures that follow from far fewer numbers than they have entries. A card's kernels read those numbers, so the host
// never has to list, sort and upload the entries. Other backends ask for them.
import { type Mixture, type SparseEntries, SparseMatrix } from "./sparse-matrix.js";

abstract class RegularMixture implements Mixture {
  private listed?: SparseEntries;

  constructor(
    readonly rows: number,
    readonly columns: number,
  ) {}

  get entries(): SparseEntries {
    this.listed ??= this.list();
    return this.listed;
  }

  protected abstract list(): SparseEntries;
}

/** Each row sums the table's rows from its start to its end, the end included. */
export class RangeSums extends RegularMixture {
  constructor(
    readonly starts: Int32Array,
    readonly ends: Int32Array,
    columns: number,
  ) {
    super(starts.length, columns);
  }

  protected list(): SparseEntries {
    const { starts, ends, rows } = this;
    const size = starts.reduce((sum, start, row) => sum + ends[row] - start + 1, 0);
    const matrix = new SparseMatrix(rows, this.columns, size);
    for (let row = 0; row < rows; row++) {
      for (let column = starts[row]; column <= ends[row]; column++) matrix.add(row, column, 1);
    }
    return matrix.entries;
  }
}

/** One part of a table, and the row of that part that each row of a mixture takes. */
export interface Chosen {
  size: number;
  indices: Int32Array;
}

/** Each row sums one row from each of a table's three parts, which follow one another. */
export class ChosenSums extends RegularMixture {
  constructor(readonly parts: [Chosen, Chosen, Chosen]) {
    super(parts[0].indices.length, parts[0].size + parts[1].size + parts[2].size);
  }

  protected list(): SparseEntries {
    const { rows } = this;
    const [first, second, third] = this.parts;
    const matrix = new SparseMatrix(rows, this.columns, 3 * rows);
    for (let row = 0; row < rows; row++) {
      matrix.add(row, first.indices[row], 1);
      matrix.add(row, first.size + second.indices[row], 1);
      matrix.add(row, first.size + second.size + third.indices[row], 1);
    }
    return matrix.entries;
  }
}

/** [items, items]: sums each item with those before it in its sequence. */
export class RunningSums extends RegularMixture {
  /** `firsts` has each sequence's first item, and then the number of items. */
  constructor(readonly firsts: Int32Array) {
    super(firsts[firsts.length - 1], firsts[firsts.length - 1]);
  }

  protected list(): SparseEntries {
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
export class SpanSums extends RegularMixture {
  /**
   * The spans that start at item i are the rows from `firstRows[i]` up to `firstRows[i + 1]`, and end at i, i + 1 and so
   * on. No item's spans reach less far than those of the one before. Rows outside 0 to `rows` are left out.
   * `follows` is 1 for each item that is not the first of its sequence.
   */
  constructor(
    rows: number,
    readonly firstRows: Int32Array,
    readonly follows: Int32Array,
    readonly parts: number,
  ) {
    super(rows, follows.length * parts);
  }

  protected list(): SparseEntries {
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
