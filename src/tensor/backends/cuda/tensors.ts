// Tensors on the card, and the host's arrays that a kernel needs beside them.
import type { Tensor } from "../../library.js";
import { startOnDevice } from "../device/generic-kernels.js";
import { addressOf, type DeviceTensors } from "../device/tensors.js";
import { offsetsOf, type Values } from "./card/stream.js";
import { card } from "./kernel.js";
import { device, reduce } from "./ops/generic.js";

export { addressOf };

export const tensors: DeviceTensors = await startOnDevice("cuda", device);

export function addressIfAny(tensor: Tensor | undefined): number | undefined {
  return tensor && addressOf(tensor);
}

export function addressesOf<Name extends string>(named: Record<Name, Tensor>): Record<Name, number> {
  const addresses = {} as Record<Name, number>;
  for (const name in named) addresses[name] = addressOf(named[name]);
  return addresses;
}

/** Queues one copy of all the arrays, and gives their addresses to `launch`. The memory is free again afterwards. */
export function withUploaded(arrays: Values[], launch: (addresses: number[]) => void): void {
  const offsets = offsetsOf(arrays);
  withScratch(offsets[arrays.length] / 4, (address) => {
    card.stream.upload(address, arrays);
    launch(offsets.map((offset) => address + offset));
  });
}

export function withScratch(floats: number, launch: (address: number) => void): void {
  const address = card.allocate(floats);
  try {
    launch(address);
  } finally {
    card.free(address);
  }
}

/** The sum of the rows that `fill` writes to the address that it is given. */
export function summed(rows: number, shape: number[], fill: (address: number) => void): Tensor {
  const result = tensors.empty(shape);
  withScratch(rows * result.size, (address) => {
    fill(address);
    reduce("sum", 1, rows, result.size, addressOf(result), address);
  });
  return result;
}

/** A card does not notice most reads out of bounds, so the host looks first. */
export function requireThat(holds: boolean, what: string): void {
  if (!holds) throw new RangeError(`A kernel cannot take ${what}.`);
}

export function requireBelow(indices: Int32Array, limit: number, what: string): void {
  let outside = 0;
  for (let at = 0; at < indices.length; at++) outside |= indices[at] | (limit - 1 - indices[at]);
  requireThat(outside >= 0, what);
}
