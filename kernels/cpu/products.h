// Matrix products in register tiles: dense ones, and ones that skip what a relu has switched off.
#pragma once
#include "matrix.h"

// The right side of a product, cut into panels of at most TILE_VECTORS vectors that are each read straight through.
struct Panels {
  float* data;
  int rows, columns;

  static size_t floatsFor(int rows, int columns) { return size_t(rows) * vectorsFor(columns) * LANES; }

  // Calls visit(panel, its first column, its vectors). Panels are as near to equal as they can be.
  template <class Visit>
  void forEach(Visit visit) const {
    const int vectors = vectorsFor(columns), count = (vectors + TILE_VECTORS - 1) / TILE_VECTORS;
    for (int index = 0, first = 0; index < count; index++) {
      const int width = vectors / count + (index < vectors % count);
      visit(data + size_t(first) * rows, first, width);
      first += width * LANES;
    }
  }

  void fill(Matrix from) const {
    forEach([&](float* panel, int first, int vectors) {
      const int width = vectors * LANES, used = std::min(width, columns - first);
      for (int row = 0; row < rows; row++, panel += width) {
        const float* source = from[row] + first * from.columnStride;
        if (from.columnStride == 1) {
          for (int at = 0; at < width; at += LANES) store(panel + at, load(source + at, used - at));
        } else {
          for (int at = 0; at < width; at++) panel[at] = at < used ? source[at * from.columnStride] : 0;
        }
      }
    });
  }
};

class Packed : public Panels {
  Scratch memory;

 public:
  explicit Packed(Matrix from) : memory(from.rows, from.columns) {
    static_cast<Panels&>(*this) = {memory.data, from.rows, from.columns};
    fill(from);
  }
};

// Calls work with `size`, from 1 to MOST, as a constant, so that loops over it unroll into registers.
template <int MOST, class Work>
inline void withConstant(int size, Work work) {
  if constexpr (MOST > 1) {
    if (size < MOST) return withConstant<MOST - 1>(size, work);
  }
  work(std::integral_constant<int, MOST>{});
}

#define UNROLLED _Pragma("GCC unroll 8") for

struct AllColumns {
  int size;
  int operator[](int index) const { return index; }
};

// result = start + left × panel, over the columns of `left` that `terms` lists.
template <int ROWS, int VECTORS, class Terms>
__attribute__((noinline)) void multiplyTile(const Matrix& left, Terms terms, const float* panel, const Matrix& start,
                                            const Matrix& result) {
  const int columns = result.columns;
  Vector sums[ROWS][VECTORS];
  UNROLLED(int row = 0; row < ROWS; row++) UNROLLED(int at = 0; at < VECTORS; at++) {
    sums[row][at] = start ? load(start[row] + at * LANES, at + 1 < VECTORS ? LANES : columns - at * LANES) : Vector{};
  }
  for (int index = 0; index < terms.size; index++) {
    const ptrdiff_t term = terms[index];
    Vector right[VECTORS];
    UNROLLED(int at = 0; at < VECTORS; at++) right[at] = load(panel + (term * VECTORS + at) * LANES);
    UNROLLED(int row = 0; row < ROWS; row++) {
      const float factor = left[row][term * left.columnStride];
      UNROLLED(int at = 0; at < VECTORS; at++) sums[row][at] += factor * right[at];
    }
  }
  UNROLLED(int row = 0; row < ROWS; row++) UNROLLED(int at = 0; at < VECTORS; at++) {
    store(result[row] + at * LANES, sums[row][at], at + 1 < VECTORS ? LANES : columns - at * LANES);
  }
}

template <class Terms>
inline void multiplyTileAt(int row, int column, int vectors, Matrix left, Terms terms, const float* panel, Matrix start,
                           Matrix result) {
  const int rows = std::min(TILE_ROWS, left.rows - row), columns = std::min(vectors * LANES, result.columns - column);
  const auto tile = [&](Matrix whole) { return whole ? whole.someRows(row, rows).someColumns(column, columns) : whole; };
  withConstant<TILE_ROWS>(rows, [&](auto height) {
    withConstant<TILE_VECTORS>(vectors, [&](auto width) {
      multiplyTile<height.value, width.value>(left.someRows(row, rows), terms, panel, tile(start), tile(result));
    });
  });
}

// result = start + left × right, where no `start` means zeros. For as few rows as stay in the cache.
inline void multiply(Matrix left, const Panels& right, Matrix start, Matrix result) {
  right.forEach([&](const float* panel, int column, int vectors) {
    for (int row = 0; row < left.rows; row += TILE_ROWS) {
      multiplyTileAt(row, column, vectors, left, AllColumns{left.columns}, panel, start, result);
    }
  });
}

// The same for any sizes, and either side transposed.
inline void multiplyLarge(Matrix left, Matrix right, Matrix start, Matrix result) {
  constexpr int MOST_TERMS = 160, MOST_ROWS = 48 * TILE_ROWS;
  const int parts = (left.columns + MOST_TERMS - 1) / MOST_TERMS;
  const Scratch memory(MOST_TERMS, right.columns);
  for (int part = 0, first = 0; part < parts; part++) {
    const int terms = left.columns / parts + (part < left.columns % parts);
    const Panels panels{memory.data, terms, right.columns};
    panels.fill(right.someRows(first, terms));
    for (int row = 0; row < left.rows; row += MOST_ROWS) {
      const int rows = std::min(MOST_ROWS, left.rows - row);
      const Matrix sofar = part > 0 ? result : start;
      multiply(left.someRows(row, rows).someColumns(first, terms), panels, sofar ? sofar.someRows(row, rows) : sofar,
               result.someRows(row, rows));
    }
    first += terms;
  }
}

// Calls visit(row, columns) for each tile of rows of a Scratch, with the columns in which any of them is not zero.
// Neighbouring spans switch on much the same units, so that is well under half of them.
template <class Visit>
inline void forEachSparseTile(Matrix matrix, Visit visit) {
  static thread_local std::vector<int> live;
  live.resize(std::max<size_t>(live.size(), matrix.rowStride + LANES));
  for (int row = 0; row < matrix.rows; row += TILE_ROWS) {
    const int after = std::min(row + TILE_ROWS, matrix.rows);
    int* end = live.data();
    for (int at = 0; at < matrix.columns; at += LANES) {
      Integers any{};
      for (int other = row; other < after; other++) any |= (Integers)load(matrix[other] + at);
      end = appendNonZero(end, any & INT32_MAX, at);
    }
    // Padding is zero unless a NaN has spread to it.
    while (end > live.data() && end[-1] >= matrix.columns) end--;
    visit(row, Indices{live.data(), int(end - live.data())});
  }
}

// As `multiply`, where `left` is a Scratch with many zeros.
inline void multiplySparse(Matrix left, const Panels& right, Matrix start, Matrix result) {
  forEachSparseTile(left, [&](int row, Indices terms) {
    right.forEach([&](const float* panel, int column, int vectors) {
      multiplyTileAt(row, column, vectors, left, terms, panel, start, result);
    });
  });
}

template <int ROWS, int VECTORS>
__attribute__((noinline)) void addOuterTile(const Matrix left, Indices terms, const Matrix right, const Matrix sum) {
  Vector held[ROWS][VECTORS];
  UNROLLED(int row = 0; row < ROWS; row++) UNROLLED(int at = 0; at < VECTORS; at++) {
    held[row][at] = load(right[row] + at * LANES);
  }
  for (int index = 0; index < terms.size; index++) {
    const int term = terms[index];
    Vector sums[VECTORS];
    UNROLLED(int at = 0; at < VECTORS; at++) sums[at] = load(sum[term] + at * LANES);
    UNROLLED(int row = 0; row < ROWS; row++) {
      const float factor = left[row][term];
      UNROLLED(int at = 0; at < VECTORS; at++) sums[at] += factor * held[row][at];
    }
    UNROLLED(int at = 0; at < VECTORS; at++) store(sum[term] + at * LANES, sums[at]);
  }
}

// sum += leftᵀ × right. All are Scratch, and `left` has many zeros.
inline void addSparseOuter(Matrix left, Matrix right, Matrix sum) {
  forEachSparseTile(left, [&](int row, Indices terms) {
    const int rows = std::min(TILE_ROWS, left.rows - row);
    Panels{sum.data, 0, sum.columns}.forEach([&](const float*, int column, int vectors) {
      withConstant<TILE_ROWS>(rows, [&](auto height) {
        withConstant<TILE_VECTORS>(vectors, [&](auto width) {
          addOuterTile<height.value, width.value>(left.someRows(row, rows), terms,
                                                  right.someRows(row, rows).someColumns(column, vectors * LANES),
                                                  sum.someColumns(column, vectors * LANES));
        });
      });
    });
  });
}
