// What a transformer needs beside products: layer norm, GELU and attention, each forwards and backwards.
#pragma once
#include <cmath>

#include "call.h"
#include "products.h"

// Sums term(at, count) over the vectors of a row.
template <class Term>
inline float sumOverRow(int columns, Term term) {
  Vector sum{};
  for (int at = 0; at < columns; at += LANES) {
    const Vector terms = term(at, columns - at);
    sum += columns - at >= LANES ? terms : load(reinterpret_cast<const float*>(&terms), columns - at);
  }
  return sumOfLanes(sum);
}

class Normalised {
  const float* const values;
  float mean;

 public:
  float scale;

  Normalised(const float* values, int columns, float epsilon) : values(values) {
    mean = sumOverRow(columns, [&](int at, int count) { return load(values + at, count); }) / columns;
    const float squares = sumOverRow(columns, [&](int at, int count) {
      const Vector centred = load(values + at, count) - mean;
      return centred * centred;
    });
    scale = 1 / std::sqrt(squares / columns + epsilon);
  }

  Vector operator()(int at, int count) const { return (load(values + at, count) - mean) * scale; }
};

inline void layerNorm(const Call& call) {
  const Matrix input = call.matrix("input"), result = call.matrix("result", input.rows, input.columns);
  const int columns = input.columns;
  const float *const gain = call.matrix("gain", 1, columns).data, *const bias = call.matrix("bias", 1, columns).data;
  const float epsilon = call.number("epsilon");
  forEachRow(input.rows, 20 * columns, [&](int row) {
    const Normalised normalised(input[row], columns, epsilon);
    for (int at = 0; at < columns; at += LANES) {
      const int count = columns - at;
      store(result[row] + at, normalised(at, count) * load(gain + at, count) + load(bias + at, count), count);
    }
  });
}

inline void layerNormBackward(const Call& call) {
  const Matrix input = call.matrix("input"), gradient = call.matrix("gradient", input.rows, input.columns);
  const int columns = input.columns;
  const Matrix atInput = call.matrix("atInput", input.rows, columns);
  float *const gain = call.matrix("gain", 1, columns).data, *const atGain = call.zeros("atGain", 1, columns).data;
  const float epsilon = call.number("epsilon");
  addRowsUp(gradient, call.zeros("atBias", 1, columns).data);
  for (int row = 0; row < input.rows; row++) {
    const Normalised normalised(input[row], columns, epsilon);
    const auto slope = [&](int at, int count) { return load(gradient[row] + at, count) * load(gain + at, count); };
    const float mean = sumOverRow(columns, slope) / columns;
    const float along = sumOverRow(columns, [&](int at, int count) { return slope(at, count) * normalised(at, count); });
    for (int at = 0; at < columns; at += LANES) {
      const int count = columns - at;
      const Vector value = normalised(at, count);
      store(atInput[row] + at, (slope(at, count) - mean - value * (along / columns)) * normalised.scale, count);
      store(atGain + at, load(atGain + at, count) + load(gradient[row] + at, count) * value, count);
    }
  }
}

// `result` may be `input`. With a `gradient`, it gives the gradient at the input.
inline void gelu(const Call& call) {
  const Matrix input = call.matrix("input"), result = call.matrix("result", input.rows, input.columns);
  const Matrix gradient = call.optionalMatrix("gradient", input.rows, input.columns);
  forEachRow(input.rows, 30 * input.columns, [&](int row) {
    for (int at = 0; at < input.columns; at += LANES) {
      const int count = input.columns - at;
      const Vector x = load(input[row] + at, count), bell = exponential(-0.5f * x * x);
      // The normal distribution's tail in the form of Abramowitz and Stegun's 7.1.26, with seven terms fitted by least
      // squares. That gives GELU to 2e-9. Their five terms leave a bias that adds up over a layer's thousands of units.
      const Vector t = 1 / (1 + 0.3125f * magnitude(x));
      Vector series = splat(0.0446926467f);
      for (const float term : {-0.251696914f, 0.464956433f, -0.229479611f, 0.252033174f, 0.091490075f, 0.128004193f}) {
        series = series * t + term;
      }
      const Vector tail = series * t * bell, below = x > 0 ? 1 - tail : tail;
      store(result[row] + at, gradient ? load(gradient[row] + at, count) * (below + 0.398942280f * x * bell) : x * below,
            count);
    }
  });
}

// One head within one window.
struct Head {
  int firstItem, items, firstColumn, size;

  // Its part of the queries (0), the keys (1) or the values (2), or of a matrix that has one part.
  Matrix of(Matrix whole, int part = 0, int parts = 1) const {
    return whole.someRows(firstItem, items).someColumns(part * (whole.columns / parts) + firstColumn, size);
  }

  float scale() const { return 1 / std::sqrt(float(size)); }

  // Fills a Scratch with the attention that these queries pay.
  void attend(Matrix queries, const Panels& keys, Matrix weights) const {
    multiply(queries, keys, {}, weights);
    for (int row = 0; row < queries.rows; row++) {
      float* const values = weights[row];
      std::fill(values + items, values + weights.rowStride, -INFINITY);
      Vector largest = splat(-INFINITY), sum{};
      for (int at = 0; at < items; at += LANES) largest = load(values + at) > largest ? load(values + at) : largest;
      const float shift = largestOfLanes(largest), factor = scale();
      for (int at = 0; at < items; at += LANES) {
        store(values + at, exponential((load(values + at) - shift) * factor));
        sum += load(values + at);
      }
      const float share = 1 / sumOfLanes(sum);
      for (int at = 0; at < items; at += LANES) store(values + at, load(values + at) * share);
    }
  }
};

template <class Work>
inline void forEachHead(const Call& call, Matrix projected, Work work) {
  const int heads = call.number("heads");
  require(heads > 0 && projected.columns % (3 * heads) == 0, "heads");
  const std::vector<int> firsts = call.indices("lengths").firstsOfRuns(projected.rows);
  const int size = projected.columns / (3 * heads);
  threads.run((firsts.size() - 1) * heads, [&](int task) {
    const int window = task / heads;
    work(Head{firsts[window], firsts[window + 1] - firsts[window], task % heads * size, size});
  });
}

inline void attention(const Call& call) {
  constexpr int QUERIES = 8 * TILE_ROWS;
  const Matrix projected = call.matrix("projected");
  const Matrix result = call.matrix("result", projected.rows, projected.columns / 3);
  forEachHead(call, projected, [&](Head head) {
    const Packed keys(head.of(projected, 1, 3).transposed()), values(head.of(projected, 2, 3));
    const Scratch weights(QUERIES, head.items);
    for (int first = 0; first < head.items; first += QUERIES) {
      const int count = std::min(QUERIES, head.items - first);
      head.attend(head.of(projected, 0, 3).someRows(first, count), keys, weights);
      multiply(weights.someRows(0, count), values, {}, head.of(result).someRows(first, count));
    }
  });
}

// Forms the attention again, so that the forward pass need keep nothing of size items × items.
inline void attentionBackward(const Call& call) {
  constexpr int QUERIES = 16 * TILE_ROWS;
  const Matrix projected = call.matrix("projected");
  const Matrix gradient = call.matrix("gradient", projected.rows, projected.columns / 3);
  const Matrix atProjected = call.zeros("result", projected.rows, projected.columns);
  forEachHead(call, projected, [&](Head head) {
    const Matrix atKeys = head.of(atProjected, 1, 3), atValues = head.of(atProjected, 2, 3);
    const Packed keys(head.of(projected, 1, 3)), keysAcross(head.of(projected, 1, 3).transposed());
    const Packed valuesAcross(head.of(projected, 2, 3).transposed());
    const Scratch weights(QUERIES, head.items), atScores(QUERIES, head.items);
    for (int first = 0; first < head.items; first += QUERIES) {
      const int count = std::min(QUERIES, head.items - first);
      const Matrix queries = head.of(projected, 0, 3).someRows(first, count);
      const Matrix atResult = head.of(gradient).someRows(first, count);
      head.attend(queries, keysAcross, weights);
      multiply(atResult, valuesAcross, {}, atScores);
      for (int row = 0; row < count; row++) {
        float *const weight = weights[row], *const slope = atScores[row];
        const float mean = sumOverRow(head.items, [&](int at, int) { return load(weight + at) * load(slope + at); });
        for (int at = 0; at < head.items; at += LANES) {
          store(slope + at, load(weight + at) * (load(slope + at) - mean) * head.scale());
        }
      }
      multiply(atScores.someRows(0, count), keys, {}, head.of(atProjected, 0, 3).someRows(first, count));
      multiply(atScores.someRows(0, count).transposed(), Packed(queries), atKeys, atKeys);
      multiply(weights.someRows(0, count).transposed(), Packed(atResult), atValues, atValues);
    }
  });
}
