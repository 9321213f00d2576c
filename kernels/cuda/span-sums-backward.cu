// result = the transpose of `SpanSums` in src/tensor/mixtures.ts × gradient. A thread takes one column of one item.
#include "common.h"

KERNEL spanSumsBackward(const int* __restrict__ firstRows, const int* __restrict__ follows, int parts, int rows,
                        const float* __restrict__ gradient, float* __restrict__ result, int count, int columns) {
  if (threadInGrid() >= count) return;
  const int item = threadInGrid() / columns, column = threadInGrid() % columns;
  const auto at = [&](int row) { return row >= 0 && row < rows ? gradient[row * columns + column] : 0.0f; };

  float asStart = 0, asEnd = 0, asSum = 0;
  const int own = firstRows[item], next = firstRows[item + 1];
#pragma unroll 8
  for (int row = own; row < next; row++) asStart += at(row);

  // The earliest start whose spans reach this item. It is found first, so that the reads below do not wait for each other.
  int earliest = 0;
  for (int latest = item; earliest < latest;) {
    const int middle = (earliest + latest) / 2;
    if (middle + firstRows[middle + 1] - firstRows[middle] > item) latest = middle;
    else earliest = middle + 1;
  }
#pragma unroll 8
  for (int start = earliest; start <= item; start++) {
    const float value = at(firstRows[start] + item - start);
    asEnd += value;
    asSum += __fdividef(value, item - start + 1);
  }

  float* const cells = result + item * parts * columns + column;
  cells[0] = asStart;
  cells[columns] = asEnd;
  if (parts < 3) return;
  const int after = item + 1 < count / columns && follows[item + 1] ? firstRows[item + 2] : next;
#pragma unroll 8
  for (int row = next; row < after; row++) asSum -= __fdividef(at(row), row - next + 1);
  cells[2 * columns] = asSum;
}
