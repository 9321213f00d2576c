// TensorFlow.js tensors in a `Device`'s memory. A reshape or a run of rows shares its source's memory.
import type { backend_util, DataType, TensorInfo } from "@tensorflow/tfjs-core";
import { type Tensor, tf } from "../../library.js";
import type { Device } from "./device.js";

/** One allocation. What comes from the host stays there until a kernel needs it, so most scalars never travel. */
class Block {
  private start?: number;
  users = 0;

  constructor(
    private readonly device: Device,
    private readonly length: number,
    public pending?: Float32Array,
  ) {}

  get address(): number {
    if (this.users === 0) throw new Error("A tensor was used after it was disposed of.");
    this.start ??= this.device.allocate(Math.max(1, this.length));
    if (this.pending?.length) this.device.upload(this.start, this.pending);
    this.pending = undefined;
    return this.start;
  }

  release(): void {
    if (--this.users === 0 && this.start !== undefined) this.device.free(this.start, Math.max(1, this.length));
  }
}

/** A tensor's `dataId`. */
class View {
  users = 1;

  constructor(
    readonly block: Block,
    readonly offset: number,
    readonly length: number,
  ) {
    block.users++;
  }

  get address(): number {
    return this.block.address + 4 * this.offset;
  }

  get pending(): Float32Array | undefined {
    return this.block.pending?.subarray(this.offset, this.offset + this.length);
  }
}

/** Where a tensor's first value is. Only a tensor that starts its block is aligned to more than 4 bytes. */
export function addressOf({ dataId }: TensorInfo): number {
  return (dataId as View).address;
}

/** The value of a tensor that has just one, if the host knows it. */
export function constantOf({ dataId }: TensorInfo): number | undefined {
  return (dataId as View).length === 1 ? (dataId as View).pending?.[0] : undefined;
}

export class DeviceTensors extends tf.KernelBackend {
  private views = 0;
  /** How often the host has waited for values. */
  readBacks = 0;

  constructor(readonly device: Device) {
    super();
  }

  /** A tensor for a kernel to fill. Like any other, the enclosing `tf.tidy` frees it. */
  empty(shape: number[]): Tensor {
    return this.tensor(new Block(this.device, tf.util.sizeFromShape(shape)), 0, shape);
  }

  /** The values of `source` from `offset` on, without a copy. */
  view(source: TensorInfo, offset: number, shape: number[]): Tensor {
    const view = source.dataId as View;
    return this.tensor(view.block, view.offset + offset, shape);
  }

  private tensor(block: Block, offset: number, shape: number[]): Tensor {
    this.views++;
    const dataId = new View(block, offset, tf.util.sizeFromShape(shape));
    return tf.engine().makeTensorFromTensorInfo({ dataId, shape, dtype: "float32" }, this);
  }

  override write(values: backend_util.BackendValues, _shape: number[], dtype: DataType): object {
    if (dtype !== "float32") throw new Error(`This backend holds float32 tensors, and was given one of ${dtype}.`);
    this.views++;
    return new View(new Block(this.device, values.length, values as Float32Array), 0, values.length);
  }

  override readSync(dataId: object): Float32Array {
    const view = dataId as View;
    if (view.pending) return view.pending;
    this.readBacks++;
    return this.device.download(view.address, view.length);
  }

  override async read(dataId: object): Promise<Float32Array> {
    return this.readSync(dataId);
  }

  override incRef(dataId: object): void {
    (dataId as View).users++;
  }

  override refCount(dataId: object): number {
    return (dataId as View).users;
  }

  override disposeData(dataId: object): boolean {
    const view = dataId as View;
    if (--view.users > 0) return false;
    this.views--;
    view.block.release();
    return true;
  }

  override numDataIds(): number {
    return this.views;
  }

  override memory(): { unreliable: boolean } {
    return { unreliable: false };
  }

  override floatPrecision(): 32 {
    return 32;
  }
}
