// The processor's widest vector of floats, and the few functions on it that the kernels need.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstring>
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

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t Integers __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

inline int vectorsFor(int count) { return (count + LANES - 1) / LANES; }

inline Vector splat(float value) { return value - Vector{}; }

inline Vector load(const float* from) { return *reinterpret_cast<const Vector*>(from); }

inline void store(float* to, Vector value) { *reinterpret_cast<Vector*>(to) = value; }

// Reads no more than `count` floats, and gives zeros for the rest.
inline Vector load(const float* from, int count) {
  if (count >= LANES) return load(from);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps((1u << count) - 1, from);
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

// Appends `first` + the number of each lane that is not zero. It may write up to LANES entries past the new end.
inline int* appendNonZero(int* list, Integers value, int first) {
#if defined(__AVX512F__)
  const __mmask16 lanes = _mm512_test_epi32_mask((__m512i)value, (__m512i)value);
  const Integers numbers = first + Integers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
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

// Arithmetic on denormals is a hundred times slower on x86. TensorFlow's own ops flush them too.
class FlushDenormals {
#if defined(__SSE2__)
  const unsigned before = _mm_getcsr();

 public:
  FlushDenormals() { _mm_setcsr(before | 0x8040); }
  ~FlushDenormals() { _mm_setcsr(before); }
#endif
};
