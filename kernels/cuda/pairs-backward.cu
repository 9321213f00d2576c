// The gradient at `vectors` from that at the products vectors[left] ∘ vectors[right]. A thread a cell.
// `sides` is `left` and then `right`. A vector's entries are the places in `sides` that name it.
#include "common.h"

KERNEL pairsBackward(const int* __restrict__ firstEntries, const int* __restrict__ places, const int* __restrict__ sides,
                     int pairs, const float* __restrict__ vectors, const float* __restrict__ atProducts,
                     float* __restrict__ atVectors, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int row = cell / columns, column = cell % columns, after = firstEntries[row + 1];
  float sum = 0;
#pragma unroll 8
  for (int entry = firstEntries[row]; entry < after; entry++) {
    const int place = places[entry], pair = place < pairs ? place : place - pairs;
    const int partner = sides[place < pairs ? place + pairs : pair];
    sum += atProducts[pair * columns + column] * vectors[partner * columns + column];
  }
  atVectors[cell] = sum;
}
