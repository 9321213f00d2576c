// result = `SpanSums` of src/tensor/mixtures.ts × table + addend, then perhaps a relu.
// A thread takes one column of the spans that start at one item.
#include "common.h"

KERNEL spanSumsForward(const int* __restrict__ firstRows, const int* __restrict__ follows, int parts, int rows,
                       const float* __restrict__ table, const float* __restrict__ addend, int rectify,
                       float* __restrict__ result, int count, int columns) {
  if (threadInGrid() >= count) return;
  const int start = threadInGrid() / columns, column = threadInGrid() % columns;
  const auto part = [&](int item, int index) { return table[(item * parts + index) * columns + column]; };
  const int first = firstRows[start], after = min(rows, firstRows[start + 1]);
  const float asStart = part(start, 0), before = parts == 3 && follows[start] ? part(start - 1, 2) : 0.0f;
#pragma unroll 4
  for (int row = first < 0 ? 0 : first; row < after; row++) {
    const int end = start + row - first, cell = row * columns + column;
    float sum = asStart + part(end, 1);
    if (parts == 3) sum += (part(end, 2) - before) / (end - start + 1);
    if (addend) sum += addend[cell];
    result[cell] = rectify ? relu(sum) : sum;
  }
}
