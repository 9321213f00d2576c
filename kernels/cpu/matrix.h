// Views of tensors, and scratch matrices of the kernels' own.
#pragma once
#include <stdexcept>
#include <vector>

#include "vectors.h"

// A wrong shape or index must be an exception, and never a read or a write out of bounds.
inline void require(bool holds, const char* what) {
  if (!holds) throw std::invalid_argument(what);
}

struct Matrix {
  float* data = nullptr;
  int rows = 0, columns = 0;
  ptrdiff_t rowStride = 0, columnStride = 1;

  float* operator[](ptrdiff_t row) const { return data + row * rowStride; }
  explicit operator bool() const { return data != nullptr; }
  bool is(int height, int width) const { return rows == height && columns == width; }
  Matrix transposed() const { return {data, columns, rows, columnStride, rowStride}; }
  Matrix someRows(int first, int count) const { return {(*this)[first], count, columns, rowStride, columnStride}; }
  Matrix someColumns(int first, int count) const {
    return {data + first * columnStride, rows, count, rowStride, columnStride};
  }
  // The first row, as every row.
  Matrix repeated(int count) const { return {data, count, columns, 0, columnStride}; }
};

struct Indices {
  int32_t* data = nullptr;
  int size = 0;

  int operator[](ptrdiff_t index) const { return data[index]; }
  bool allBelow(int limit) const {
    uint32_t largest = 0;
    for (int at = 0; at < size; at++) largest = std::max(largest, uint32_t(data[at]));
    return size == 0 || largest < uint32_t(std::max(limit, 0));
  }

  // Takes these as the lengths of runs that cover `total` items: where each starts, and then the total.
  std::vector<int> firstsOfRuns(int total) const {
    std::vector<int> firsts{0};
    for (int at = 0; at < size; at++) {
      require(data[at] > 0 && data[at] <= total - firsts.back(), "lengths");
      firsts.push_back(firsts.back() + data[at]);
    }
    require(firsts.back() == total, "lengths");
    return firsts;
  }
};

// A load that straddles two cache lines costs twice as much. Leave ALIGNMENT_SLACK floats for this to skip.
constexpr int ALIGNMENT_SLACK = 16;

inline float* aligned(float* memory) {
  return reinterpret_cast<float*>((reinterpret_cast<uintptr_t>(memory) + 63) & ~uintptr_t{63});
}

// Starts as zeros. Its rows are padded with zeros to whole vectors.
class Scratch : public Matrix {
  std::vector<float> memory;

 public:
  Scratch(int height, int width) : memory(size_t(height) * vectorsFor(width) * LANES + ALIGNMENT_SLACK) {
    static_cast<Matrix&>(*this) = {aligned(memory.data()), height, width, vectorsFor(width) * LANES};
  }
  Scratch(const Scratch&) = delete;

  Matrix padded() const { return someColumns(0, rowStride); }
};

inline void copy(Matrix from, Matrix to) {
  for (int row = 0; row < from.rows; row++) copyRow(from[row], from.columns, to[row]);
}

// A relu, in place, on rows of a Scratch.
inline void rectify(Matrix scratch) {
  for (float* at = scratch[0]; at < scratch[scratch.rows]; at += LANES) store(at, atLeast(load(at), 0));
}

inline void addRowsUp(Matrix rows, float* sum) {
  for (int row = 0; row < rows.rows; row++) addScaled(sum, rows[row], 1, rows.columns);
}
