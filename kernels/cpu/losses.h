// The two losses over a block of scores, each with its gradient: `binaryLoss` and `rankingLoss` in src/tensor/backend.ts.
#pragma once
#include <cmath>

#include "call.h"

inline void binaryLoss(const Call& call) {
  const Indices labels = call.indices("labels");
  const float* const logits = call.matrix("scores", labels.size, 1).data;
  float* const gradient = call.matrix("gradient", labels.size, 1).data;
  const float negativeTarget = call.number("negativeTarget"), negativeWeight = call.number("negativeWeight");
  const float negativeFloor = call.number("negativeFloor");
  double loss = 0;
  for (int at = 0; at < labels.size; at += LANES) {
    const int count = labels.size - at;
    const Vector logit = load(logits + at, count);
    const Integers isPositive = (Integers)load(reinterpret_cast<float*>(labels.data + at), count) != 0;
    const Vector target = isPositive ? splat(1) : splat(negativeTarget);
    const Vector weight = isPositive ? splat(1) : splat(negativeWeight);
    const Vector terms = weight * (softplus(logit) - target * logit - (isPositive ? Vector{} : splat(negativeFloor)));
    loss += sumOfLanes(load(reinterpret_cast<const float*>(&terms), count));
    store(gradient + at, weight * (sigmoid(logit) - target), count);
  }
  *call.matrix("result", 1, 1).data = loss;
}

inline void rankingLoss(const Call& call) {
  const Indices firsts = call.indices("firsts"), labels = call.indices("labels");
  require(firsts.allBelow(labels.size + 1), "firsts");
  const float* const scores = call.matrix("scores", labels.size, 1).data;
  float* const gradient = call.zeros("gradient", labels.size, 1).data;
  double loss = 0;
  for (int run = 0; run + 1 < firsts.size; run++) {
    const int first = firsts[run], after = firsts[run + 1];
    // Gives the log of the sum over the scores that count, and adds their softmax to the gradient with this sign.
    const auto addSoftmax = [&](float sign, bool withDummy, auto counts) {
      float largest = withDummy ? 0 : -INFINITY;
      for (int at = first; at < after; at++) largest = counts(at) ? std::max(largest, scores[at]) : largest;
      float sum = withDummy ? std::exp(-largest) : 0;
      for (int at = first; at < after; at++) sum += counts(at) ? std::exp(scores[at] - largest) : 0;
      for (int at = first; at < after; at++) gradient[at] += counts(at) ? sign * std::exp(scores[at] - largest) / sum : 0;
      return double(largest) + std::log(sum);
    };
    const auto isRight = [&](int at) { return labels[at] != 0; };
    bool anyIsRight = false;
    for (int at = first; at < after; at++) anyIsRight |= isRight(at);
    loss += addSoftmax(1, true, [](int) { return true; });
    if (anyIsRight) loss -= addSoftmax(-1, false, isRight);
  }
  *call.matrix("result", 1, 1).data = loss;
}
