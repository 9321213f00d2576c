// Matrix products in register tiles: dense ones, and ones that skip what a relu has switched off.
#pragma once
#include "matrix.h"
#include "threads.h"

// Copies a matrix whose columns are contiguous to one whose rows are, and pads those with zeros to whole vectors.
inline void copyAcross(Matrix from, Matrix to) {
  for (int at = 0; at < from.columns; at += LANES) {
    for (int row = 0; row < from.rows; row += LANES) {
      Vector square[LANES];
      for (int lane = 0; lane < LANES; lane++) {
        const float* const source = from[row] + (at + lane) * from.columnStride;
        square[lane] = at + lane < from.columns ? load(source, from.rows - row) : Vector{};
      }
      transpose(square);
      const int rows = std::min(LANES, from.rows - row);
      for (int lane = 0; lane < rows; lane++) store(to[row + lane] + at, square[lane]);
    }
  }
}

// Where a panel stands among the columns of a product. Panels are as near to equal as they can be.
struct Panel {
  int column, vectors;

  static int countFor(int columns) { return (vectorsFor(columns) + TILE_VECTORS - 1) / TILE_VECTORS; }

  Panel(int index, int columns) {
    const int all = vectorsFor(columns), count = countFor(columns);
    column = (all / count * index + std::min(index, all % count)) * LANES;
    vectors = all / count + (index < all % count);
  }

  // Copies its columns of `from`, padded with zeros. Either the rows or the columns of `from` are contiguous.
  void fill(float* to, Matrix from) const {
    const int width = vectors * LANES, used = std::min(width, from.columns - column);
    if (from.columnStride == 1) {
      for (int row = 0; row < from.rows; row++, to += width) {
        for (int at = 0; at < width; at += LANES) store(to + at, load(from[row] + column + at, used - at));
      }
      return;
    }
    copyAcross(from.someColumns(column, used), {to, from.rows, used, width});
  }

  // Asks for what `fill` will read, since the processor does not foresee reads that are a whole row apart.
  void prefetch(Matrix from) const {
    for (int row = 0; from.columnStride == 1 && row < from.rows; row++) {
      for (int at = 0; at <= vectors * LANES; at += 16) __builtin_prefetch(from[row] + column + at, 0, 2);
    }
  }
};

// The right side of a product, cut into panels of at most TILE_VECTORS vectors that are each read straight through.
struct Panels {
  float* data;
  int rows, columns;

  float* valuesOf(Panel panel) const { return data + size_t(panel.column) * rows; }

  // Calls visit(the panel's values, the panel).
  template <class Visit>
  void forEach(Visit visit) const {
    for (int index = 0; index < Panel::countFor(columns); index++) {
      const Panel panel(index, columns);
      visit(valuesOf(panel), panel);
    }
  }

  void fill(Matrix from) const {
    forEach([&](float* values, Panel panel) { panel.fill(values, from); });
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
    __builtin_prefetch(result[row] + at * LANES, 1);
  }
#pragma GCC unroll 4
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

// Matrices go to tiles by reference: a copy of one that was just built waits for all the last tile's stores.
template <class Terms>
inline void multiplyTileAt(int row, Panel panel, const Matrix& left, Terms terms, const float* values,
                           const Matrix& start, const Matrix& result) {
  const int rows = std::min(TILE_ROWS, left.rows - row);
  const int columns = std::min(panel.vectors * LANES, result.columns - panel.column);
  const auto tile = [&](const Matrix& all) {
    return Matrix{all ? all[row] + panel.column : nullptr, rows, columns, all.rowStride};
  };
  withConstant<TILE_ROWS>(rows, [&](auto height) {
    withConstant<TILE_VECTORS>(panel.vectors, [&](auto width) {
      multiplyTile<height.value, width.value>(left.someRows(row, rows), terms, values, tile(start), tile(result));
    });
  });
}

// result = start + left × right, where no `start` means zeros. On this thread, for sizes that stay in the cache.
inline void multiply(Matrix left, const Panels& right, Matrix start, Matrix result) {
  right.forEach([&](const float* values, Panel panel) {
    for (int row = 0; row < left.rows; row += TILE_ROWS) {
      multiplyTileAt(row, panel, left, AllColumns{left.columns}, values, start, result);
    }
  });
}

// The same for any sizes, on all threads, where `right` is Panels or a Matrix. Either side may be transposed.
// Each sum is taken in one order, whatever the number of threads.
template <class Right>
inline void multiplyLarge(Matrix left, const Right& right, Matrix start, Matrix result) {
  constexpr int MOST_TERMS = 1024, MOST_TERMS_ACROSS = 128, MANY_ACROSS = 512;
  const int panels = Panel::countFor(right.columns), tiles = (left.rows + TILE_ROWS - 1) / TILE_ROWS;
  if constexpr (std::is_same_v<Right, Matrix>) {
    // Each panel reads all of the left side again, so a large one that is transposed is worth turning round first.
    if (left.columnStride != 1 && left.rows >= MANY_ACROSS && panels >= 4 && threads.count == 1) {
      const Scratch turned(left.rows, std::min(left.columns, MOST_TERMS - LANES));
      for (int first = 0; first < left.columns; first += turned.columns) {
        const int terms = std::min(turned.columns, left.columns - first);
        copyAcross(left.someColumns(first, terms), turned);
        multiplyLarge(turned.someColumns(0, terms), right.someRows(first, terms), first > 0 ? result : start, result);
      }
      return;
    }
  }
  // A term of a transposed left side takes up a cache line of its own.
  const int most = left.columnStride == 1 ? MOST_TERMS : MOST_TERMS_ACROSS, runs = (left.columns + most - 1) / most;
  // Each thread takes a stretch of the tiles, which are numbered down one panel after another.
  inParts(partsFor(double(left.rows) * left.columns * right.columns), int64_t(panels) * tiles, [&](int, int begin, int end) {
    static thread_local const Scratch packed(MOST_TERMS, TILE_VECTORS * LANES);
    for (int run = 0; run < runs; run++) {
      const int first = int64_t(left.columns) * run / runs, terms = int64_t(left.columns) * (run + 1) / runs - first;
      for (int tile = begin; tile < end;) {
        const Panel panel(tile / tiles, right.columns);
        const float* values = packed.data;
        if constexpr (std::is_base_of_v<Panels, Right>) values = right.valuesOf(panel) + first * panel.vectors * LANES;
        else panel.fill(packed.data, right.someRows(first, terms));
        const int next = tile / tiles + 1, nextFirst = next < panels ? first : first + terms;
        do {
          if constexpr (std::is_same_v<Right, Matrix>) {
            // Each tile takes a share, so that the waiting is hidden behind its arithmetic.
            const int share = terms / tiles + 1, row = nextFirst + tile % tiles * share;
            Panel(next % panels, right.columns).prefetch(right.someRows(row, std::min(share, right.rows - row)));
          }
          multiplyTileAt(tile % tiles * TILE_ROWS, panel, left.someColumns(first, terms), AllColumns{terms}, values,
                         run > 0 ? result : start, result);
        } while (++tile < end && tile % tiles > 0);
      }
    }
  });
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
    right.forEach([&](const float* values, Panel panel) { multiplyTileAt(row, panel, left, terms, values, start, result); });
  });
}

template <int ROWS, int VECTORS>
__attribute__((noinline)) void addOuterTile(const Matrix& left, Indices terms, const Matrix& right, const Matrix& sum) {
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
    Panels{sum.data, 0, sum.columns}.forEach([&](const float*, Panel panel) {
      const int column = panel.column, vectors = panel.vectors;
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
