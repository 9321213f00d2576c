// result = sparse × table + addend, then perhaps a relu. A thread a cell, which adds its row's entries in their order.
// Without `weights` each entry is 1, and without `indices` the entries are the table's rows one after another.
// With `lastEntries`, a row ends there, and not before the next row's first.
#include "common.h"

KERNEL mix(const int* __restrict__ firstEntries, const int* __restrict__ lastEntries, const int* __restrict__ indices,
           const float* __restrict__ weights, const float* __restrict__ table, const float* __restrict__ addend,
           int rectify, float* __restrict__ result, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int row = cell / columns, column = cell % columns;
  const int after = lastEntries ? lastEntries[row] + 1 : firstEntries[row + 1];
  float sum = addend ? addend[cell] : 0.0f;
#pragma unroll 4
  for (int entry = firstEntries[row]; entry < after; entry++) {
    sum += (weights ? weights[entry] : 1.0f) * table[(indices ? indices[entry] : entry) * columns + column];
  }
  result[cell] = rectify ? relu(sum) : sum;
}
