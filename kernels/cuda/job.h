// A sequence, as the host lists them for an LSTM kernel. blockIdx.y is the direction, and direction 1 runs backwards.
// Rows are numbered item × directions + direction.
#pragma once
#include "common.h"

struct Job {
  int sequence, first, length;

  DEVICE int rowAt(int step) const { return (first + (blockIdx.y == 0 ? step : length - 1 - step)) * gridDim.y + blockIdx.y; }
};

// From a step's row to the next step's.
DEVICE int rowStep() { return blockIdx.y == 0 ? int(gridDim.y) : -int(gridDim.y); }
