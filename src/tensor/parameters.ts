// A model's weights. Each has its own tensor for the forward pass, and all are updated as one flat vector.
import { Random } from "../support/random.js";
import type { NamedArrays } from "./safetensors.js";
import { floats, type Tensor, tf, valuesOf } from "./tf.js";

export interface Parameter {
  readonly name: string;
  readonly shape: number[];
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

  constructor(private readonly seed: number) {}

  add(name: string, shape: number[], initialiser: Initialiser | number): Parameter {
    const values = new Float32Array(tf.util.sizeFromShape(shape));
    if (typeof initialiser === "number") {
      values.fill(initialiser);
    } else {
      const random = new Random(this.seed, "weights", name);
      for (let index = 0; index < values.length; index++) values[index] = initialiser(random, index);
    }
    const parameter = { name, shape, value: tf.keep(floats(values, shape)) };
    this.all.push(parameter);
    return parameter;
  }

  matrix(name: string, inputs: number, outputs: number): Parameter {
    return this.add(name, [inputs, outputs], glorot(inputs, outputs));
  }

  flat(): Tensor {
    return flatten(this.all.map(({ value }) => value));
  }

  assign(flat: Tensor): void {
    const sizes = this.all.map(({ value }) => value.size);
    for (const [index, part] of tf.split(flat, sizes).entries()) {
      replace(this.all[index], tf.reshape(part, this.all[index].shape));
    }
  }

  /** The loss, and its gradient as one flat vector. A weight that the loss did not use gets zeros. */
  differentiate(loss: () => Tensor): { loss: Tensor; gradient: Tensor } {
    const weights = this.all.map(({ value }) => value);
    const { value, grads } = tf.engine().gradients(loss, weights, undefined, true);
    return { loss: value, gradient: flatten(weights.map((weight, index) => grads[index] ?? tf.zerosLike(weight))) };
  }

  export(): NamedArrays {
    return Object.fromEntries(this.all.map(({ name, shape, value }) => [name, { shape, values: valuesOf(value) }]));
  }

  import(arrays: NamedArrays): void {
    for (const parameter of this.all) replace(parameter, floats(arrays[parameter.name].values, parameter.shape));
  }

  dispose(): void {
    for (const { value } of this.all) value.dispose();
  }
}

function flatten(tensors: Tensor[]): Tensor {
  return tf.concat(tensors.map((tensor) => tf.reshape(tensor, [-1])));
}

function replace(parameter: Parameter, value: Tensor): void {
  parameter.value.dispose();
  parameter.value = tf.keep(value);
}
