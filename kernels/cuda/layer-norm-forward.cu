// Each row less its mean, over its deviation, × gain + bias. A warp a row.
#include "moments.h"

KERNEL layerNormForward(const float* __restrict__ input, const float* __restrict__ gain, const float* __restrict__ bias,
                        float epsilon, float* __restrict__ result, int rows, int columns) {
  if (warpInGrid() >= rows) return;
  const int start = warpInGrid() * columns;
  const Moments moments(input + start, columns, epsilon);
  for (int column = laneInWarp(); column < columns; column += WARP) {
    result[start + column] = moments.normalised(input[start + column]) * gain[column] + bias[column];
  }
}
