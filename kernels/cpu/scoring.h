// Scores spans or pairs from the rows that they add up, a few rows at a time: `scoreRows` in src/tensor/backend.ts.
// For spans nothing as large as [rows, size] is written, and the backward pass forms the first layer again. For pairs
// that layer costs a product, so it is kept.
#pragma once
#include <cmath>
#include <deque>
#include <numeric>

#include "mixture.h"
#include "products.h"

constexpr int CHUNK = 4 * TILE_ROWS;

// What both passes read.
struct Scoring {
  const Mixture mixture;
  const Matrix table;
  const int size = table.columns;
  const Matrix extra, hidden, hiddenBias, output;
  // For pairs: the product of two rows of `vectors` goes through `productWeights`.
  Matrix vectors, productWeights, keptFirst;
  Indices left, right;
  // Which units of the second layer are on, one bit each.
  const Matrix masks;

  explicit Scoring(const Call& call)
      : mixture(call.part("mixture")),
        table(call.matrix("table")),
        extra(call.optionalMatrix("extra", mixture.rows, size)),
        hidden(call.matrix("hidden", size, size)),
        hiddenBias(call.matrix("hiddenBias", 1, size)),
        output(call.matrix("output", size, 1)),
        masks(call.matrix("masks", mixture.rows, (size + 15) / 16)) {
    require(table.rows == mixture.columns, "table");
    if (!call.has("pairs")) return;
    const Call pairs = call.part("pairs");
    vectors = pairs.matrix("vectors");
    productWeights = pairs.matrix("weights", vectors.columns, size);
    keptFirst = call.matrix("keptFirst", mixture.rows, size);
    left = pairs.indices("left");
    right = pairs.indices("right");
    require(left.size == mixture.rows && left.allBelow(vectors.rows), "left");
    require(right.size == mixture.rows && right.allBelow(vectors.rows), "right");
  }

  int parts(int rows) const { return partsFor(double(rows) * size * size); }

  LaneBits* maskOf(int row) const { return reinterpret_cast<LaneBits*>(masks[row]); }

  void addUp(int row, float* sum) const { mixture.gather(row, table, extra ? extra[row] : nullptr, sum); }

  void multiplySides(int row, float* both) const {
    for (int at = 0; at < vectors.columns; at += LANES) {
      const int count = vectors.columns - at;
      store(both + at, load(vectors[left[row]] + at, count) * load(vectors[right[row]] + at, count));
    }
  }
};

inline void scoreForward(const Call& call) {
  const Scoring s(call);
  const int size = s.size;
  const Packed hidden(s.hidden), productWeights(s.productWeights);
  const Scratch output(1, size);
  copyRow(s.output.data, size, output.data);
  const float outputBias = *call.matrix("outputBias", 1, 1).data;
  float* const scores = call.matrix("result", s.mixture.rows, 1).data;
  inParts(s.parts(s.mixture.rows), s.mixture.rows, [&](int, int begin, int end) {
    const Scratch firstRows(CHUNK, size), both(CHUNK, s.vectors.columns), second(CHUNK, size);
    for (int from = begin; from < end; from += CHUNK) {
      const int count = std::min(CHUNK, end - from);
      const Matrix first = firstRows.someRows(0, count);
      for (int index = 0; index < count; index++) {
        s.addUp(from + index, first[index]);
        s.multiplySides(from + index, both[index]);
      }
      if (s.vectors) multiplySparse(both.someRows(0, count), productWeights, first, first);
      rectify(first);
      if (s.vectors) copy(first, s.keptFirst.someRows(from, count));
      multiplySparse(first, hidden, s.hiddenBias.repeated(count), second);
      for (int index = 0; index < count; index++) {
        LaneBits* mask = s.maskOf(from + index);
        Vector sum{};
        for (int at = 0; at < size; at += LANES) {
          const Vector value = load(second[index] + at);
          sum += atLeast(value, 0) * load(output.data + at);
          *mask++ = bitsAbove0(value);
        }
        scores[from + index] = sumOfLanes(sum) + outputBias;
      }
    }
  });
}

// The rows to go back through, each with its gradient: src/tensor/gradient-sample.ts. Zeros are left out.
struct Sample {
  std::vector<int> rows;
  std::vector<float> gradients;

  Sample(const float* all, int count, double threshold) {
    if (count == 0) return;
    uint32_t first, last;
    std::memcpy(&first, all, 4);
    std::memcpy(&last, all + count - 1, 4);
    double owed = (((first * 0x9e3779b1u) ^ last) * 0x85ebca6bu >> 8) / double(1 << 24);
    for (int row = 0; row < count; row++) {
      if (all[row] == 0) continue;
      const double chance = threshold > 0 ? std::abs(all[row]) / threshold : 1;
      if (chance < 1) {
        owed += chance;
        if (owed < 1) continue;
        owed -= 1;
      }
      rows.push_back(row);
      gradients.push_back(chance < 1 ? all[row] / chance : all[row]);
    }
  }
};

// One thread's sums over its share of the rows. `outer` is firstᵀ × active, where `active` is the gradient at the
// second layer without the factor V, which is the same for every row.
struct ScoringSums {
  const Scratch atTable, atVectors, atProductAcross, outer, active;

  explicit ScoringSums(const Scoring& s)
      : atTable(s.table.rows, s.size),
        atVectors(s.vectors.rows, s.vectors.columns),
        atProductAcross(s.size, s.vectors.columns),
        outer(s.size, s.size),
        active(1, s.size) {}

  void add(const ScoringSums& other) const {
    using Sums = ScoringSums;
    for (const auto part : {&Sums::atTable, &Sums::atVectors, &Sums::atProductAcross, &Sums::outer, &Sums::active}) {
      const Matrix sum = this->*part;
      for (int row = 0; row < sum.rows; row++) addScaled(sum[row], (other.*part)[row], 1, sum.columns);
    }
  }
};

// A unit that is on equals W · first + b, so V's gradient follows from the sums, without the second layer's values.
inline void giveHeadGradients(const Call& call, const Scoring& s, const ScoringSums& sums) {
  const Matrix atHidden = call.matrix("atHidden", s.size, s.size);
  float* const atHiddenBias = call.matrix("atHiddenBias", 1, s.size).data;
  float* const atOutput = call.matrix("atOutput", s.size, 1).data;
  for (int unit = 0; unit < s.size; unit++) {
    atHiddenBias[unit] = sums.active.data[unit] * s.output.data[unit];
    atOutput[unit] = sums.active.data[unit] * s.hiddenBias.data[unit];
  }
  for (int row = 0; row < s.size; row++) {
    for (int unit = 0; unit < s.size; unit++) {
      atHidden[row][unit] = sums.outer[row][unit] * s.output.data[unit];
      atOutput[unit] += sums.outer[row][unit] * s.hidden[row][unit];
    }
  }
}

inline void scoreBackward(const Call& call) {
  const Scoring s(call);
  const int size = s.size, width = s.vectors.columns;
  const Sample sample(call.matrix("gradient", s.mixture.rows, 1).data, s.mixture.rows, call.number("sampleBelow"));
  const Matrix atExtra = s.extra ? call.zeros("atExtra", s.extra.rows, size) : Matrix{};
  const Scratch scaled(size, size);
  for (int row = 0; row < size; row++) {
    for (int unit = 0; unit < size; unit++) scaled[row][unit] = s.hidden[row][unit] * s.output.data[unit];
  }
  const Packed throughHidden(scaled.transposed()), throughProduct(s.productWeights.transposed());
  const int parts = s.parts(sample.rows.size());
  std::deque<ScoringSums> allSums;
  for (int part = 0; part < parts; part++) allSums.emplace_back(s);

  inParts(parts, sample.rows.size(), [&](int part, int begin, int end) {
    const ScoringSums& sums = allSums[part];
    const Scratch first(CHUNK, size), active(CHUNK, size), atFirst(CHUNK, size), both(CHUNK, width), atBoth(CHUNK, width);
    for (int from = begin; from < end; from += CHUNK) {
      const int count = std::min(CHUNK, end - from);
      const int* const rows = sample.rows.data() + from;
      for (int index = 0; index < count; index++) {
        if (s.vectors) copyRow(s.keptFirst[rows[index]], size, first[index]);
        else s.addUp(rows[index], first[index]);
        const LaneBits* mask = s.maskOf(rows[index]);
        const float gradient = sample.gradients[from + index];
        for (int at = 0; at < size; at += LANES) store(active[index] + at, whereBits(*mask++, gradient));
      }
      if (!s.vectors) rectify(first.someRows(0, count));
      addRowsUp(active.someRows(0, count), sums.active.data);
      addSparseOuter(first.someRows(0, count), active, sums.outer);
      multiplySparse(active.someRows(0, count), throughHidden, {}, atFirst);
      for (ptrdiff_t at = 0; at < count * first.rowStride; at += LANES) {
        store(atFirst.data + at, load(first.data + at) > 0 ? load(atFirst.data + at) : Vector{});
      }
      for (int index = 0; index < count; index++) {
        s.mixture.scatter(rows[index], atFirst[index], sums.atTable.padded());
        if (atExtra) copyRow(atFirst[index], size, atExtra[rows[index]]);
        s.multiplySides(rows[index], both[index]);
      }
      if (!s.vectors) continue;
      addSparseOuter(atFirst.someRows(0, count), both, sums.atProductAcross);
      multiplySparse(atFirst.someRows(0, count), throughProduct, {}, atBoth);
      for (int index = 0; index < count; index++) {
        const int sides[] = {s.left[rows[index]], s.right[rows[index]]};
        for (const int side : {0, 1}) {
          float *const sum = sums.atVectors[sides[side]], *const other = s.vectors[sides[1 - side]];
          for (int at = 0; at < width; at += LANES) {
            store(sum + at, load(sum + at) + load(atBoth[index] + at) * load(other + at, width - at));
          }
        }
      }
    }
  });

  const ScoringSums& sums = allSums[0];
  for (int part = 1; part < parts; part++) sums.add(allSums[part]);
  copy(sums.atTable, call.matrix("atTable", s.table.rows, size));
  if (s.vectors) {
    copy(sums.atVectors, call.matrix("atVectors", s.vectors.rows, width));
    const Matrix atProductWeights = call.matrix("atProductWeights", width, size);
    for (int row = 0; row < width; row++) {
      for (int unit = 0; unit < size; unit++) atProductWeights[row][unit] = sums.atProductAcross[unit][row];
    }
  }
  giveHeadGradients(call, s, sums);
  *call.matrix("atOutputBias", 1, 1).data = std::accumulate(sample.gradients.begin(), sample.gradients.end(), 0.0);
}
