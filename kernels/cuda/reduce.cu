// Sums or maxima along the middle axis: [outer, length, inner] → [outer, parts, inner], where a part is `partLength` long.
// A block takes `width` neighbouring columns of one part, and its threads share the rows. `width` is a power of two.
#include "common.h"

struct Totals {
  float values[THREADS];
};

KERNEL reduce(const float* __restrict__ input, float* __restrict__ result, int resultStride, int isMax, int length,
              int inner, int width, int partLength, int parts) {
  SHARED(Totals, totals);
  const int strips = (inner + width - 1) / width;
  const int resultRow = blockIdx.x / strips, outer = resultRow / parts, first = resultRow % parts * partLength;
  const int column = blockIdx.x % strips * width + threadIdx.x % width;
  const int after = column < inner ? min(length, first + partLength) : 0;

  float total = isMax ? minusInfinity() : 0.0f;
#pragma unroll 4
  for (int row = first + threadIdx.x / width; row < after; row += THREADS / width) {
    const float value = input[(outer * length + row) * inner + column];
    total = isMax ? larger(total, value) : total + value;
  }
  for (int half = THREADS / 2; half >= width; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) totals.values[threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.x < half) {
      const float other = totals.values[threadIdx.x + half];
      total = isMax ? larger(total, other) : total + other;
    }
  }
  if (threadIdx.x < width && column < inner) result[resultRow * resultStride + column] = total;
}
