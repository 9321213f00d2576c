// Scores spans or pairs from the rows that they add up: src/coreference/models/scoring/scoring-head.ts, a few rows at a time.
// Nothing as large as [rows, size] is ever written. The backward pass forms the first layer again.
#pragma once
#include <numeric>
#include <optional>

#include "mixture.h"
#include "products.h"

constexpr int CHUNK = 4 * TILE_ROWS;

class Scorer {
 protected:
  const Mixture mixture;
  const Matrix table;
  const int size;
  const Matrix extra, hidden, hiddenBias, output;
  // For pairs: the product of two rows of `vectors` goes through `productWeights`.
  const Matrix vectors, productWeights;
  const Indices left, right;
  std::optional<Packed> packedProduct;
  const Scratch first, both;
  // Which units of the second layer are on. Bit b of a lane stands for that lane of the b-th vector.
  const int maskSize = (vectorsFor(size) + 30) / 31 * LANES;

  explicit Scorer(const Call& call)
      : mixture(call),
        table(call.matrix("table")),
        size(table.columns),
        extra(call.optionalMatrix("extra", mixture.rows, size)),
        hidden(call.matrix("hidden", size, size)),
        hiddenBias(call.matrix("hiddenBias", 1, size)),
        output(call.matrix("output", size, 1)),
        vectors(call.has("vectors") ? call.matrix("vectors") : Matrix{}),
        productWeights(vectors ? call.matrix("productWeights", vectors.columns, size) : Matrix{}),
        left(vectors ? call.indices("left") : Indices{}),
        right(vectors ? call.indices("right") : Indices{}),
        first(CHUNK, size),
        both(CHUNK, vectors.columns) {
    require(table.rows == mixture.columns, "table");
    if (!vectors) return;
    require(left.size == mixture.rows && left.allBelow(vectors.rows), "left");
    require(right.size == mixture.rows && right.allBelow(vectors.rows), "right");
    packedProduct.emplace(productWeights);
  }

  // Fills `first` and `both` for these rows.
  void firstLayer(const int* rows, int count) const {
    for (int index = 0; index < count; index++) {
      mixture.gather(rows[index], table, extra ? extra[rows[index]] : nullptr, first[index]);
      for (int at = 0; at < vectors.columns; at += LANES) {
        const auto side = [&](Indices sides) { return load(vectors[sides[rows[index]]] + at, vectors.columns - at); };
        store(both[index] + at, side(left) * side(right));
      }
    }
    if (vectors) multiplySparse(both.someRows(0, count), *packedProduct, first, first);
    for (float* at = first[0]; at < first[count]; at += LANES) store(at, atLeast(load(at), 0));
  }
};

struct ForwardScorer : Scorer {
  explicit ForwardScorer(const Call& call) : Scorer(call) {
    const Packed packedHidden(hidden);
    const Scratch second(CHUNK, size);
    const float outputBias = *call.matrix("outputBias", 1, 1).data;
    float* const scores = call.newFloats("scores", mixture.rows);
    int32_t* const masks = call.newIndices("masks", size_t(mixture.rows) * maskSize);
    for (int from = 0; from < mixture.rows; from += CHUNK) {
      const int count = std::min(CHUNK, mixture.rows - from);
      int rows[CHUNK];
      for (int index = 0; index < count; index++) rows[index] = from + index;
      firstLayer(rows, count);
      multiplySparse(first.someRows(0, count), packedHidden, hiddenBias.repeated(count), second);
      for (int index = 0; index < count; index++) {
        Integers* const mask = reinterpret_cast<Integers*>(masks + size_t(from + index) * maskSize);
        Vector sum{};
        for (int vector = 0, at = 0; at < size; vector++, at += LANES) {
          const Vector value = load(second[index] + at);
          sum += atLeast(value, 0) * load(output.data + at, size - at);
          mask[vector / 31] |= (value > 0) & (1 << vector % 31);
        }
        scores[from + index] = sumOfLanes(sum) + outputBias;
      }
    }
  }
};

// Goes back through the rows that `chosen` lists, each with its entry of `gradient`.
struct BackwardScorer : Scorer {
  explicit BackwardScorer(const Call& call) : Scorer(call) {
    const Indices chosen = call.indices("chosen"), masks = call.indices("masks");
    const Matrix gradient = call.floats("gradient");
    require(chosen.allBelow(mixture.rows) && gradient.columns == chosen.size, "chosen");
    require(size_t(masks.size) == size_t(mixture.rows) * maskSize, "masks");
    const Matrix atTable = call.newZeros("atTable", table.rows, size);
    const Matrix atExtra = extra ? call.newZeros("atExtra", extra.rows, size) : Matrix{};
    const Matrix atVectors = vectors ? call.newZeros("atVectors", vectors.rows, vectors.columns) : Matrix{};

    // V is the same for every row, so it scales W and the sums, and not each row's `active`.
    const Scratch scaled(size, size), outer(size, size), sumOfActive(1, size), atProduct(vectors.columns, size);
    for (int row = 0; row < size; row++) {
      for (int unit = 0; unit < size; unit++) scaled[row][unit] = hidden[row][unit] * output.data[unit];
    }
    const Packed throughHidden(scaled.transposed());
    std::optional<Packed> throughProduct;
    if (vectors) throughProduct.emplace(productWeights.transposed());
    const Scratch active(CHUNK, size), atFirst(CHUNK, size), atBoth(CHUNK, vectors.columns);

    for (int from = 0; from < chosen.size; from += CHUNK) {
      const int count = std::min(CHUNK, chosen.size - from);
      const int* const rows = chosen.data + from;
      firstLayer(rows, count);
      for (int index = 0; index < count; index++) {
        const Integers* const mask = reinterpret_cast<Integers*>(masks.data + size_t(rows[index]) * maskSize);
        for (int vector = 0, at = 0; at < size; vector++, at += LANES) {
          const Integers isOn = (mask[vector / 31] & (1 << vector % 31)) != 0;
          store(active[index] + at, isOn ? splat(gradient.data[from + index]) : Vector{});
        }
      }
      addRowsUp(active.someRows(0, count), sumOfActive.data);
      addSparseOuter(first.someRows(0, count), active, outer);
      multiplySparse(active.someRows(0, count), throughHidden, {}, atFirst);
      for (ptrdiff_t at = 0; at < count * first.rowStride; at += LANES) {
        store(atFirst.data + at, load(first.data + at) > 0 ? load(atFirst.data + at) : Vector{});
      }
      for (int index = 0; index < count; index++) {
        mixture.scatter(rows[index], atFirst[index], atTable);
        if (extra) addScaled(atExtra[rows[index]], atFirst[index], 1, size);
      }
      if (!vectors) continue;
      addSparseOuter(both.someRows(0, count), atFirst, atProduct);
      multiplySparse(atFirst.someRows(0, count), *throughProduct, {}, atBoth);
      for (int index = 0; index < count; index++) {
        addProduct(atVectors[left[rows[index]]], atBoth[index], vectors[right[rows[index]]]);
        addProduct(atVectors[right[rows[index]]], atBoth[index], vectors[left[rows[index]]]);
      }
    }
    if (vectors) copy(atProduct, call.newMatrix("atProductWeights", vectors.columns, size));
    giveHeadGradients(call, outer, sumOfActive.data, std::accumulate(gradient[0], gradient[1], 0.0));
  }

  void addProduct(float* sum, const float* a, const float* b) const {
    for (int at = 0; at < vectors.columns; at += LANES) {
      const int count = vectors.columns - at;
      store(sum + at, load(sum + at, count) + load(a + at) * load(b + at, count), count);
    }
  }

  // A unit that is on equals W · first + b, so V's gradient follows from the sums, without the second layer's values.
  void giveHeadGradients(const Call& call, Matrix outer, const float* sumOfActive, double sumOfGradient) const {
    const Matrix atHidden = call.newMatrix("atHidden", size, size);
    float* const atHiddenBias = call.newFloats("atHiddenBias", size);
    float* const atOutput = call.newFloats("atOutput", size);
    for (int unit = 0; unit < size; unit++) {
      atHiddenBias[unit] = sumOfActive[unit] * output.data[unit];
      atOutput[unit] = sumOfActive[unit] * hiddenBias.data[unit];
    }
    for (int row = 0; row < size; row++) {
      for (int unit = 0; unit < size; unit++) {
        atHidden[row][unit] = outer[row][unit] * output.data[unit];
        atOutput[unit] += outer[row][unit] * hidden[row][unit];
      }
    }
    *call.newFloats("atOutputBias", 1) = sumOfGradient;
  }
};

inline void scoreForward(const Call& call) { ForwardScorer{call}; }

inline void scoreBackward(const Call& call) { BackwardScorer{call}; }
