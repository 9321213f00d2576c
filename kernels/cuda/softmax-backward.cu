// Replaces the gradient at each row of a softmax with that at its input. A warp a row.
#include "common.h"

KERNEL softmaxBackward(const float* __restrict__ probabilities, float* __restrict__ gradient, int rows, int columns) {
  if (warpInGrid() >= rows) return;
  const int first = warpInGrid() * columns + laneInWarp(), after = (warpInGrid() + 1) * columns;
  float expected = 0;
  for (int at = first; at < after; at += WARP) expected += probabilities[at] * gradient[at];
  expected = sumOverLanes(expected);
  for (int at = first; at < after; at += WARP) gradient[at] = probabilities[at] * (gradient[at] - expected);
}
