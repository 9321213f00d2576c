// The gradient at `vectors` from that at the products vectors[left] ∘ vectors[right]. A thread a cell.
// Each side has its pairs sorted by their vector on that side, and where each vector's pairs start.
#include "common.h"

KERNEL pairsBackward(const int* __restrict__ firstsAsLeft, const int* __restrict__ pairsAsLeft, const int* __restrict__ left,
                     const int* __restrict__ firstsAsRight, const int* __restrict__ pairsAsRight,
                     const int* __restrict__ right, const float* __restrict__ vectors,
                     const float* __restrict__ atProducts, float* __restrict__ atVectors, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int row = cell / columns, column = cell % columns;
  const auto sumOver = [&](const int* firsts, const int* pairs, const int* partners) {
    const int after = firsts[row + 1];
    float sum = 0;
#pragma unroll 8
    for (int entry = firsts[row]; entry < after; entry++) {
      const int pair = pairs[entry];
      sum += atProducts[pair * columns + column] * vectors[partners[pair] * columns + column];
    }
    return sum;
  };
  atVectors[cell] = sumOver(firstsAsLeft, pairsAsLeft, right) + sumOver(firstsAsRight, pairsAsRight, left);
}
