// Taking, adding up and pooling whole rows.
#pragma once
#include <cmath>

#include "call.h"

inline void takeRows(const Call& call) {
  const Matrix table = call.matrix("table");
  const Indices indices = call.indices("indices");
  require(indices.allBelow(table.rows), "indices");
  const Matrix result = call.matrix("result", indices.size, table.columns);
  for (int row = 0; row < indices.size; row++) copyRow(table[indices[row]], table.columns, result[row]);
}

inline void scatterRows(const Call& call) {
  const Matrix rows = call.matrix("rows"), result = call.zeros("result", call.matrix("result").rows, rows.columns);
  const Indices indices = call.indices("indices");
  require(indices.size == rows.rows && indices.allBelow(result.rows), "indices");
  for (int row = 0; row < rows.rows; row++) addScaled(result[indices[row]], rows[row], 1, rows.columns);
}

inline void sumOfRows(const Call& call) {
  const Matrix rows = call.matrix("rows");
  addRowsUp(rows, call.zeros("result", 1, rows.columns).data);
}

// The column-wise maximum of each run of rows. `winners` gets the row that holds it, as an integer's bits.
inline void maxPool(const Call& call) {
  const Matrix rows = call.matrix("rows");
  const Indices segments = call.indices("segments");
  require(segments.size == rows.rows && rows.rows > 0, "segments");
  const int count = segments[rows.rows - 1] + 1, columns = rows.columns;
  require(segments.allBelow(count), "segments");
  const Matrix result = call.zeros("result", count, columns), winners = call.zeros("winners", count, columns);
  for (int row = 0; row < rows.rows; row++) {
    const int starts = row == 0 || segments[row] != segments[row - 1] ? -1 : 0;
    float *const best = result[segments[row]], *const winner = winners[segments[row]];
    for (int at = 0; at < columns; at += LANES) {
      const int left = columns - at;
      const Vector value = load(rows[row] + at, left), sofar = load(best + at, left);
      const Integers wins = (value > sofar) | (value != value) | starts;
      store(best + at, wins ? value : sofar, left);
      store(winner + at, (Vector)(wins ? row + Integers{} : (Integers)load(winner + at, left)), left);
    }
  }
}

inline void maxPoolBackward(const Call& call) {
  const Matrix gradient = call.matrix("gradient"), winners = call.matrix("winners", gradient.rows, gradient.columns);
  const Matrix atRows = call.zeros("result", call.matrix("result").rows, gradient.columns);
  for (int run = 0; run < gradient.rows; run++) {
    const Indices rows{reinterpret_cast<int32_t*>(winners[run]), gradient.columns};
    require(rows.allBelow(atRows.rows), "winners");
    for (int column = 0; column < rows.size; column++) atRows[rows[column]][column] = gradient[run][column];
  }
}
