// The gradients of the TensorFlow.js kernels that go on the tape. The library's core has none: they come only with its
// whole bundle, which is seven times the size.
import type * as TensorFlow from "@tensorflow/tfjs-core";
import type { Tensor } from "@tensorflow/tfjs-core";

interface Attributes {
  axis: number;
  begin: number[];
  perm: number[];
  transposeA: boolean;
  transposeB: boolean;
}

/** For each input by its name or its place in a list, a function that is called only if that gradient is needed. */
type Gradients = Record<string, () => Tensor>;

export function registerGradients(tf: typeof TensorFlow): void {
  /** `saved` names the inputs that `rule` is given, or is "output". */
  function register<Given = Tensor>(
    kernelName: string,
    saved: string[] | "output" | "all",
    rule: (gradient: Given, saved: Tensor[], attributes: Attributes) => Gradients,
  ): void {
    tf.registerGradient({
      kernelName,
      inputsToSave: Array.isArray(saved) ? saved : [],
      outputsToSave: saved === "output" ? [true] : [],
      saveAllInputs: saved === "all",
      gradFunc: rule as unknown as TensorFlow.GradConfig["gradFunc"],
    });
  }

  const ofInput: Record<string, (gradient: Tensor, x: Tensor) => Tensor> = {
    Log: (gradient, x) => tf.div(gradient, x),
    Square: (gradient, x) => tf.mul(gradient, tf.mul(x, 2)),
    Relu: (gradient, x) => tf.mul(gradient, tf.step(x)),
    Erf: (gradient, x) => tf.mul(gradient, tf.mul(tf.exp(tf.neg(tf.square(x))), 2 / Math.sqrt(Math.PI))),
    Reshape: (gradient, x) => tf.reshape(gradient, x.shape),
  };
  for (const [name, rule] of Object.entries(ofInput)) register(name, ["x"], (dy, [x]) => ({ x: () => rule(dy, x) }));

  const ofOutput: Record<string, (gradient: Tensor, y: Tensor) => Tensor> = {
    Exp: (gradient, y) => tf.mul(gradient, y),
    Sqrt: (gradient, y) => tf.div(gradient, tf.mul(y, 2)),
    Reciprocal: (gradient, y) => tf.mul(gradient, tf.neg(tf.square(y))),
    Sigmoid: (gradient, y) => tf.mul(gradient, tf.mul(y, tf.sub(1, y))),
    Tanh: (gradient, y) => tf.mul(gradient, tf.sub(1, tf.square(y))),
  };
  for (const [name, rule] of Object.entries(ofOutput))
    register(name, "output", (dy, [y]) => ({ x: () => rule(dy, y) }));

  // The tape disposes of a gradient once it has added another to it, so no two inputs may get the same tensor.
  for (const name of ["Identity", "Cast"]) register(name, [], (dy) => ({ x: () => tf.clone(dy) }));
  register("Neg", [], (dy) => ({ x: () => tf.neg(dy) }));
  register("ExpandDims", ["input"], (dy, [x]) => ({ input: () => tf.reshape(dy, x.shape) }));
  register("Softmax", "output", (dy, [y]) => ({
    logits: () => tf.mul(y, tf.sub(dy, tf.sum(tf.mul(dy, y), -1, true))),
  }));

  /** Adds up what an operand was broadcast over. */
  function narrowed(gradient: Tensor, { shape }: Tensor): Tensor {
    const axes = tf.backend_util.getReductionAxes(shape, gradient.shape);
    return tf.reshape(axes.length > 0 ? tf.sum(gradient, axes) : gradient, shape);
  }

  type Side = (gradient: Tensor, a: Tensor, b: Tensor) => Tensor;
  const binary: Record<string, [atA: Side, atB: Side]> = {
    Add: [(dy) => dy, (dy) => dy],
    Sub: [(dy) => dy, (dy) => tf.neg(dy)],
    Multiply: [(dy, _, b) => tf.mul(dy, b), (dy, a) => tf.mul(dy, a)],
    RealDiv: [(dy, _, b) => tf.div(dy, b), (dy, a, b) => tf.neg(tf.div(tf.mul(dy, a), tf.square(b)))],
  };
  for (const [name, [atA, atB]] of Object.entries(binary)) {
    register(name, ["a", "b"], (dy, [a, b]) => ({
      a: () => narrowed(atA(dy, a, b), a),
      b: () => narrowed(atB(dy, a, b), b),
    }));
  }

  for (const name of ["Sum", "Mean"]) {
    register(name, ["x"], (dy, [x], { axis }) => {
      const axes = tf.util.parseAxisParam(axis, x.shape);
      const kept = x.shape.map((size, index) => (axes.includes(index) ? 1 : size));
      return { x: () => tf.mul(tf.reshape(dy, kept), tf.fill(x.shape, name === "Sum" ? 1 : dy.size / x.size)) };
    });
  }

  register("BatchMatMul", ["a", "b"], (dy, [a, b], { transposeA, transposeB }) => ({
    a: () => (transposeA ? tf.matMul(b, dy, transposeB, true) : tf.matMul(dy, b, false, !transposeB)),
    b: () => (transposeB ? tf.matMul(dy, a, true, transposeA) : tf.matMul(a, dy, !transposeA, false)),
  }));
  register("Transpose", [], (dy, _, { perm }) => ({
    x: () => tf.transpose(dy, tf.backend_util.getUndoAxesPermutation(perm)),
  }));
  register("Slice", ["x"], (dy, [x], { begin }) => {
    const [before] = tf.slice_util.parseSliceParams(x, begin, dy.shape);
    const margins = x.shape.map((size, axis): [number, number] => [before[axis], size - before[axis] - dy.shape[axis]]);
    return { x: () => tf.pad(dy, margins) };
  });

  const inOrder = (parts: Tensor[]): Gradients => Object.fromEntries(parts.map((part, index) => [index, () => part]));
  register("Concat", "all", (dy, parts, { axis }) => {
    const sizes = parts.map(({ shape }) => shape.at(axis) as number);
    return inOrder(tf.split(dy, sizes, axis));
  });
  register("Pack", "all", (dy, _, { axis }) => inOrder(tf.unstack(dy, axis)));
  // A kernel with one output hands over its gradient bare.
  register<Tensor | Tensor[]>("SplitV", [], (dy, _, { axis }) => ({ x: () => tf.concat([dy].flat(), axis) }));
  register<Tensor | Tensor[]>("Unpack", [], (dy, _, { axis }) => ({ value: () => tf.stack([dy].flat(), axis) }));
}
