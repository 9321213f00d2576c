// Each block's share of the squared norm of all gradients.
#include "adam.h"

KERNEL gradientSquares(const Weight* __restrict__ weights, int weightCount, float* __restrict__ squares) {
  SHARED(WarpSums, shared);
  const Weight weight = weightOfBlock(weights, weightCount);
  float sum = 0;
#pragma unroll
  for (int turn = 0; turn < SHARE / THREADS; turn++) {
    const int at = placeInWeight(weight, turn);
    const float slope = weight.gradient && at < weight.size ? weight.gradient[at] : 0.0f;
    sum += slope * slope;
  }
  writeBlockSum(sum, shared, squares + blockIdx.x);
}
