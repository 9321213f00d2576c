// The processor's widest vector of floats, and the few functions on it that the kernels need.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#if defined(__SSE2__)
#include <immintrin.h>
#endif

// A tile of a product, TILE_ROWS × TILE_VECTORS, is as large as the registers allow.
#if defined(__AVX512F__)
constexpr int LANES = 16, TILE_ROWS = 6, TILE_VECTORS = 4;
#elif defined(__AVX2__)
constexpr int LANES = 8, TILE_ROWS = 4, TILE_VECTORS = 3;
#else
constexpr int LANES = 4, TILE_ROWS = 4, TILE_VECTORS = 3;
#endif

typedef float Vector __attribute__((vector_size(4 * LANES)));
typedef int32_t Integers __attribute__((vector_size(4 * LANES)));

// Memory need not be aligned, so vectors are copied from and to it. A vector type of a lesser alignment will not do:
// clang gives its variables that alignment, and then assumes the full one.
template <class Lanes>
inline Lanes lanesAt(const void* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline int vectorsFor(int count) { return (count + LANES - 1) / LANES; }

// Calls work with `size`, from 1 to MOST, as a constant, so that loops over it unroll into registers.
template <int MOST, class Work>
inline void withConstant(int size, Work work) {
  if constexpr (MOST > 1) {
    if (size < MOST) return withConstant<MOST - 1>(size, work);
  }
  work(std::integral_constant<int, MOST>{});
}

#define UNROLLED _Pragma("GCC unroll 16") for

// Cuts a row into strips that fit the registers. Calls work(first column, vectors as a constant, floats in the last).
template <class Work>
inline void forEachStrip(int columns, Work work) {
  constexpr int MOST = 10;
  for (int column = 0; column < columns; column += MOST * LANES) {
    const int vectors = std::min(MOST, vectorsFor(columns - column));
    withConstant<MOST>(vectors, [&](auto width) { work(column, width, columns - column - (vectors - 1) * LANES); });
  }
}

inline Integers laneNumbers() {
  static constexpr int32_t NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return lanesAt<Integers>(NUMBERS);
}

// clang gives `1 << laneNumbers()` another kind of vector type.
inline Integers laneBits() { return (Integers{} + 1) << laneNumbers(); }

inline Vector splat(float value) { return value - Vector{}; }

inline Vector load(const float* from) { return lanesAt<Vector>(from); }

inline void store(float* to, Vector value) { std::memcpy(to, &value, sizeof value); }

// Reads no more than `count` floats, and gives zeros for the rest.
inline Vector load(const float* from, int count) {
  if (count >= LANES) return load(from);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((1u << count) - 1, from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(from, (__m256i)(laneNumbers() < count));
#else
  float lanes[LANES] = {};
  for (int lane = 0; lane < count; lane++) lanes[lane] = from[lane];
  return load(lanes);
#endif
}

inline void store(float* to, Vector value, int count) {
  if (count >= LANES) return store(to, value);
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, (1u << count) - 1, value);
#else
  for (int lane = 0; lane < count; lane++) to[lane] = value[lane];
#endif
}

inline void copyRow(const float* from, int count, float* to) {
  for (int at = 0; at < count; at += LANES) store(to + at, load(from + at, count - at), count - at);
}

inline void addScaled(float* to, const float* from, float scale, int count) {
  for (int at = 0; at < count; at += LANES) {
    store(to + at, load(to + at, count - at) + scale * load(from + at, count - at), count - at);
  }
}

inline float sumOfLanes(Vector value) {
#if defined(__AVX512F__)
  return _mm512_reduce_add_ps(value);
#else
  float sum = 0;
  for (int lane = 0; lane < LANES; lane++) sum += value[lane];
  return sum;
#endif
}

inline float largestOfLanes(Vector value) {
  float largest = value[0];
  for (int lane = 1; lane < LANES; lane++) largest = std::max(largest, float(value[lane]));
  return largest;
}

// The lanes of a and b in turn, from their lane FIRST on. The compiler makes one shuffle of it.
template <int FIRST, size_t... LANE>
inline Vector interleave(Vector a, Vector b, std::index_sequence<LANE...>) {
  return Vector{(LANE % 2 ? b : a)[FIRST + LANE / 2]...};
}

inline void transpose(Vector (&square)[LANES]) {
  UNROLLED(int round = 1; round < LANES; round *= 2) {
    Vector next[LANES];
    UNROLLED(int row = 0; row < LANES / 2; row++) {
      next[2 * row] = interleave<0>(square[row], square[row + LANES / 2], std::make_index_sequence<LANES>{});
      next[2 * row + 1] = interleave<LANES / 2>(square[row], square[row + LANES / 2], std::make_index_sequence<LANES>{});
    }
    UNROLLED(int row = 0; row < LANES; row++) square[row] = next[row];
  }
}

// One bit for each lane of a vector.
typedef std::conditional_t<(LANES > 8), uint16_t, uint8_t> LaneBits;

inline LaneBits bitsAbove0(Vector value) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(value, Vector{}, _CMP_GT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps((__m256)(value > 0));
#else
  const Integers bits = (value > 0) & laneBits();
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

inline Vector whereBits(LaneBits bits, float value) {
  return (Vector)((Integers)splat(value) & ((int32_t(bits) & laneBits()) != 0));
}

// Appends `first` + the number of each lane that is not zero. It may write up to LANES entries past the new end.
inline int* appendNonZero(int* list, Integers value, int first) {
#if defined(__AVX512F__)
  const __mmask16 lanes = _mm512_test_epi32_mask((__m512i)value, (__m512i)value);
  const Integers numbers = first + laneNumbers();
  _mm512_storeu_si512(list, _mm512_maskz_compress_epi32(lanes, (__m512i)numbers));
  return list + __builtin_popcount(lanes);
#else
  for (int lane = 0; lane < LANES; lane++) {
    *list = first + lane;
    list += value[lane] != 0;
  }
  return list;
#endif
}

// These let NaN through, so that a run that diverges shows it in its loss.
inline Vector atLeast(Vector value, float floor) { return value < floor ? splat(floor) : value; }

inline Vector atMost(Vector value, float ceiling) { return value > ceiling ? splat(ceiling) : value; }

inline Vector magnitude(Vector value) { return (Vector)((Integers)value & INT32_MAX); }

// e^x = 2^n · e^r with |r| ≤ ln 2 / 2, and e^r from its Taylor series: within two units of the last place.
inline Vector exponential(Vector x) {
  constexpr float ROUNDER = 12582912;  // 1.5 × 2²³: a sum with it keeps no fraction
  x = atMost(atLeast(x, -80), 80);
  const Vector shifted = x * 1.44269504f + ROUNDER;
  const Vector n = shifted - ROUNDER;
  const Vector r = x - n * 0.693145752f - n * 1.42860677e-6f;
  Vector series = splat(1.0f / 720);
  for (const float term : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) series = series * r + term;
  return series * (Vector)((((Integers)shifted + 127) & 255) << 23);
}

inline Vector sigmoid(Vector x) { return 1 / (1 + exponential(-x)); }

inline Vector hyperbolicTangent(Vector x) { return 2 / (1 + exponential(-2 * x)) - 1; }

// ln(1 + e^x) = max(x, 0) + ln(1 + u) with u = e^−|x|, and ln(1 + u) = 2 artanh(u / (2 + u)) from its series.
inline Vector softplus(Vector x) {
  const Vector u = exponential(-magnitude(x)), z = u / (2 + u);
  Vector series = splat(1.0f / 15);
  for (int odd = 13; odd > 0; odd -= 2) series = series * z * z + 1.0f / odd;
  return atLeast(x, 0) + 2 * z * series;
}

// Arithmetic on denormals is a hundred times slower on x86. TensorFlow's own ops flush them too.
class FlushDenormals {
#if defined(__SSE2__)
  const unsigned before = _mm_getcsr();

 public:
  FlushDenormals() { _mm_setcsr(before | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(before); }
#endif
};
