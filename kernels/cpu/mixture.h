// A constant sparse matrix, whose rows are weighted sums of the rows of a table: src/tensor/sparse-matrix.ts.
#pragma once
#include "call.h"

class Mixture {
  const Indices firstEntries, indices;
  const Matrix weights;

 public:
  const int rows, columns;

  explicit Mixture(const Call& mixture) : Mixture(mixture.part("entries"), mixture.number("columns")) {}

  Mixture(const Call& entries, int columns)
      : firstEntries(entries.indices("firstEntries")),
        indices(entries.indices("indices")),
        weights(entries.floats("weights")),
        rows(firstEntries.size - 1),
        columns(columns) {
    require(rows >= 0 && firstEntries.allBelow(indices.size + 1), "firstEntries");
    require(indices.size == weights.columns && indices.allBelow(columns), "indices");
  }

  // sum = start + this row × table, where no `start` means zeros.
  void gather(int row, Matrix table, const float* start, float* sum) const {
    const int first = firstEntries[row], after = firstEntries[row + 1];
    forEachStrip(table.columns, [&](int column, auto vectors, int last) {
      constexpr int VECTORS = vectors.value;
      Vector totals[VECTORS];
      UNROLLED(int at = 0; at < VECTORS; at++) {
        totals[at] = start ? load(start + column + at * LANES, at + 1 < VECTORS ? LANES : last) : Vector{};
      }
      for (int entry = first; entry < after; entry++) {
        const float* const values = table[indices[entry]] + column;
        UNROLLED(int at = 0; at < VECTORS; at++) {
          totals[at] += weights.data[entry] * load(values + at * LANES, at + 1 < VECTORS ? LANES : last);
        }
      }
      UNROLLED(int at = 0; at < VECTORS; at++) {
        store(sum + column + at * LANES, totals[at], at + 1 < VECTORS ? LANES : last);
      }
    });
  }

  // The adjoint of `gather`.
  void scatter(int row, const float* values, Matrix table) const {
    for (int entry = firstEntries[row]; entry < firstEntries[row + 1]; entry++) {
      addScaled(table[indices[entry]], values, weights.data[entry], table.columns);
    }
  }
};

inline void mix(const Call& call) {
  const Mixture mixture(call.part("mixture"));
  const Matrix dense = call.matrix("dense");
  const bool transposed = call.flag("transposed");
  require(dense.rows == (transposed ? mixture.rows : mixture.columns), "dense");
  const Matrix result = transposed ? call.zeros("result", mixture.columns, dense.columns)
                                   : call.matrix("result", mixture.rows, dense.columns);
  for (int row = 0; row < mixture.rows; row++) {
    if (transposed) mixture.scatter(row, dense[row], result);
    else mixture.gather(row, dense, nullptr, result[row]);
  }
}
