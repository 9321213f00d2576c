// logSumExp(all) − logSumExp(the right ones) for each run of scores, and its gradient. A warp a run.
// Each run also has a dummy that scores 0, which is right when nothing else in the run is.
#include "common.h"

KERNEL rankingLoss(const float* __restrict__ scores, const int* __restrict__ firsts, const int* __restrict__ labels,
                   float* __restrict__ gradient, float* __restrict__ losses, int rows) {
  const int run = warpInGrid();
  if (run >= rows) return;
  const int first = firsts[run] + laneInWarp(), after = firsts[run + 1];

  float best = 0, bestRight = minusInfinity(), rights = 0;
  for (int at = first; at < after; at += WARP) {
    best = larger(best, scores[at]);
    if (labels[at]) bestRight = larger(bestRight, scores[at]), rights++;
  }
  best = largestOverLanes(best);
  bestRight = largestOverLanes(bestRight);
  rights = sumOverLanes(rights);

  float sum = 0, sumOfRight = 0;
  for (int at = first; at < after; at += WARP) {
    sum += expf(scores[at] - best);
    if (labels[at]) sumOfRight += expf(scores[at] - bestRight);
  }
  sum = sumOverLanes(sum) + expf(-best);
  sumOfRight = sumOverLanes(sumOfRight);

  for (int at = first; at < after; at += WARP) {
    gradient[at] = expf(scores[at] - best) / sum - (labels[at] ? expf(scores[at] - bestRight) / sumOfRight : 0.0f);
  }
  if (laneInWarp() == 0) losses[run] = rights > 0 ? best - bestRight + logf(sum / sumOfRight) : best + logf(sum);
}
