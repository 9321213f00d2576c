// One clipped Adam step in one pass: src/tensor/adam.ts. It updates its arrays in place.
#pragma once
#include <cmath>

#include "call.h"

inline void adamStep(const Call& call) {
  const Matrix gradient = call.floats("gradient");
  const int size = gradient.columns;
  const auto sameSize = [&](const char* name) {
    require(call.floats(name).columns == size, name);
    return call.floats(name).data;
  };
  float *const weights = sameSize("weights"), *const mean = sameSize("mean"), *const square = sameSize("square");
  const float beta1 = call.number("beta1"), beta2 = call.number("beta2"), clipNorm = call.number("clipNorm");
  const float epsilon = call.number("epsilon"), stepSize = call.number("stepSize");

  Vector squares{};
  for (int at = 0; at < size; at += LANES) {
    const Vector slope = load(gradient.data + at, size - at);
    squares += slope * slope;
  }
  const float scale = clipNorm / std::max(std::sqrt(sumOfLanes(squares)), clipNorm);
  for (int at = 0; at < size; at++) {
    const float clipped = gradient.data[at] * scale;
    mean[at] = mean[at] * beta1 + clipped;
    square[at] = square[at] * beta2 + clipped * clipped;
    weights[at] -= stepSize * mean[at] / (std::sqrt(square[at]) + epsilon);
  }
}
