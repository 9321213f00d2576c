// Goes back through one step of wide-lstm-forward.cu. `fromLater` and `atCells` have what later steps hand back, and
// `atTerms` gets a copy of this step's `atGates`. All three are [directions, jobs, …].
#include "job.h"

KERNEL wideLstmBackward(const Job* jobs, int jobCount, int step, const float* fromLater, float* atCells, float* atTerms,
                        const float* gates, const float* cells, const float* atStates, float* atGates, int count,
                        int hidden) {
  if (threadInGrid() >= count) return;
  const int job = threadInGrid() / hidden, unit = threadInGrid() % hidden, lane = blockIdx.y * jobCount + job;
  const int row = jobs[job].rowAt(step), at = row * hidden + unit;
  const float* const own = gates + 4 * row * hidden + unit;
  const float input = own[0], forget = own[hidden], candidate = own[2 * hidden], output = own[3 * hidden];
  const float squashed = tanhf(cells[at]), earlierCell = step > 0 ? cells[at - rowStep() * hidden] : 0.0f;
  const float atH = atStates[at] + fromLater[lane * hidden + unit];
  const float atCell = atCells[lane * hidden + unit] + atH * output * (1 - squashed * squashed);
  atCells[lane * hidden + unit] = atCell * forget;
  const float slopes[4] = {atCell * candidate * input * (1 - input), atCell * earlierCell * forget * (1 - forget),
                           atCell * input * (1 - candidate * candidate), atH * squashed * output * (1 - output)};
#pragma unroll
  for (int gate = 0; gate < 4; gate++) {
    atGates[(4 * row + gate) * hidden + unit] = atTerms[(4 * lane + gate) * hidden + unit] = slopes[gate];
  }
}
