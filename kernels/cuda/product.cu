// result = scale × left × right + bias + addend, then perhaps a relu, or zero wherever `gate` is not above 0.
// A block makes TILE × TILE cells in single precision. While it multiplies one slice of the operands in shared memory,
// the next is on its way to registers. LEFT_TRANSPOSED and RIGHT_TRANSPOSED say how the operands are stored.
// blockIdx.z counts products of one shape whose operands lie at even steps, each cut into `parts` along its depth.
#define BLOCKS_PER_PROCESSOR 2
#include "common.h"

// The threads stand in a square. Each has GROUPS × GROUPS squares of 4 × 4 cells, which are 64 cells apart.
constexpr int SIDE = 16, GROUPS = TILE / (4 * SIDE), CELLS = 4 * GROUPS;
constexpr int LOADS = 4, SLICE = LOADS * THREADS / TILE;
static_assert(THREADS == SIDE * SIDE && TILE % (4 * SIDE) == 0, "A tile is whole groups of the threads' square.");

// The padding spreads the writes of a transposing load over the banks.
typedef float Slice[SLICE][TILE + 4];

struct __align__(16) Slices {
  Slice left[2], right[2];
};

// A thread's share of an operand's slices. Neighbouring threads read neighbouring addresses, whichever way it is stored.
template <bool DEPTH_IS_INNER>
struct Loader {
  static constexpr int PLACE_STEP = DEPTH_IS_INNER ? THREADS / SLICE : 0, DEPTH_STEP = DEPTH_IS_INNER ? 0 : THREADS / TILE;
  const int loadStep, sliceStep, placesLeft;
  const float* next;
  float held[LOADS];

  static DEVICE int place() { return DEPTH_IS_INNER ? threadIdx.x / SLICE : threadIdx.x % TILE; }
  static DEVICE int depth() { return DEPTH_IS_INNER ? threadIdx.x % SLICE : threadIdx.x / TILE; }

  DEVICE Loader(const float* values, int stride, int firstPlace, int places, int firstDepth)
      : loadStep((PLACE_STEP + DEPTH_STEP) * stride),
        sliceStep(DEPTH_IS_INNER ? SLICE : SLICE * stride),
        placesLeft(places - firstPlace - place()) {
    const int along = firstPlace + place(), deep = firstDepth + depth();
    next = values + (DEPTH_IS_INNER ? along * stride + deep : deep * stride + along);
  }

  // Whatever lies outside the matrix counts as zero.
  DEVICE void load(int depthLeft) {
    const float* at = next;
#pragma unroll
    for (int index = 0; index < LOADS; index++, at += loadStep) {
      const bool inside = index * PLACE_STEP < placesLeft && depth() + index * DEPTH_STEP < depthLeft;
      held[index] = inside ? __ldg(at) : 0.0f;
    }
    next += sliceStep;
  }

  DEVICE void store(Slice& slice) const {
#pragma unroll
    for (int index = 0; index < LOADS; index++) slice[depth() + index * DEPTH_STEP][place() + index * PLACE_STEP] = held[index];
  }
};

DEVICE int placeOf(int thread, int cell) { return (cell / 4 * SIDE + thread) * 4 + cell % 4; }

DEVICE void readCells(const float* row, int thread, float (&cells)[CELLS]) {
#pragma unroll
  for (int cell = 0; cell < CELLS; cell += 4) {
    const float4 four = *reinterpret_cast<const float4*>(row + placeOf(thread, cell));
    cells[cell] = four.x, cells[cell + 1] = four.y, cells[cell + 2] = four.z, cells[cell + 3] = four.w;
  }
}

// `addend` and `gate` are laid out as `result` is, and `addend` may be `result` itself.
KERNEL product(const float* left, int leftStride, long long leftStep, const float* right, int rightStride,
               long long rightStep, float* result, int resultStride, long long resultStep, const float* bias,
               long long biasStep, const float* addend, const float* gate, int rectify, float scale, int rows, int columns,
               int depth, int parts, int partDepth) {
  SHARED(Slices, slices);
  const int columnTiles = (columns + TILE - 1) / TILE;
  const int firstRow = blockIdx.x / columnTiles * TILE, firstColumn = blockIdx.x % columnTiles * TILE;
  const int member = blockIdx.z / parts, firstDepth = blockIdx.z % parts * partDepth;
  const int threadRow = threadIdx.x / SIDE, threadColumn = threadIdx.x % SIDE;
  Loader<!LEFT_TRANSPOSED> fromLeft(left + member * leftStep, leftStride, firstRow, rows, firstDepth);
  Loader<RIGHT_TRANSPOSED> fromRight(right + member * rightStep, rightStride, firstColumn, columns, firstDepth);

  float sums[CELLS][CELLS] = {};
  int depthLeft = min(partDepth, depth - firstDepth);
  fromLeft.load(depthLeft);
  fromRight.load(depthLeft);
  // One barrier a slice is enough: a buffer is written again only after the barrier that follows its reading.
  for (int buffer = 0; depthLeft > 0; buffer ^= 1) {
    fromLeft.store(slices.left[buffer]);
    fromRight.store(slices.right[buffer]);
    __syncthreads();
    depthLeft -= SLICE;
    fromLeft.load(depthLeft);
    fromRight.load(depthLeft);
#pragma unroll
    for (int deep = 0; deep < SLICE; deep++) {
      float a[CELLS], b[CELLS];
      readCells(slices.left[buffer][deep], threadRow, a);
      readCells(slices.right[buffer][deep], threadColumn, b);
#pragma unroll
      for (int row = 0; row < CELLS; row++) {
#pragma unroll
        for (int column = 0; column < CELLS; column++) sums[row][column] += a[row] * b[column];
      }
    }
  }

  // A row's reads all come before its writes, so that they overlap although `addend` may be `result`.
#pragma unroll
  for (int cellRow = 0; cellRow < CELLS; cellRow++) {
    const int row = firstRow + placeOf(threadRow, cellRow);
    if (row >= rows) continue;
    const long long start = blockIdx.z * resultStep + row * resultStride;
    float values[CELLS];
#pragma unroll
    for (int cell = 0; cell < CELLS; cell++) {
      const int column = min(firstColumn + placeOf(threadColumn, cell), columns - 1);
      float value = scale * sums[cellRow][cell];
      if (bias) value += __ldg(bias + member * biasStep + column);
      if (addend) value += addend[start + column];
      if (gate && !(__ldg(gate + start + column) > 0)) value = 0;
      values[cell] = rectify ? relu(value) : value;
    }
#pragma unroll
    for (int cell = 0; cell < CELLS; cell++) {
      const int column = firstColumn + placeOf(threadColumn, cell);
      if (column < columns) result[start + column] = values[cell];
    }
  }
}
