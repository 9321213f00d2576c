// All the TensorFlow.js kernels that a model may use, forwards or through a gradient, on a `Device`'s two kernels.
// They take float32 alone. Any other op fails with "Kernel … not registered".
import type { KernelFunc, Tensor } from "@tensorflow/tfjs-core";
import { tf } from "../../library.js";
import type { Device, MapOp, Operand, Strided } from "./device.js";
import { addressOf, constantOf, DeviceTensors } from "./tensors.js";

interface Attributes {
  shape: number[];
  dtype: string;
  value: number;
  axis: number;
  dim: number;
  keepDims: boolean;
  reductionIndices: number;
  begin: number[];
  size: number[];
  numOrSizeSplits: number[];
  paddings: [before: number, after: number][];
  constantValue: number;
  perm: number[];
}

type Kernel = (inputs: Tensor[], attributes: Attributes) => Tensor | Tensor[];

const sizeOf = tf.util.sizeFromShape;

function unsupported(what: string, ...shapes: number[][]): Error {
  return new Error(`This backend cannot ${what}: ${shapes.map((shape) => `[${shape}]`).join(" and ")}.`);
}

/** As rows of `rowStride` values, from the column `first` on. */
function cells(tensor: Tensor, rowStride: number, first = 0): Strided {
  return { address: addressOf(tensor) + 4 * first, rowStride, columnStride: 1 };
}

/** Joins neighbouring axes along which the same operands are broadcast. At most two runs may be left. */
function broadcastRuns(shape: number[], operands: number[][]): { length: number; varies: boolean[] }[] {
  const runs: { length: number; varies: boolean[] }[] = [];
  for (const [axis, length] of shape.entries()) {
    if (length === 1) continue;
    const varies = operands.map((own) => own[axis - shape.length + own.length] === length);
    const last = runs.at(-1);
    if (last?.varies.every((flag, index) => flag === varies[index])) last.length *= length;
    else runs.push({ length, varies });
  }
  if (runs.length > 2) throw unsupported("broadcast over three runs of axes", ...operands);
  while (runs.length < 2) runs.unshift({ length: 1, varies: operands.map(() => false) });
  return runs;
}

function arithmetic(tensors: DeviceTensors): Record<string, Kernel> {
  const { device } = tensors;

  function map(op: MapOp, ...inputs: (Tensor | number)[]): Tensor {
    const shapes = inputs.map((input) => (typeof input === "number" ? [] : input.shape));
    const result = tensors.empty(tf.backend_util.assertAndGetBroadcastShape(shapes[0], shapes[1] ?? []));
    if (result.size === 0) return result;
    const [rows, columns] = broadcastRuns(result.shape, shapes);
    const [a, b = 0] = inputs.map((input, index): Operand => {
      if (typeof input === "number") return input;
      const columnStride = Number(columns.varies[index]);
      const rowStride = rows.varies[index] ? columns.length ** columnStride : 0;
      return constantOf(input) ?? { address: addressOf(input), rowStride, columnStride };
    });
    device.map(op, rows.length, columns.length, cells(result, columns.length), a, b);
    return result;
  }

  function reduce(op: "sum" | "max", x: Tensor, axis: number, keepDims: boolean): Tensor {
    const axes = tf.util.parseAxisParam(axis, x.shape).toSorted();
    const [first, after] = [axes[0] ?? 0, (axes.at(-1) ?? -1) + 1];
    const length = sizeOf(x.shape.slice(first, after));
    if (length !== sizeOf(axes.map((index) => x.shape[index]))) throw unsupported("reduce axes apart", x.shape, axes);
    const shape = x.shape.flatMap((size, index) => (axes.includes(index) ? (keepDims ? [1] : []) : [size]));
    if (length === 1) return tensors.view(x, 0, shape);
    const [result, outer] = [tensors.empty(shape), sizeOf(x.shape.slice(0, first))];
    if (result.size > 0) device.reduce(op, outer, length, result.size / outer, addressOf(result), addressOf(x));
    return result;
  }

  const mapped: Record<string, MapOp> = {
    ...{ Neg: "negate", Exp: "exp", Log: "log", Sqrt: "sqrt", Sigmoid: "sigmoid", Relu: "relu", Step: "step" },
    ...{ Add: "add", Sub: "subtract", Multiply: "multiply", RealDiv: "divide", Maximum: "maximum", Minimum: "minimum" },
  };
  return {
    ...Object.fromEntries(Object.entries(mapped).map(([name, op]) => [name, (inputs: Tensor[]) => map(op, ...inputs)])),
    Square: ([x]) => map("multiply", x, x),
    Reciprocal: ([x]) => map("divide", 1, x),
    Sum: ([x], { axis, keepDims }) => reduce("sum", x, axis, keepDims),
    Max: ([x], { reductionIndices, keepDims }) => reduce("max", x, reductionIndices, keepDims),
  };
}

function layout(tensors: DeviceTensors): Record<string, Kernel> {
  function copy(rows: number, columns: number, to: Strided, from: Operand): void {
    if (rows * columns > 0) tensors.device.map("copy", rows, columns, to, from, 0);
  }

  function filled(shape: number[], value: number): Tensor {
    const result = tensors.empty(shape);
    copy(1, result.size, cells(result, 0), value);
    return result;
  }

  function piece(x: Tensor, axis: number, first: number, size: number, shape = x.shape.with(axis, size)): Tensor {
    const [outer, inner] = [sizeOf(x.shape.slice(0, axis)), sizeOf(x.shape.slice(axis + 1))];
    if (outer === 1 || size === x.shape[axis]) return tensors.view(x, first * inner, shape);
    const result = tensors.empty(shape);
    copy(outer, size * inner, cells(result, size * inner), cells(x, x.shape[axis] * inner, first * inner));
    return result;
  }

  /** Lays the parts side by side in each of the rows that the axes before `axis` make. */
  function joined(parts: Tensor[], axis: number, result: Tensor, first = 0): Tensor {
    const outer = sizeOf(result.shape.slice(0, axis));
    for (const part of parts) {
      const columns = part.size / outer;
      copy(outer, columns, cells(result, result.size / outer, first), constantOf(part) ?? cells(part, columns));
      first += columns;
    }
    return result;
  }

  function onlyAxis(x: Tensor, shape: number[]): number {
    const axes = [...shape.keys()].filter((axis) => shape[axis] !== x.shape[axis]);
    if (axes.length > 1) throw unsupported("cut or pad along two axes at once", x.shape, shape);
    return axes[0] ?? 0;
  }

  const axisOf = (axis: number, { shape }: Tensor): number => tf.util.parseAxisParam(axis, shape)[0];
  return {
    Identity: ([x]) => tensors.view(x, 0, x.shape),
    Cast([x], { dtype }) {
      if (dtype !== "float32") throw unsupported(`cast to ${dtype}`, x.shape);
      return tensors.view(x, 0, x.shape);
    },
    Reshape: ([x], { shape }) => tensors.view(x, 0, tf.util.inferFromImplicitShape(shape, x.size)),
    ExpandDims: ([x], { dim }) => tensors.view(x, 0, x.shape.toSpliced(dim < 0 ? x.rank + 1 + dim : dim, 0, 1)),
    Fill: (_, { shape, value }) => filled(shape, value),
    ZerosLike: ([x]) => filled(x.shape, 0),
    Slice([x], attributes) {
      const [begin, size] = tf.slice_util.parseSliceParams(x, attributes.begin, attributes.size);
      tf.slice_util.assertParamsValid(x, begin, size);
      const axis = onlyAxis(x, size);
      return piece(x, axis, begin[axis], size[axis]);
    },
    PadV2([x], { paddings, constantValue }) {
      const shape = x.shape.map((size, axis) => paddings[axis][0] + size + paddings[axis][1]);
      const axis = onlyAxis(x, shape);
      return joined([x], axis, filled(shape, constantValue), paddings[axis][0] * sizeOf(shape.slice(axis + 1)));
    },
    SplitV([x], attributes) {
      const axis = axisOf(attributes.axis, x);
      let after = 0;
      return tf.backend_util.prepareSplitSize(x, attributes.numOrSizeSplits, axis).map((size) => {
        after += size;
        return piece(x, axis, after - size, size);
      });
    },
    Concat(parts, attributes) {
      const [axis, shapes] = [axisOf(attributes.axis, parts[0]), parts.map(({ shape }) => shape)];
      tf.backend_util.assertParamsConsistent(shapes, axis);
      return joined(parts, axis, tensors.empty(tf.backend_util.computeOutShape(shapes, axis)));
    },
    Pack(parts, { axis }) {
      for (const { shape } of parts) tf.util.assertShapesMatch(shape, parts[0].shape);
      return joined(parts, axis, tensors.empty(parts[0].shape.toSpliced(axis, 0, parts.length)));
    },
    Unpack([x], attributes) {
      const axis = axisOf(attributes.axis, x);
      return Array.from({ length: x.shape[axis] }, (_, index) => piece(x, axis, index, 1, x.shape.toSpliced(axis, 1)));
    },
    Transpose([x], { perm }) {
      if (`${perm}` !== "1,0") throw unsupported("transpose other than a matrix", x.shape, perm);
      const [columns, rows] = x.shape;
      const result = tensors.empty([rows, columns]);
      copy(rows, columns, cells(result, columns), { address: addressOf(x), rowStride: 1, columnStride: rows });
      return result;
    },
  };
}

/** Makes TensorFlow.js keep all new tensors on `device`. */
export async function startOnDevice(name: string, device: Device): Promise<DeviceTensors> {
  // The library has a backend of its own called "cpu", in plain JavaScript.
  const backendName = `sweep-${name}`;
  const tensors = new DeviceTensors(device);
  for (const [kernelName, kernel] of Object.entries({ ...arithmetic(tensors), ...layout(tensors) })) {
    const kernelFunc: KernelFunc = ({ inputs, attrs }) =>
      kernel(Object.values(inputs) as Tensor[], attrs as unknown as Attributes);
    tf.registerKernel({ kernelName, backendName, kernelFunc });
  }
  tf.registerBackend(backendName, () => tensors);
  await tf.setBackend(backendName);
  return tensors;
}
