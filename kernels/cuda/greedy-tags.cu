// The tagger's whole greedy pass: `TagDecoding` in src/tensor/backend.ts, with TAGS tags and an output layer of SIZE.
// Every block of a team works out the scores for itself from the same h, so all choose the same tag.
// A sentence's tags are bytes, from mostTagsPerWord × its first word on.
#include "team.h"

constexpr int SCORING_WARPS = SIZE < WARPS ? SIZE : WARPS;
static_assert(TAGS <= WARP, "A lane scores a tag.");

struct Shared {
  Exchange<1>::Memory exchanged;
  float scores[SCORING_WARPS][TAGS];
};

// `kernel` is [TAGS + 1 + HIDDEN, 4 × HIDDEN], and `transitions` [2, states, TAGS].
KERNEL greedyTags(const Job* jobs, int jobCount, unsigned long long* mail, const float* kernel, const float* bias,
                  const float* start, const float* wordTerms, const float* fromDecoder, const float* lastWeights,
                  const float* lastBias, const int* transitions, int states, const int* moves, int mostTagsPerWord,
                  unsigned char* tags) {
  SHARED(Shared, shared);
  Exchange<1> exchange(shared.exchanged, mail);
  const HeldWeights weights(kernel + (TAGS + 1) * 4 * HIDDEN, false);
  const bool publishes = hasUnit() && ownPart() == 0;
  const int warp = threadIdx.x / WARP, lane = laneInWarp();

  for (int index = firstJob(); index < jobCount; index += jobStep()) {
    const Job job = jobs[index];
    if (job.length == 0) continue;
    if (publishes) exchange.publish(0, start[job.sequence * HIDDEN + ownUnit()]);
    exchange.gather();
    const int afterWords = job.first + job.length;
    int word = job.first, written = job.first * mostTagsPerWord, state = 0, tag = TAGS;
    float cell = 0;
    while (word < afterWords && written < afterWords * mostTagsPerWord) {
      const int column = ownGate() * HIDDEN + ownUnit();
      const float fromInput = hasUnit() ? __ldg(kernel + tag * 4 * HIDDEN + column) + __ldg(bias + column) : 0.0f;
      const float h = advance(weights.gateFrom(exchange, fromInput), cell);
      if (publishes) exchange.publish(0, h);
      const int next = lane < TAGS ? __ldg(transitions + ((word == afterWords - 1) * states + state) * TAGS + lane) : -1;
      exchange.gather();

      // A warp takes some of the output layer's units, and its first lanes add up what they give each tag.
      float score = 0;
#pragma unroll 1
      for (int unit = warp; unit < SIZE; unit += WARPS) {
        float sum = lane == 0 ? __ldg(wordTerms + word * SIZE + unit) : 0.0f;
#pragma unroll 4
        for (int from = lane; from < HIDDEN; from += WARP) sum += exchange.valueOf(0, from) * __ldg(fromDecoder + from * SIZE + unit);
        const float output = relu(sumOverLanes(sum));
        if (lastWeights && lane < TAGS) score += output * __ldg(lastWeights + unit * TAGS + lane);
        if (!lastWeights && lane == unit) score = output;
      }
      if (warp < SCORING_WARPS && lane < TAGS) shared.scores[warp][lane] = score;
      __syncthreads();
      score = lastBias && lane < TAGS ? __ldg(lastBias + lane) : 0.0f;
      for (int other = 0; other < SCORING_WARPS && lane < TAGS; other++) score += shared.scores[other][lane];

      // The first allowed tag stands until one beats it, so that even scores that are NaN lead to an end.
      float best = 0;
      tag = -1;
#pragma unroll
      for (int candidate = 0; candidate < TAGS; candidate++) {
        const float offered = __shfl_sync(WHOLE_WARP, score, candidate);
        const int leadsTo = __shfl_sync(WHOLE_WARP, next, candidate);
        if (leadsTo >= 0 && (tag < 0 || offered > best)) tag = candidate, best = offered, state = leadsTo;
      }
      if (threadIdx.x == 0 && blockIdx.x % TEAM == 0) tags[written] = tag;
      written++;
      word += __ldg(moves + tag);
    }
  }
}
