// `RunningSums` in src/tensor/mixtures.ts times `table`, or its transpose. A thread a column of a sequence.
#include "common.h"

KERNEL runningSums(const int* __restrict__ firsts, const float* __restrict__ table, int transposed,
                   float* __restrict__ result, int count, int columns) {
  if (threadInGrid() >= count) return;
  const int sequence = threadInGrid() / columns, first = firsts[sequence], length = firsts[sequence + 1] - first;
  const int step = transposed ? -columns : columns;
  const int start = (transposed ? first + length - 1 : first) * columns + threadInGrid() % columns;
  float sum = 0;
#pragma unroll 8
  for (int item = 0; item < length; item++) result[start + item * step] = sum += table[start + item * step];
}
