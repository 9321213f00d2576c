// The column-wise maximum of each run of rows, and the first row that has it. A thread a cell of the result.
#include "common.h"

KERNEL maxPoolForward(const float* __restrict__ input, const int* __restrict__ firstRows, float* __restrict__ result,
                      int* __restrict__ winners, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int run = cell / columns, column = cell % columns, after = firstRows[run + 1];
  int winner = firstRows[run];
  float best = input[winner * columns + column];
#pragma unroll 4
  for (int row = winner + 1; row < after; row++) {
    const float value = input[row * columns + column];
    if (value > best || value != value) best = value, winner = row;
  }
  result[cell] = best;
  winners[cell] = winner;
}
