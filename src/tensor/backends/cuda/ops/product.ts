// Matrix products: kernels/cuda/product.cu. The plan depends on the shapes alone, so every card sums in the same order.
import type { FrozenLayer, ProductOptions } from "../../../backend.js";
import { columnsOf, type Tensor, tf } from "../../../library.js";
import { Kernel } from "../kernel.js";
import { addressIfAny, addressOf, requireThat, tensors, withScratch } from "../tensors.js";
import { map, reduce } from "./generic.js";

/** Rows are `stride` floats apart as stored, and the members of a batch `step` floats. */
export interface Matrix {
  address: number;
  stride: number;
  step?: number;
  transposed?: boolean;
}

/** What is done to a product before it is written: see the kernel. */
interface Finish {
  bias?: number;
  biasStep?: number;
  addend?: number;
  gate?: number;
  rectify?: boolean;
  scale?: number;
}

export interface Product extends Finish {
  left: Matrix;
  right: Matrix;
  result: Matrix;
  rows: number;
  columns: number;
  depth: number;
  batch?: number;
}

const [SMALL_TILE, LARGE_TILE] = [64, 128];
/** About two for each processor of a large card. */
const ENOUGH_BLOCKS = 256;
/** A shallower product is done sooner than a second launch. */
const DEPTH_WORTH_CUTTING = 640;
const LEAST_PART_DEPTH = 96;
const SLICE_DEPTH = 16;

const kernels = [SMALL_TILE, LARGE_TILE].map((TILE) =>
  [0, 1].map((LEFT_TRANSPOSED) =>
    [0, 1].map((RIGHT_TRANSPOSED) => new Kernel("product", { TILE, LEFT_TRANSPOSED, RIGHT_TRANSPOSED })),
  ),
);

function tilesOf({ rows, columns }: Product, tile: number): number {
  return Math.ceil(rows / tile) * Math.ceil(columns / tile);
}

function launch(call: Product, result: Matrix, parts: number, partDepth: number): void {
  const { left, right, batch = 1 } = call;
  const [small, large] = [tilesOf(call, SMALL_TILE), tilesOf(call, LARGE_TILE)];
  // Large tiles do a quarter more in the same time, unless they leave processors idle or hang far over the edge.
  const isLarge = 2 * large * batch >= ENOUGH_BLOCKS && 4 * large <= 1.2 * small;
  kernels[Number(isLarge)][left.transposed ? 1 : 0][right.transposed ? 1 : 0].launch(
    { x: isLarge ? large : small, z: batch * parts },
    {
      left: left.address,
      leftStride: left.stride,
      leftStep: left.step ?? 0,
      right: right.address,
      rightStride: right.stride,
      rightStep: right.step ?? 0,
      result: result.address,
      resultStride: result.stride,
      resultStep: result.step ?? 0,
      bias: call.bias,
      biasStep: call.biasStep ?? 0,
      addend: call.addend,
      gate: call.gate,
      rectify: call.rectify ?? false,
      scale: call.scale ?? 1,
      rows: call.rows,
      columns: call.columns,
      depth: call.depth,
      parts,
      partDepth,
    },
  );
}

/** A weight's gradient is small and deep. It is cut along its depth to fill the card, and the parts are then added. */
export function multiply(call: Product): void {
  const { result, rows, columns, depth, batch = 1 } = call;
  const isPlain = !(call.bias || call.addend || call.gate || call.rectify) && result.stride === columns;
  const room = Math.floor(ENOUGH_BLOCKS / (tilesOf(call, SMALL_TILE) * batch));
  if (!isPlain || depth < DEPTH_WORTH_CUTTING || room < 2 || rows * columns === 0) {
    launch(call, result, 1, depth);
    return;
  }
  const partDepth = Math.max(LEAST_PART_DEPTH, Math.ceil(depth / room / SLICE_DEPTH) * SLICE_DEPTH);
  const [parts, size] = [Math.ceil(depth / partDepth), rows * columns];
  withScratch(batch * parts * size, (address) => {
    launch(call, { address, stride: columns, step: size }, parts, partDepth);
    reduce("sum", batch, parts, size, result.address, address, result.step);
  });
}

export function matrixOf(tensor: Tensor, transposed = false): Matrix {
  return { address: addressOf(tensor), stride: columnsOf(tensor), transposed };
}

export function product(
  left: Tensor,
  right: Tensor,
  options: ProductOptions & { addend?: Tensor; gate?: Tensor; rectify?: boolean } = {},
): Tensor {
  const { transposeLeft, transposeRight, bias } = options;
  const [rows, depth] = [left.shape[transposeLeft ? 1 : 0], left.shape[transposeLeft ? 0 : 1]] as number[];
  const columns = right.shape[transposeRight ? 0 : 1] as number;
  requireThat(left.rank === 2 && right.rank === 2 && right.shape[transposeRight ? 1 : 0] === depth, "right");
  requireThat(!bias || bias.size === columns, "bias");
  const result = tensors.empty([rows, columns]);
  multiply({
    left: matrixOf(left, transposeLeft),
    right: matrixOf(right, transposeRight),
    result: matrixOf(result),
    rows,
    columns,
    depth,
    bias: addressIfAny(bias),
    addend: addressIfAny(options.addend),
    gate: addressIfAny(options.gate),
    rectify: options.rectify,
  });
  return result;
}

export function freeze(...given: [weights: Tensor, bias: Tensor]): FrozenLayer {
  const [weights, bias] = given.map((tensor) => tf.keep(tensors.view(tensor, 0, tensor.shape)));
  // Uploading them now lets the host's copies go.
  given.forEach(addressOf);
  return {
    apply(input, activation) {
      const result = product(input, weights, { transposeRight: true, bias });
      const cells = { address: addressOf(result), rowStride: 0, columnStride: 1 };
      if (activation) map(activation, 1, result.size, cells, cells, 0);
      return result;
    },
    dispose: () => tf.dispose([weights, bias]),
  };
}
