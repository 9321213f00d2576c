// result[row] = table[indices[row]], and with `others` that ∘ table[others[row]]. A thread a cell.
#include "common.h"

KERNEL takeRows(const float* __restrict__ table, const int* __restrict__ indices, const int* __restrict__ others,
                float* __restrict__ result, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int row = cell / columns, column = cell % columns;
  const float value = table[indices[row] * columns + column];
  result[cell] = others ? value * table[others[row] * columns + column] : value;
}
