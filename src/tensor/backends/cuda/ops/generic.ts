// The two kernels that TensorFlow.js's generic ops are made of.
import type { Device, MapOp, Operand, Strided } from "../../device/device.js";
import { THREADS } from "../card/machine-code.js";
import { card, Kernel } from "../kernel.js";

/** In the order of `Op` in kernels/cuda/map.cu. */
const MAP_OPS = [
  ...(["copy", "negate", "exp", "log", "sqrt", "sigmoid", "relu", "step"] as const),
  ...(["add", "subtract", "multiply", "divide", "maximum", "minimum", "gelu", "throughGelu"] as const),
];

const mapKernel = new Kernel("map");
const reduceKernel = new Kernel("reduce");

const CONSTANT: Partial<Strided> = { rowStride: 0, columnStride: 0 };

/** `throughGelu` is a × the slope of gelu at b. */
export function map(
  op: MapOp | "gelu" | "throughGelu",
  rows: number,
  columns: number,
  result: Strided,
  a: Operand,
  b: Operand,
): void {
  const [first, second] = [typeof a === "number" ? CONSTANT : a, typeof b === "number" ? CONSTANT : b];
  mapKernel.eachCell({
    op: MAP_OPS.indexOf(op),
    count: rows * columns,
    columns,
    result: result.address,
    resultStride: result.rowStride,
    a: first.address,
    aRowStride: first.rowStride,
    aColumnStride: first.columnStride,
    aConstant: typeof a === "number" ? a : 0,
    b: second.address,
    bRowStride: second.rowStride,
    bColumnStride: second.columnStride,
    bConstant: typeof b === "number" ? b : 0,
  });
}

/** A thread that had more rows than this to add would take longer than a second launch. */
const MOST_ROWS_A_THREAD = 64;

/** The result's rows, one for each of `outer`, are `resultStride` apart. */
export function reduce(
  op: "sum" | "max",
  outer: number,
  length: number,
  inner: number,
  result: number,
  input: number,
  resultStride: number = inner,
): void {
  // Eight floats are the least that memory is read in. Short columns are better shared out whole.
  const widest = length <= 32 ? THREADS : length <= 256 ? 32 : 8;
  const width = Math.min(widest, 2 ** Math.ceil(Math.log2(inner)));
  const partLength = (MOST_ROWS_A_THREAD * THREADS) / width;
  const parts = Math.max(1, Math.ceil(length / partLength));
  const partial = parts > 1 ? card.allocate(outer * parts * inner) : undefined;
  reduceKernel.launch(
    { x: outer * parts * Math.ceil(inner / width) },
    {
      input,
      result: partial ?? result,
      resultStride: partial ? inner : resultStride,
      isMax: op === "max",
      length,
      inner,
      width,
      partLength,
      parts,
    },
  );
  if (!partial) return;
  reduce(op, outer, parts, inner, result, partial, resultStride);
  card.free(partial);
}

export const device: Device = {
  allocate: (length) => card.allocate(length),
  free: (address) => card.free(address),
  upload: (address, values) => card.stream.upload(address, [values]),
  download: (address, length) => card.stream.read(address, new Float32Array(length)),
  map,
  reduce,
};
