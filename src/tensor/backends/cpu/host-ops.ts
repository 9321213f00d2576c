// Keeps a tensor beside the compiled kernels through the TensorFlow.js ops that only move, add or multiply its values.
// Each of these would otherwise copy it into TensorFlow, and the next kernel would copy it back.
import type { NamedAttrMap, NamedTensorInfoMap } from "@tensorflow/tfjs";
import { floats, type Tensor, tf } from "../../tf.js";
import type { HostMatrix, Kernels } from "./compiled.js";
import { allocate } from "./step-memory.js";

/** Gives nothing for a case that it leaves to TensorFlow. */
type HostOp = (inputs: HostMatrix[], attributes: NamedAttrMap) => Tensor | Tensor[] | undefined;

const sizeOf = tf.util.sizeFromShape;

/** As a matrix whose rows run over the axes before `axis`. */
function foldedAt({ values, shape }: HostMatrix, axis: number): HostMatrix {
  return { values, shape: [sizeOf(shape.slice(axis))] };
}

function resized(shape: number[], axis: number, size: number): number[] {
  return shape.map((length, index) => (index === axis ? size : length));
}

function piece(kernels: Kernels, whole: HostMatrix, axis: number, first: number, size: number): Tensor {
  const [inner, shape] = [sizeOf(whole.shape.slice(axis + 1)), resized(whole.shape, axis, size)];
  if (axis === 0) return floats(whole.values.subarray(first * inner, (first + size) * inner), shape);
  const to = foldedAt({ values: allocate(sizeOf(shape)), shape }, axis);
  kernels.copyColumns({
    from: foldedAt(whole, axis),
    to,
    fromColumn: first * inner,
    toColumn: 0,
    columns: size * inner,
  });
  return floats(to.values, shape);
}

function joined(kernels: Kernels, parts: HostMatrix[], axis: number): Tensor {
  const length = parts.reduce((sum, { shape }) => sum + shape[axis], 0);
  const shape = resized(parts[0].shape, axis, length);
  const to = foldedAt({ values: allocate(sizeOf(shape)), shape }, axis);
  let toColumn = 0;
  for (const from of parts.map((part) => foldedAt(part, axis))) {
    kernels.copyColumns({ from, to, fromColumn: 0, toColumn, columns: from.shape[0] });
    toColumn += from.shape[0];
  }
  return floats(to.values, shape);
}

function commuting(kernel: Kernels["add"]): HostOp {
  return (inputs) => {
    const [left, right] = inputs[0].values.length < inputs[1].values.length ? [inputs[1], inputs[0]] : inputs;
    if (right.shape.length > left.shape.length) return undefined;
    if (right.values.length === 1 || tf.util.arraysEqual(left.shape, right.shape)) {
      return floats(kernel({ left: foldedAt(left, 0), right: foldedAt(right, 0) }).result, left.shape);
    }
    const spreads = right.shape.every((size, axis) => size === 1 || size === left.shape[axis + 2 - right.shape.length]);
    return left.shape.length === 2 && spreads ? floats(kernel({ left, right }).result, left.shape) : undefined;
  };
}

function hostOps(kernels: Kernels): Record<string, HostOp> {
  const axisOf = (axis: unknown, { shape }: HostMatrix): number => tf.util.parseAxisParam(axis as number, shape)[0];
  return {
    Identity: ([x]) => floats(x.values, x.shape),
    Cast: ([x], { dtype }) => (dtype === "float32" ? floats(x.values, x.shape) : undefined),
    Reshape: ([x], { shape }) => floats(x.values, tf.util.inferFromImplicitShape(shape as number[], x.values.length)),
    Slice([x], { begin, size }) {
      const areRows = typeof begin === "number" && typeof size === "number" && size > 0;
      return areRows ? piece(kernels, x, 0, begin, size) : undefined;
    },
    SplitV([x], { numOrSizeSplits: sizes, axis }) {
      if (!Array.isArray(sizes) || !sizes.every((size) => Number(size) > 0)) return undefined;
      let after = 0;
      return (sizes as number[]).map((size) => {
        after += size;
        return piece(kernels, x, axisOf(axis, x), after - size, size);
      });
    },
    Concat: (parts, { axis }) => joined(kernels, parts, axisOf(axis, parts[0])),
    Add: commuting(kernels.add),
    Multiply: commuting(kernels.times),
  };
}

export function registerHostOps(kernels: Kernels): void {
  for (const [kernelName, hostOp] of Object.entries(hostOps(kernels))) {
    const original = tf.getKernel(kernelName, "tensorflow");
    tf.unregisterKernel(kernelName, "tensorflow");
    tf.registerKernel({
      ...original,
      kernelFunc(call) {
        const inputs = Object.values(call.inputs as Record<string, NonNullable<NamedTensorInfoMap[string]>>);
        if (inputs.some(({ dtype, shape }) => dtype !== "float32" || shape.includes(0)))
          return original.kernelFunc(call);
        const matrices = inputs.map(({ dataId, shape }) => ({
          values: tf.backend().readSync(dataId) as Float32Array,
          shape,
        }));
        return hostOp(matrices, call.attrs ?? {}) ?? original.kernelFunc(call);
      },
    });
  }
}
