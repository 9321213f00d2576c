// The tagger's greedy pass over all of a document's sentences: `TagDecoding` in src/tensor/backend.ts.
#pragma once
#include "lstm.h"

// Sentence s writes its tags into `tags` from (its first word × mostTagsPerWord) on, and their number into counts[s].
inline void greedyTags(const Call& call) {
  const Call grammar = call.part("grammar");
  const Indices transitions = grammar.indices("transitions"), moves = grammar.indices("moves");
  const Matrix wordTerms = call.matrix("wordTerms"), start = call.matrix("start");
  const int tagCount = moves.size, hidden = start.columns, size = wordTerms.columns;
  const int mostPerWord = grammar.number("mostTagsPerWord"), states = transitions.size / std::max(1, 2 * tagCount);
  require(states > 0 && *std::max_element(transitions.data, transitions.data + transitions.size) < states, "grammar");
  const std::vector<int> firstWords = call.indices("lengths").firstsOfRuns(wordTerms.rows);
  const Indices tags = call.indices("tags"), counts = call.indices("counts");
  require(tags.size == int64_t(wordTerms.rows) * mostPerWord, "tags");
  require(counts.size == start.rows && size_t(start.rows) + 1 == firstWords.size(), "start");

  const Matrix kernel = call.part("decoder").matrix("kernel", tagCount + 1 + hidden, 4 * hidden);
  const Scratch fromTag(tagCount + 1, 4 * hidden);
  copy(call.part("decoder").matrix("bias", 1, 4 * hidden).repeated(tagCount + 1), fromTag);
  for (int tag = 0; tag <= tagCount; tag++) addScaled(fromTag[tag], kernel[tag], 1, 4 * hidden);
  const Packed fromState(kernel.someRows(tagCount + 1, hidden)), fromDecoder(call.matrix("fromDecoder", hidden, size));
  const bool hasLast = call.has("last");
  require(hasLast || size == tagCount, "wordTerms");
  const Packed last(hasLast ? call.part("last").matrix("weights", size, tagCount) : Matrix{});
  const Matrix lastBias = hasLast ? call.part("last").matrix("bias", 1, tagCount) : Matrix{};

  const int groups = partsFor(4.0 * wordTerms.rows * hidden * hidden);
  threads.run(groups, [&](int group) {
    struct Place {
      int sentence, word, state, previous;
    };
    std::vector<Place> places;
    for (const int sentence : Lanes(firstWords, group, groups).sequences) {
      places.push_back({sentence, firstWords[sentence], 0, tagCount});
      counts.data[sentence] = 0;
    }
    const int most = places.size();
    const Scratch h(most, hidden), c(most, hidden), gates(most, 4 * hidden), first(most, size), second(most, tagCount);
    for (int lane = 0; lane < most; lane++) copyRow(start[places[lane].sentence], hidden, h[lane]);

    for (int going = most; going > 0;) {
      multiply(h.someRows(0, going), fromState, {}, gates);
      for (int lane = 0; lane < going; lane++) {
        advanceCell(gates[lane], fromTag[places[lane].previous], c[lane], c[lane], h[lane], hidden);
        copyRow(wordTerms[places[lane].word], size, first[lane]);
      }
      multiply(h.someRows(0, going), fromDecoder, first, first);
      rectify(first.someRows(0, going));
      if (hasLast) multiply(first.someRows(0, going), last, lastBias.repeated(going), second);

      for (int lane = going - 1; lane >= 0; lane--) {
        auto& [sentence, word, state, previous] = places[lane];
        const int firstWord = firstWords[sentence], after = firstWords[sentence + 1];
        const int* const next = transitions.data + ((word + 1 == after) * states + state) * tagCount;
        const float* const scores = hasLast ? second[lane] : first[lane];
        int best = -1;
        for (int tag = 0; tag < tagCount; tag++) {
          if (next[tag] >= 0 && (best < 0 || scores[tag] > scores[best])) best = tag;
        }
        require(best >= 0 && counts[sentence] < (after - firstWord) * mostPerWord, "grammar");
        tags.data[firstWord * mostPerWord + counts.data[sentence]++] = previous = best;
        state = next[best];
        word += moves[best] != 0;
        if (word < after) continue;
        places[lane] = places[--going];
        copyRow(h[going], hidden, h[lane]);
        copyRow(c[going], hidden, c[lane]);
      }
    }
  });
}
