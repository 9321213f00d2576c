// How Adam's two kernels find their work: all weights in one launch, each cut into blocks of SHARE values.
#pragma once
#include "common.h"

// src/tensor/backends/cuda/ops/adam.ts writes these as ten words of 32 bits.
struct Weight {
  float* values;
  // None means zeros.
  const float* gradient;
  int firstBlock, firstMoment, size;
  float stepSize, kept;
};
static_assert(sizeof(Weight) == 40, "The host writes ten words.");

// The last weight that starts at this block or before it.
DEVICE Weight weightOfBlock(const Weight* weights, int count) {
  int first = 0, after = count;
  while (after - first > 1) {
    const int middle = (first + after) / 2;
    if (weights[middle].firstBlock <= int(blockIdx.x)) first = middle;
    else after = middle;
  }
  return weights[first];
}

DEVICE int placeInWeight(const Weight& weight, int turn) {
  return (blockIdx.x - weight.firstBlock) * SHARE + turn * THREADS + threadIdx.x;
}
