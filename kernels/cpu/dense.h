// Dense layers: a product of two tensors, and one with frozen weights that are laid out once.
#pragma once
#include "call.h"
#include "products.h"

inline void product(const Call& call) {
  Matrix left = call.matrix("left"), right = call.matrix("right");
  if (call.flag("transposeLeft")) left = left.transposed();
  if (call.flag("transposeRight")) right = right.transposed();
  require(left.columns == right.rows && left.columns > 0, "right");
  const Matrix bias = call.optionalMatrix("bias", 1, right.columns);
  multiplyLarge(left, right, bias.repeated(left.rows), call.matrix("result", left.rows, right.columns));
}

// A tensor as the panels of a matrix. Its rows must have room for whole vectors.
inline Panels panelsIn(Matrix packed, int rows, int columns) {
  require(packed.rows == rows && packed.columns >= vectorsFor(columns) * LANES, "packed");
  return {packed.data, rows, columns};
}

inline void pack(const Call& call) {
  const Matrix given = call.matrix("weights"), weights = call.flag("transposed") ? given.transposed() : given;
  panelsIn(call.matrix("result"), weights.rows, weights.columns).fill(weights);
}

inline void packedProduct(const Call& call) {
  const Matrix input = call.matrix("input"), bias = call.matrix("bias");
  multiplyLarge(input, panelsIn(call.matrix("packed"), input.columns, bias.columns), bias.repeated(input.rows),
                call.matrix("result", input.rows, bias.columns));
}
