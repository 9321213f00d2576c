// One LSTM step from its gates before their activations, [rows, 4 × hidden]. A thread a unit of a row.
#include "common.h"

KERNEL lstmStep(const float* __restrict__ gates, const float* __restrict__ earlierCells, float* __restrict__ states,
                float* __restrict__ cells, int count, int hidden) {
  const int at = threadInGrid();
  if (at >= count) return;
  const float* const own = gates + at / hidden * 4 * hidden + at % hidden;
  const float cell = sigmoid(own[hidden]) * earlierCells[at] + sigmoid(own[0]) * tanhf(own[2 * hidden]);
  cells[at] = cell;
  states[at] = sigmoid(own[3 * hidden]) * tanhf(cell);
}
