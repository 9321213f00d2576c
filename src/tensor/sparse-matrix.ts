/** Compressed rows: row r has the entries from `firstEntries[r]` up to `firstEntries[r + 1]`. */
export interface SparseEntries {
  firstEntries: Int32Array;
  /** Each entry's column. */
  indices: Int32Array;
  weights: Float32Array;
}

/** A constant matrix with few entries. One product with it does the work of several gathers and additions. */
export interface Mixture {
  readonly rows: number;
  readonly columns: number;
  readonly entries: SparseEntries;
}

/** A mixture that is filled entry by entry. */
export class SparseMatrix implements Mixture {
  private readonly firstEntries: Int32Array;
  private readonly indices: Int32Array;
  private readonly weights: Float32Array;
  private size = 0;
  private startedRows = 0;

  constructor(
    readonly rows: number,
    readonly columns: number,
    capacity: number,
  ) {
    this.firstEntries = new Int32Array(rows + 1);
    this.indices = new Int32Array(capacity);
    this.weights = new Float32Array(capacity);
  }

  /** Rows must come in order. */
  add(row: number, column: number, weight: number): void {
    while (this.startedRows <= row) this.firstEntries[this.startedRows++] = this.size;
    this.indices[this.size] = column;
    this.weights[this.size++] = weight;
  }

  get entries(): SparseEntries {
    return {
      firstEntries: this.firstEntries.fill(this.size, this.startedRows),
      indices: this.indices.subarray(0, this.size),
      weights: this.weights.subarray(0, this.size),
    };
  }
}

/** The mixture of just these rows. */
export function withRows({ entries, columns }: Mixture, rows: Int32Array): Mixture {
  const { firstEntries, indices, weights } = entries;
  const result = new SparseMatrix(rows.length, columns, indices.length);
  for (const [index, row] of rows.entries()) {
    for (let entry = firstEntries[row]; entry < firstEntries[row + 1]; entry++) {
      result.add(index, indices[entry], weights[entry]);
    }
  }
  return result;
}
