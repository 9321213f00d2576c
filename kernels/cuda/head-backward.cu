// Back through a scoring head's last layer and the relu before it. A thread takes one unit of a run of `runLength` rows.
// `sums` is [runs, 2 × size + 1]: each run's share of the gradients at the hidden bias, the output and the output's bias.
#include "common.h"

KERNEL headBackward(const float* __restrict__ gradient, const float* __restrict__ second,
                    const float* __restrict__ output, float* __restrict__ atSecond, float* __restrict__ sums, int count,
                    int rows, int size, int runLength) {
  if (threadInGrid() >= count) return;
  const int run = threadInGrid() / size, unit = threadInGrid() % size, after = min(rows, (run + 1) * runLength);
  const float weight = output[unit];
  float atHiddenBias = 0, atOutput = 0, atOutputBias = 0;
#pragma unroll 8
  for (int row = run * runLength; row < after; row++) {
    const float slope = gradient[row], value = second[row * size + unit], through = value > 0 ? slope * weight : 0.0f;
    atSecond[row * size + unit] = through;
    atHiddenBias += through;
    atOutput += slope * value;
    atOutputBias += slope;
  }
  float* const own = sums + run * (2 * size + 1);
  own[unit] = atHiddenBias;
  own[size + unit] = atOutput;
  if (unit == 0) own[2 * size] = atOutputBias;
}
