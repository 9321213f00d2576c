// What all kernels share. Each .cu file holds one kernel, which src/tensor/backends/cuda launches by its parameters' names.
// Blocks have THREADS threads along x. No kernel adds floats atomically, so the same inputs always give the same bits.
// The tests compile these files for the host too: see test/cuda/emulator.
#pragma once

#ifndef BLOCKS_PER_PROCESSOR
#define BLOCKS_PER_PROCESSOR 1
#endif

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR)
#define DEVICE __device__ __forceinline__

// A kernel has at most one of these, which is all of its shared memory.
#ifndef SHARED
#define SHARED(Type, name) __shared__ Type name
#endif

constexpr int WARP = 32, WARPS = THREADS / WARP;
constexpr unsigned WHOLE_WARP = 0xffffffffu;
static_assert(THREADS % WARP == 0, "The warp operations here need whole warps.");

DEVICE int threadInGrid() { return blockIdx.x * THREADS + threadIdx.x; }
DEVICE int warpInGrid() { return blockIdx.x * WARPS + threadIdx.x / WARP; }
DEVICE int laneInWarp() { return threadIdx.x % WARP; }

DEVICE float minusInfinity() { return __int_as_float(0xff800000); }

// Unlike fmaxf and fminf, these let NaN through, so that a run that diverges shows it.
DEVICE float larger(float a, float b) { return a > b || a != a ? a : b; }
DEVICE float smaller(float a, float b) { return a < b || a != a ? a : b; }
DEVICE float relu(float x) { return x < 0 ? 0.0f : x; }

DEVICE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// Every lane gets the same sum over its run of LANES lanes.
template <int LANES = WARP>
DEVICE float sumOverLanes(float value) {
#pragma unroll
  for (int apart = 1; apart < LANES; apart *= 2) value += __shfl_xor_sync(WHOLE_WARP, value, apart);
  return value;
}

DEVICE float largestOverLanes(float value) {
#pragma unroll
  for (int apart = 1; apart < WARP; apart *= 2) value = larger(value, __shfl_xor_sync(WHOLE_WARP, value, apart));
  return value;
}

struct WarpSums {
  float sums[WARPS];
};

// Writes the sum over the block's threads, all of which must call it.
DEVICE void writeBlockSum(float value, WarpSums& shared, float* result) {
  value = sumOverLanes(value);
  if (laneInWarp() == 0) shared.sums[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x > 0) return;
  float total = 0;
  for (int warp = 0; warp < WARPS; warp++) total += shared.sums[warp];
  *result = total;
}
