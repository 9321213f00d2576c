// Hands each maximum's gradient to the row that had it, and zero to the rest of its run. A thread a maximum.
#include "common.h"

KERNEL maxPoolBackward(const float* __restrict__ gradient, const int* __restrict__ firstRows,
                       const int* __restrict__ winners, float* __restrict__ atInput, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int run = cell / columns, column = cell % columns, after = firstRows[run + 1], winner = winners[cell];
  const float slope = gradient[cell];
  for (int row = firstRows[run]; row < after; row++) atInput[row * columns + column] = row == winner ? slope : 0.0f;
}
