// Memory, and the two kernels under TensorFlow.js's generic ops: src/tensor/backends/device/device.ts.
#pragma once
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "call.h"

// glibc's aligned allocations leave slivers behind that keep freed blocks apart, so this aligns a plain one.
inline double allocate(const Call& call) {
  void** const block = static_cast<void**>(std::malloc(sizeof(float) * size_t(call.number("length")) + 64));
  if (!block) throw std::runtime_error("This machine has no memory left for a tensor.");
  float* const values = aligned(reinterpret_cast<float*>(block + 1));
  reinterpret_cast<void**>(values)[-1] = block;
  return reinterpret_cast<uintptr_t>(values);
}

inline void release(const Call& call) { std::free(reinterpret_cast<void**>(call.address("address"))[-1]); }

inline void upload(const Call& call) {
  const Matrix values = call.floats("values");
  std::copy_n(values.data, values.columns, call.address("address"));
}

inline void download(const Call& call) {
  const Matrix values = call.floats("values");
  std::copy_n(call.address("address"), values.columns, values.data);
}

class Operand {
  float constant = 0;

 public:
  Matrix cells{&constant, 0, 0, 0, 0};

  Operand(const Call& call, const char* name) {
    if (call.isNumber(name)) {
      constant = call.number(name);
    } else {
      const Call strided = call.part(name);
      cells = {strided.address("address"), 0, 0, ptrdiff_t(strided.number("rowStride")),
               ptrdiff_t(strided.number("columnStride"))};
    }
  }
  Operand(const Operand&) = delete;
};

inline Vector loadStrided(const float* row, ptrdiff_t stride, int at, int count) {
  if (stride == 1) return load(row + at, count);
  if (stride == 0) return splat(*row);
  float lanes[LANES] = {};
  for (int lane = 0; lane < std::min(count, LANES); lane++) lanes[lane] = row[(at + lane) * stride];
  return load(lanes);
}

template <class Function>
inline void mapWith(const Call& call, Function function) {
  const int rows = call.number("rows"), columns = call.number("columns");
  const Operand operands[] = {{call, "result"}, {call, "a"}, {call, "b"}};
  const Matrix result = operands[0].cells, a = operands[1].cells, b = operands[2].cells;
  for (int row = 0; row < rows; row++) {
    for (int at = 0; at < columns; at += LANES) {
      const int count = columns - at;
      const Vector left = loadStrided(a[row], a.columnStride, at, count);
      store(result[row] + at, function(left, loadStrided(b[row], b.columnStride, at, count)), count);
    }
  }
}

// For the few small tensors that need the C library's whole range.
inline Vector inEachLane(float function(float), Vector value) {
  for (int lane = 0; lane < LANES; lane++) value[lane] = function(value[lane]);
  return value;
}

inline void map(const Call& call) {
  using V = Vector;
  const std::string op = call.word("op");
  if (op == "copy") mapWith(call, [](V a, V) { return a; });
  else if (op == "add") mapWith(call, [](V a, V b) { return a + b; });
  else if (op == "multiply") mapWith(call, [](V a, V b) { return a * b; });
  else if (op == "subtract") mapWith(call, [](V a, V b) { return a - b; });
  else if (op == "divide") mapWith(call, [](V a, V b) { return a / b; });
  else if (op == "maximum") mapWith(call, [](V a, V b) { return a < b ? b : a; });
  else if (op == "minimum") mapWith(call, [](V a, V b) { return a > b ? b : a; });
  else if (op == "negate") mapWith(call, [](V a, V) { return -a; });
  else if (op == "exp") mapWith(call, [](V a, V) { return inEachLane(expf, a); });
  else if (op == "log") mapWith(call, [](V a, V) { return inEachLane(logf, a); });
  else if (op == "sqrt") mapWith(call, [](V a, V) { return inEachLane(sqrtf, a); });
  else if (op == "sigmoid") mapWith(call, [](V a, V) { return sigmoid(a); });
  else if (op == "relu") mapWith(call, [](V a, V) { return atLeast(a, 0); });
  else if (op == "step") mapWith(call, [](V a, V) { return a > 0 ? splat(1) : atLeast(a, 0); });
  else require(false, "op");
}

// In double precision, so that a long sum loses nothing.
template <class Function>
inline void reduceWith(const Call& call, double start, Function function) {
  const ptrdiff_t outer = call.number("outer"), length = call.number("length"), inner = call.number("inner");
  const float* const values = call.address("input");
  float* const result = call.address("result");
  std::vector<double> totals(inner);
  for (ptrdiff_t group = 0; group < outer; group++) {
    const float* const first = values + group * length * inner;
    if (inner == 1) {
      result[group] = std::accumulate(first, first + length, start, function);
      continue;
    }
    std::fill(totals.begin(), totals.end(), start);
    for (ptrdiff_t term = 0; term < length; term++) {
      std::transform(totals.begin(), totals.end(), first + term * inner, totals.begin(), function);
    }
    std::copy(totals.begin(), totals.end(), result + group * inner);
  }
}

inline void reduce(const Call& call) {
  if (call.word("op") == "sum") reduceWith(call, 0, std::plus<double>());
  else reduceWith(call, -INFINITY, [](double most, double value) { return value > most || value != value ? value : most; });
}
