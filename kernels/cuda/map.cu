// result = op(a, b) in each cell, a thread a cell. An operand without an address is its constant in every cell.
#include "common.h"

// In the order of MAP_OPS in src/tensor/backends/cuda/ops/generic.ts.
enum Op { COPY, NEGATE, EXP, LOG, SQRT, SIGMOID, RELU, STEP, ADD, SUBTRACT, MULTIPLY, DIVIDE, MAXIMUM, MINIMUM, GELU, THROUGH_GELU };

DEVICE float normalBelow(float x) { return 0.5f * (1 + erff(x * 0.70710678f)); }

DEVICE float apply(int op, float a, float b) {
  switch (op) {
    case NEGATE: return -a;
    case EXP: return expf(a);
    case LOG: return logf(a);
    case SQRT: return sqrtf(a);
    case SIGMOID: return sigmoid(a);
    case RELU: return relu(a);
    case STEP: return a > 0 ? 1.0f : a != a ? a : 0.0f;
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case MAXIMUM: return larger(a, b);
    case MINIMUM: return smaller(a, b);
    case GELU: return a * normalBelow(a);
    case THROUGH_GELU: return a * (normalBelow(b) + b * 0.39894228f * expf(-0.5f * b * b));
    default: return a;
  }
}

KERNEL map(int op, int count, int columns, float* result, int resultStride,
           const float* a, int aRowStride, int aColumnStride, float aConstant,
           const float* b, int bRowStride, int bColumnStride, float bConstant) {
  const int cell = threadInGrid();
  if (cell >= count) return;
  const int row = cell / columns, column = cell % columns;
  result[row * resultStride + column] = apply(op, a ? a[row * aRowStride + column * aColumnStride] : aConstant,
                                              b ? b[row * bRowStride + column * bColumnStride] : bConstant);
}
