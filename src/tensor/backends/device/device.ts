// What the `cpu` and `cuda` backends each supply, so that TensorFlow.js can keep tensors in their memory and run its
// generic ops there: an allocator and two kernels. An address counts bytes, and every other size counts floats.

/** `step` is 1 above 0, else 0. `relu` and `step` let NaN through, so that a run that diverges shows it. */
export const UNARY_OPS = ["copy", "negate", "exp", "log", "sqrt", "sigmoid", "relu", "step"] as const;

export const BINARY_OPS = ["add", "subtract", "multiply", "divide", "maximum", "minimum"] as const;

export type MapOp = (typeof UNARY_OPS)[number] | (typeof BINARY_OPS)[number];

/** Cell (row, column) is at address + 4 × (row × rowStride + column × columnStride). A stride of 0 broadcasts. */
export interface Strided {
  address: number;
  rowStride: number;
  columnStride: number;
}

/** A number is the same in every cell. */
export type Operand = Strided | number;

export interface Device {
  /** Its values may be anything. The length is at least 1. */
  allocate(length: number): number;
  /** Work that is already queued may still use it. */
  free(address: number, length: number): void;
  /** It has finished with `values` when it returns. */
  upload(address: number, values: Float32Array): void;
  download(address: number, length: number): Float32Array;
  /** result = op(a, b) in each cell. The result's columnStride is 1, and a unary op is given 0 for b. */
  map(op: MapOp, rows: number, columns: number, result: Strided, a: Operand, b: Operand): void;
  /** [outer, length, inner] at `input` → [outer, inner] at `result`. */
  reduce(op: "sum" | "max", outer: number, length: number, inner: number, result: number, input: number): void;
}
