// One clipped Adam step on all weights, in place: `AdamStep` in src/tensor/backend.ts.
#include "adam.h"

KERNEL adamStep(const Weight* __restrict__ weights, int weightCount, const float* __restrict__ squaredNorm,
                float* __restrict__ means, float* __restrict__ squares, float beta1, float beta2, float epsilon,
                float clipNorm) {
  const Weight weight = weightOfBlock(weights, weightCount);
  const float scale = clipNorm / larger(sqrtf(*squaredNorm), clipNorm);
#pragma unroll
  for (int turn = 0; turn < SHARE / THREADS; turn++) {
    const int at = placeInWeight(weight, turn), moment = weight.firstMoment + at;
    if (at >= weight.size) return;
    const float slope = weight.gradient ? weight.gradient[at] * scale : 0.0f, value = weight.values[at];
    const float mean = beta1 * means[moment] + slope, square = beta2 * squares[moment] + slope * slope;
    means[moment] = mean;
    squares[moment] = square;
    weight.values[at] = weight.kept * value - weight.stepSize * mean / (sqrtf(square) + epsilon);
  }
}
