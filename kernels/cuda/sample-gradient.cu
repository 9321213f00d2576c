// The sample of src/tensor/gradient-sample.ts, as a gradient that is zero at the rows that are left out. One block.
// It saves a card no time. It is here so that `sample_below` means the same on every backend.
#include "common.h"

// Chances are counted in whole units of 2⁻³², so that their running sum is exact in any order.
typedef unsigned long long Chance;

struct WarpChances {
  Chance sums[WARPS];
};

DEVICE bool isCertain(float gradient, float threshold) { return !(fabsf(gradient) < threshold); }

DEVICE Chance chanceOf(float gradient, float threshold) {
  return isCertain(gradient, threshold) ? 0 : Chance(fabsf(gradient) / threshold * 4294967296.0f);
}

DEVICE Chance sumUpToLane(Chance value) {
#pragma unroll
  for (int apart = 1; apart < WARP; apart *= 2) {
    const Chance earlier = __shfl_up_sync(WHOLE_WARP, value, apart);
    if (laneInWarp() >= apart) value += earlier;
  }
  return value;
}

KERNEL sampleGradient(const float* __restrict__ gradient, float* __restrict__ sampled, int rows, float threshold) {
  SHARED(WarpChances, shared);
  const int warp = threadIdx.x / WARP, share = (rows + THREADS - 1) / THREADS * WARP;
  const int first = warp * share, after = min(rows, first + share);

  Chance own = 0;
#pragma unroll 4
  for (int row = first + laneInWarp(); row < after; row += WARP) own += chanceOf(gradient[row], threshold);
  own = sumUpToLane(own);
  if (laneInWarp() == WARP - 1) shared.sums[warp] = own;
  __syncthreads();

  const unsigned hash = (__float_as_uint(gradient[0]) * 0x9e3779b1u ^ __float_as_uint(gradient[rows - 1])) * 0x85ebca6bu;
  Chance owed = hash & 0xffffff00u;
  for (int earlier = 0; earlier < warp; earlier++) owed += shared.sums[earlier];
  for (int from = first; from < after; from += WARP) {
    const int row = from + laneInWarp();
    const float value = row < after ? gradient[row] : 0.0f;
    const Chance chance = chanceOf(value, threshold), total = owed + sumUpToLane(chance);
    const bool passes = total >> 32 != (total - chance) >> 32;
    if (row < after) sampled[row] = isCertain(value, threshold) ? value : passes ? copysignf(threshold, value) : 0.0f;
    owed = __shfl_sync(WHOLE_WARP, total, WARP - 1);
  }
}
