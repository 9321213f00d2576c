// The cheap ops between the fused ones. They are here so that a large matrix need not be copied to TensorFlow and back.
#pragma once
#include <cmath>

#include "call.h"

// `right` has the shape of `left`, or one row, or one column, or one value.
template <class Combine>
inline void combine(const Call& call, Combine both) {
  const Matrix left = call.matrix("left");
  Matrix right = call.matrix("right");
  if (right.rows == 1) right = right.repeated(left.rows);
  require(right.rows == left.rows && (right.columns == left.columns || right.columns == 1), "right");
  const Matrix result = call.newMatrix("result", left.rows, left.columns);
  for (int row = 0; row < left.rows; row++) {
    for (int at = 0; at < left.columns; at += LANES) {
      const int count = left.columns - at;
      const Vector other = right.columns == 1 ? splat(*right[row]) : load(right[row] + at, count);
      store(result[row] + at, both(load(left[row] + at, count), other), count);
    }
  }
}

inline void add(const Call& call) {
  combine(call, [](Vector a, Vector b) { return a + b; });
}

inline void times(const Call& call) {
  combine(call, [](Vector a, Vector b) { return a * b; });
}

// Copies `columns` columns from one matrix into another.
inline void copyColumns(const Call& call) {
  const Matrix from = call.matrix("from"), to = call.matrix("to");
  const int64_t fromColumn = call.number("fromColumn"), toColumn = call.number("toColumn");
  const int columns = call.number("columns");
  require(from.rows == to.rows && columns >= 0 && fromColumn >= 0 && toColumn >= 0, "columns");
  require(fromColumn + columns <= from.columns && toColumn + columns <= to.columns, "columns");
  copy(from.someColumns(fromColumn, columns), to.someColumns(toColumn, columns));
}

inline void takeRows(const Call& call) {
  const Matrix table = call.matrix("table");
  const Indices indices = call.indices("indices");
  require(indices.allBelow(table.rows), "indices");
  const Matrix result = call.newMatrix("result", indices.size, table.columns);
  for (int row = 0; row < indices.size; row++) std::copy_n(table[indices[row]], table.columns, result[row]);
}

inline void scatterRows(const Call& call) {
  const Matrix rows = call.matrix("rows"), result = call.newZeros("result", call.number("count"), rows.columns);
  const Indices indices = call.indices("indices");
  require(indices.size == rows.rows && indices.allBelow(result.rows), "indices");
  for (int row = 0; row < rows.rows; row++) addScaled(result[indices[row]], rows[row], 1, rows.columns);
}

inline void sumOfRows(const Call& call) {
  const Matrix rows = call.matrix("rows");
  addRowsUp(rows, call.newZeros("result", 1, rows.columns).data);
}

// The column-wise maximum of each run of rows, and the cell of `rows` that holds it.
inline void maxOfRuns(const Call& call) {
  const Matrix rows = call.matrix("rows");
  const Indices segments = call.indices("segments");
  require(segments.size == rows.rows && rows.rows > 0, "segments");
  const int count = segments[rows.rows - 1] + 1, columns = rows.columns;
  require(segments.allBelow(count), "segments");
  const Matrix result = call.newZeros("result", count, columns);
  int32_t* const winners = call.newIndices("winners", size_t(count) * columns);
  for (int row = 0; row < rows.rows; row++) {
    const bool starts = row == 0 || segments[row] != segments[row - 1];
    const float* const values = rows[row];
    float* const best = result[segments[row]];
    int32_t* const cells = winners + size_t(segments[row]) * columns;
    for (int column = 0; column < columns; column++) {
      const bool wins = starts | (values[column] > best[column]) | std::isnan(values[column]);
      best[column] = wins ? values[column] : best[column];
      cells[column] = wins ? row * columns + column : cells[column];
    }
  }
}
