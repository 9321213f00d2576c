// One clipped Adam step over all weights, in place: `AdamStep` in src/tensor/backend.ts.
#pragma once
#include <cmath>

#include "call.h"
#include "threads.h"

inline void adamStep(const Call& call) {
  constexpr int PIECE = 1 << 14;
  struct Piece {
    float *weights, *gradient, stepSize, kept;
    int first, size;
  };
  static float noGradient[PIECE];
  std::vector<Piece> pieces;
  int total = 0;
  for (const Call& part : call.list("parts")) {
    const Matrix weights = part.matrix("weights");
    const Matrix gradient = part.optionalMatrix("gradient", weights.rows, weights.columns);
    const float stepSize = part.number("stepSize"), kept = 1 - part.number("decay");
    const int size = weights.rows * weights.columns;
    for (int at = 0; at < size; at += PIECE) {
      pieces.push_back({weights.data + at, gradient ? gradient.data + at : noGradient, stepSize, kept, total + at,
                        std::min(PIECE, size - at)});
    }
    total += size;
  }
  float *const means = call.matrix("mean", 1, total).data, *const squares = call.matrix("square", 1, total).data;
  const float beta1 = call.number("beta1"), beta2 = call.number("beta2");
  const float clipNorm = call.number("clipNorm"), epsilon = call.number("epsilon");

  double squaredNorm = 0;
  for (const Piece& piece : pieces) {
    Vector sum{};
    for (int at = 0; at < piece.size; at += LANES) {
      const Vector slope = load(piece.gradient + at, piece.size - at);
      sum += slope * slope;
    }
    squaredNorm += sumOfLanes(sum);
  }
  const float scale = clipNorm / std::max(float(std::sqrt(squaredNorm)), clipNorm);
  forEachRow(pieces.size(), 20 * PIECE, [&](int index) {
    const Piece piece = pieces[index];
    float *__restrict const mean = means + piece.first, *__restrict const square = squares + piece.first;
    for (int at = 0; at < piece.size; at++) {
      const float clipped = piece.gradient[at] * scale;
      mean[at] = mean[at] * beta1 + clipped;
      square[at] = square[at] * beta2 + clipped * clipped;
      piece.weights[at] = piece.kept * piece.weights[at] - piece.stepSize * mean[at] / (std::sqrt(square[at]) + epsilon);
    }
  });
}
