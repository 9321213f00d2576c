// What a transformer has besides dense layers.
import { columnsOf, type Tensor } from "../../../library.js";
import { customOp } from "../../../tape.js";
import type { Strided } from "../../device/device.js";
import { Kernel } from "../kernel.js";
import { addressOf, requireThat, summed, tensors, withScratch } from "../tensors.js";
import { map } from "./generic.js";
import { type Matrix, multiply } from "./product.js";
import { sumOfRows } from "./rows.js";

const [normForward, normBackward] = [new Kernel("layer-norm-forward"), new Kernel("layer-norm-backward")];
const [softmaxForward, softmaxBackward] = [new Kernel("softmax-forward"), new Kernel("softmax-backward")];

export function layerNorm(input: Tensor, gain: Tensor, bias: Tensor, epsilon: number): Tensor {
  const [rows, columns] = input.shape as number[];
  requireThat(gain.size === columns && bias.size === columns, "the gain and the bias");
  return customOp([input, gain, bias], () => {
    const value = tensors.empty(input.shape);
    const shared = { input: addressOf(input), gain: addressOf(gain), epsilon, rows, columns };
    normForward.eachRow({ ...shared, bias: addressOf(bias), result: addressOf(value) });
    return {
      value,
      saved: [input, gain],
      backward(gradient) {
        const atInput = tensors.empty(input.shape);
        const atGain = summed(rows, [columns], (atGains) =>
          normBackward.eachRow({ ...shared, gradient: addressOf(gradient), atInput: addressOf(atInput), atGains }),
        );
        return [atInput, atGain, sumOfRows(gradient)];
      },
    };
  });
}

function mapped(op: "gelu" | "throughGelu", a: Tensor, b?: Tensor): Tensor {
  const cells = (tensor: Tensor): Strided => ({ address: addressOf(tensor), rowStride: 0, columnStride: 1 });
  const result = tensors.empty(a.shape);
  map(op, 1, a.size, cells(result), cells(a), b ? cells(b) : 0);
  return result;
}

export function gelu(input: Tensor): Tensor {
  return customOp([input], () => ({
    value: mapped("gelu", input),
    saved: [input],
    backward: (gradient, [x]) => [mapped("throughGelu", gradient, x)],
  }));
}

const transposed = (matrix: Matrix): Matrix => ({ ...matrix, transposed: true });

/** One window of attention. Each of its products is a batch with a member for each head. */
class Window {
  private readonly scale: number;

  constructor(
    private readonly first: number,
    private readonly length: number,
    private readonly heads: number,
    private readonly headSize: number,
  ) {
    this.scale = headSize ** -0.5;
  }

  /** Gives the probabilities, [heads, length, length]. */
  forward(projected: Tensor, result: Tensor): Tensor {
    const [queries, keys, values] = this.partsOf(projected);
    const probabilities = tensors.empty([this.heads, this.length, this.length]);
    const square = this.squareAt(addressOf(probabilities));
    this.compare(queries, keys, square, this.scale);
    softmaxForward.eachRow({ values: square.address, rows: this.heads * this.length, columns: this.length });
    this.weigh(square, values, this.partsOf(result)[0]);
    return probabilities;
  }

  backward(projected: Tensor, probabilities: Tensor, gradient: Tensor, atProjected: Tensor): void {
    const [queries, keys, values] = this.partsOf(projected);
    const [atQueries, atKeys, atValues] = this.partsOf(atProjected);
    const [atResult] = this.partsOf(gradient);
    this.weigh(transposed(this.squareAt(addressOf(probabilities))), atResult, atValues);
    withScratch(probabilities.size, (address) => {
      const atScores = this.squareAt(address);
      this.compare(atResult, values, atScores, this.scale);
      const rows = this.heads * this.length;
      softmaxBackward.eachRow({
        probabilities: addressOf(probabilities),
        gradient: address,
        rows,
        columns: this.length,
      });
      this.weigh(atScores, keys, atQueries);
      this.weigh(transposed(atScores), queries, atKeys);
    });
  }

  /** This window's rows of a matrix, for each run of columns that has all heads. */
  private partsOf(matrix: Tensor): Matrix[] {
    const [stride, width] = [columnsOf(matrix), this.heads * this.headSize];
    return Array.from({ length: stride / width }, (_, part) => ({
      address: addressOf(matrix) + 4 * (this.first * stride + part * width),
      stride,
      step: this.headSize,
    }));
  }

  private squareAt(address: number): Matrix {
    return { address, stride: this.length, step: this.length ** 2 };
  }

  private compare(left: Matrix, right: Matrix, result: Matrix, scale: number): void {
    const { length, heads: batch, headSize: depth } = this;
    multiply({ left, right: transposed(right), result, rows: length, columns: length, depth, batch, scale });
  }

  private weigh(left: Matrix, right: Matrix, result: Matrix): void {
    const { length, heads: batch, headSize: columns } = this;
    multiply({ left, right, result, rows: length, columns, depth: length, batch });
  }
}

export function attention(projected: Tensor, lengths: number[], heads: number): Tensor {
  const [items, width] = [projected.shape[0], columnsOf(projected) / 3];
  let after = 0;
  const windows = lengths.map((length) => {
    after += length;
    return new Window(after - length, length, heads, width / heads);
  });
  requireThat(after === items && width % heads === 0, "these windows and heads");
  return customOp([projected], () => {
    const value = tensors.empty([items, width]);
    return {
      value,
      saved: [projected, ...windows.map((window) => window.forward(projected, value))],
      backward(gradient, [input, ...probabilities]) {
        const atInput = tensors.empty(input.shape);
        for (const [index, window] of windows.entries())
          window.backward(input, probabilities[index], gradient, atInput);
        return [atInput];
      },
    };
  });
}
