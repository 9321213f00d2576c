// A model's weights. Their order is that of the optimiser's state in a checkpoint.
import { Random } from "../support/random.js";
import type { NamedArrays } from "./safetensors.js";
import { floats, type Tensor, tf, valuesOf } from "./tf.js";

export interface Parameter {
  readonly name: string;
  readonly shape: number[];
  /** Multiplies the learning rate. */
  readonly rateFactor: number;
  value: Tensor;
}

/** Gives the starting value at an index. Drawn in JavaScript, so that a seed means the same on every backend. */
export type Initialiser = (random: Random, index: number) => number;

export function uniform(limit: number): Initialiser {
  return (random) => (2 * random.uniform() - 1) * limit;
}

export function glorot(inputs: number, outputs: number): Initialiser {
  return uniform(Math.sqrt(6 / (inputs + outputs)));
}

export class Parameters {
  readonly all: Parameter[] = [];

  private readonly constants: Tensor[] = [];

  constructor(private readonly seed: number) {}

  /** `start` is an initialiser, one value for all, or the values themselves. */
  add(name: string, shape: number[], start: Initialiser | number | Float32Array, rateFactor = 1): Parameter {
    const values = start instanceof Float32Array ? start : new Float32Array(tf.util.sizeFromShape(shape));
    if (typeof start === "number") values.fill(start);
    if (typeof start === "function") {
      const random = new Random(this.seed, "weights", name);
      for (let index = 0; index < values.length; index++) values[index] = start(random, index);
    }
    const parameter = { name, shape, rateFactor, value: tf.keep(floats(values, shape)) };
    this.all.push(parameter);
    return parameter;
  }

  matrix(name: string, inputs: number, outputs: number): Parameter {
    return this.add(name, [inputs, outputs], glorot(inputs, outputs));
  }

  /** A tensor that is neither trained nor stored, and stays where the backend computes for as long as the weights do. */
  constant(values: Float32Array, shape?: number[]): Tensor {
    const tensor = tf.keep(floats(values, shape));
    this.constants.push(tensor);
    return tensor;
  }

  flat(): Tensor {
    return flatten(this.all.map(({ value }) => value));
  }

  assign(flat: Tensor): void {
    const sizes = this.all.map(({ value }) => value.size);
    this.replace(tf.split(flat, sizes).map((part, index) => tf.reshape(part, this.all[index].shape)));
  }

  /** Takes one tensor for each parameter, which may be the one that it has. */
  replace(values: Tensor[]): void {
    for (const [index, parameter] of this.all.entries()) {
      if (values[index] !== parameter.value) parameter.value.dispose();
      parameter.value = tf.keep(values[index]);
    }
  }

  /** The loss, and its gradient at each parameter that it used. */
  gradients(loss: () => Tensor): { loss: Tensor; gradients: (Tensor | undefined)[] } {
    const weights = this.all.map(({ value }) => value);
    const { value, grads } = tf.engine().gradients(loss, weights, undefined, true);
    return { loss: value, gradients: grads };
  }

  /** The loss, and its gradient as one flat vector. A weight that the loss did not use gets zeros. */
  differentiate(lossOf: () => Tensor): { loss: Tensor; gradient: Tensor } {
    const { loss, gradients } = this.gradients(lossOf);
    return { loss, gradient: flatten(this.all.map(({ value }, index) => gradients[index] ?? tf.zerosLike(value))) };
  }

  export(): NamedArrays {
    return Object.fromEntries(this.all.map(({ name, shape, value }) => [name, { shape, values: valuesOf(value) }]));
  }

  import(arrays: NamedArrays): void {
    this.replace(this.all.map(({ name, shape }) => floats(arrays[name].values, shape)));
  }

  dispose(): void {
    for (const { value } of this.all) value.dispose();
    tf.dispose(this.constants);
  }
}

function flatten(tensors: Tensor[]): Tensor {
  return tf.concat(tensors.map((tensor) => tf.reshape(tensor, [-1])));
}
