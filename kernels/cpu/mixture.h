// A constant sparse matrix, whose rows are weighted sums of the rows of a table. See SparseMatrix in src/tensor.
#pragma once
#include "call.h"

class Mixture {
  // Each entry's row and column, in order of rows.
  const Indices positions;
  const float* const weights;
  std::vector<int> firstEntries;

 public:
  const int rows, columns;

  explicit Mixture(const Call& call)
      : positions(call.indices("positions")),
        weights(call.floats("weights").data),
        rows(call.number("rows")),
        columns(call.number("columns")) {
    const int entries = call.floats("weights").columns;
    require(rows >= 0 && positions.size == 2 * int64_t(entries), "positions");
    firstEntries.assign(rows + 1, entries);
    for (int entry = 0, started = 0; entry < entries; entry++) {
      const int row = positions[2 * entry], column = positions[2 * entry + 1];
      require(row >= 0 && row >= started - 1 && row < rows && column >= 0 && column < columns, "positions");
      while (started <= row) firstEntries[started++] = entry;
    }
  }

  // sum = start + this row × table, where no `start` means zeros.
  void gather(int row, Matrix table, const float* start, float* sum) const {
    const int first = firstEntries[row], after = firstEntries[row + 1];
    for (int at = 0; at < table.columns; at += LANES) {
      const int count = table.columns - at;
      Vector total = start ? load(start + at, count) : Vector{};
      for (int entry = first; entry < after; entry++) {
        total += weights[entry] * load(table[positions[2 * entry + 1]] + at, count);
      }
      store(sum + at, total, count);
    }
  }

  // The adjoint of `gather`.
  void scatter(int row, const float* values, Matrix table) const {
    for (int entry = firstEntries[row]; entry < firstEntries[row + 1]; entry++) {
      addScaled(table[positions[2 * entry + 1]], values, weights[entry], table.columns);
    }
  }
};

inline void mix(const Call& call) {
  const Mixture mixture(call);
  const Matrix dense = call.matrix("dense");
  const bool transposed = call.flag("transposed");
  require(dense.rows == (transposed ? mixture.rows : mixture.columns), "dense");
  const Matrix result = transposed ? call.newZeros("result", mixture.columns, dense.columns)
                                   : call.newMatrix("result", mixture.rows, dense.columns);
  for (int row = 0; row < mixture.rows; row++) {
    if (transposed) mixture.scatter(row, dense[row], result);
    else mixture.gather(row, dense, nullptr, result[row]);
  }
}
