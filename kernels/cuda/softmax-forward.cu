// Replaces each row with its softmax. A warp a row.
#include "common.h"

KERNEL softmaxForward(float* values, int rows, int columns) {
  if (warpInGrid() >= rows) return;
  float* const row = values + warpInGrid() * columns;
  float best = minusInfinity(), sum = 0;
  for (int column = laneInWarp(); column < columns; column += WARP) best = larger(best, row[column]);
  best = largestOverLanes(best);
  for (int column = laneInWarp(); column < columns; column += WARP) sum += expf(row[column] - best);
  const float scale = 1 / sumOverLanes(sum);
  for (int column = laneInWarp(); column < columns; column += WARP) row[column] = expf(row[column] - best) * scale;
}
