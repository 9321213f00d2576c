// A scoring head's last layer: scores = second × output + outputBias. A warp a row.
#include "common.h"

KERNEL headForward(const float* __restrict__ second, const float* __restrict__ output,
                   const float* __restrict__ outputBias, float* __restrict__ scores, int rows, int size) {
  const int row = warpInGrid();
  if (row >= rows) return;
  float sum = 0;
  for (int unit = laneInWarp(); unit < size; unit += WARP) sum += second[row * size + unit] * output[unit];
  sum = sumOverLanes(sum);
  if (laneInWarp() == 0) scores[row] = sum + *outputBias;
}
