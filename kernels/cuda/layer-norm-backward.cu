// The gradient at a layer normalisation's input, and each row's share of that at its gain. A warp a row.
#include "moments.h"

KERNEL layerNormBackward(const float* __restrict__ input, const float* __restrict__ gain,
                         const float* __restrict__ gradient, float epsilon, float* __restrict__ atInput,
                         float* __restrict__ atGains, int rows, int columns) {
  if (warpInGrid() >= rows) return;
  const int start = warpInGrid() * columns;
  const Moments moments(input + start, columns, epsilon);
  float sum = 0, alongInput = 0;
  for (int column = laneInWarp(); column < columns; column += WARP) {
    const float slope = gradient[start + column] * gain[column];
    sum += slope;
    alongInput += slope * moments.normalised(input[start + column]);
  }
  const float mean = sumOverLanes(sum) / columns, meanAlongInput = sumOverLanes(alongInput) / columns;
  for (int column = laneInWarp(); column < columns; column += WARP) {
    const float slope = gradient[start + column], normalised = moments.normalised(input[start + column]);
    atInput[start + column] = moments.inverseDeviation * (slope * gain[column] - mean - normalised * meanAlongInput);
    atGains[start + column] = slope * normalised;
  }
}
