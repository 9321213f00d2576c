// One step of lstm-forward.cu, for weights that are too many for the registers. A thread a unit of a sequence.
// `carried` has each sequence's h, and `recurrentTerms` that times the weights. Both are [directions, jobs, …].
#include "job.h"

KERNEL wideLstmForward(const Job* jobs, int jobCount, int step, const float* recurrentTerms, float* carried, float* gates,
                       float* states, float* cells, float* earlierStates, int count, int hidden) {
  if (threadInGrid() >= count) return;
  const int job = threadInGrid() / hidden, unit = threadInGrid() % hidden, lane = blockIdx.y * jobCount + job;
  const int row = jobs[job].rowAt(step), at = row * hidden + unit;
  float values[4];
#pragma unroll
  for (int gate = 0; gate < 4; gate++) {
    float& value = gates[(4 * row + gate) * hidden + unit];
    const float sum = value + recurrentTerms[(4 * lane + gate) * hidden + unit];
    value = values[gate] = gate == 2 ? tanhf(sum) : sigmoid(sum);
  }
  const float cell = values[0] * values[2] + (step > 0 ? values[1] * cells[at - rowStep() * hidden] : 0.0f);
  cells[at] = cell;
  earlierStates[at] = carried[lane * hidden + unit];
  states[at] = carried[lane * hidden + unit] = values[3] * tanhf(cell);
}
