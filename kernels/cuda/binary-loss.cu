// Weighted cross-entropy of logits against soft targets, and its gradient. A thread a logit, and a summed loss a block.
#include "common.h"

KERNEL binaryLoss(const float* __restrict__ logits, const int* __restrict__ labels, float negativeTarget,
                  float negativeWeight, float negativeFloor, float* __restrict__ gradient, float* __restrict__ losses,
                  int count) {
  SHARED(WarpSums, shared);
  const int row = threadInGrid();
  float loss = 0;
  if (row < count) {
    const bool positive = labels[row];
    const float logit = logits[row], target = positive ? 1.0f : negativeTarget, weight = positive ? 1.0f : negativeWeight;
    const float softplus = relu(logit) + log1pf(expf(-fabsf(logit)));
    loss = weight * (softplus - target * logit - (positive ? 0.0f : negativeFloor));
    gradient[row] = weight * (sigmoid(logit) - target);
  }
  writeBlockSum(loss, shared, losses + blockIdx.x);
}
