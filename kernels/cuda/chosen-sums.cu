// result = `ChosenSums` of src/tensor/mixtures.ts × table + addend, then perhaps a relu. A thread a cell.
#include "common.h"

KERNEL chosenSums(const int* __restrict__ first, const int* __restrict__ second, const int* __restrict__ third,
                  int secondStart, int thirdStart, const float* __restrict__ table, const float* __restrict__ addend,
                  int rectify, float* __restrict__ result, int count, int columns) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int row = cell / columns;
  const float* const column = table + cell % columns;
  const float sum = (addend ? addend[cell] : 0.0f) + column[first[row] * columns] +
                    column[(secondStart + second[row]) * columns] + column[(thirdStart + third[row]) * columns];
  result[cell] = rectify ? relu(sum) : sum;
}
