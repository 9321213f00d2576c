// The one queue of work on the card, and the copies to and from it. Only a read waits.
import { CU, type Driver } from "./driver.js";
import { memoryAt, wordFrom } from "./library.js";

/** Uploads fill one half of the pinned memory while the card may still be reading the other. */
const HALF_BYTES = 8 * 2 ** 20;

export type Values = Float32Array | Int32Array | Uint32Array | Uint8Array;

/** Where each array starts when several are uploaded together, and then where they end. */
export function offsetsOf(arrays: Values[]): number[] {
  const offsets = [0];
  for (const { byteLength } of arrays) offsets.push(offsets[offsets.length - 1] + Math.ceil(byteLength / 16) * 16);
  return offsets;
}

export class Stream {
  readonly handle: number;
  readonly counts = { launches: 0, uploads: 0, readBacks: 0 };
  private readonly pinnedAddress: number;
  private readonly pinned: Uint8Array;
  /** Each half's event follows its last upload. The third follows the early read. */
  private readonly events: number[];
  private half = 0;
  private filled = 0;

  constructor(private readonly driver: Driver) {
    const { api } = driver;
    const made = (call: (output: BigUint64Array) => number): number =>
      wordFrom((output) => driver.check(call(output), "setting up"));
    this.handle = made((stream) => api.cuStreamCreate(stream, CU.CU_STREAM_NON_BLOCKING));
    this.events = [0, 1, 2].map(() => made((event) => api.cuEventCreate(event, CU.CU_EVENT_DISABLE_TIMING)));
    this.pinnedAddress = made((address) => api.cuMemHostAlloc(address, 2 * HALF_BYTES + 4, 0));
    this.pinned = new Uint8Array(memoryAt(this.pinnedAddress, 2 * HALF_BYTES + 4));
  }

  /** Copies arrays to `address`, at `offsetsOf` them. They may be changed as soon as this returns. */
  upload(address: number, arrays: Values[]): void {
    const offsets = offsetsOf(arrays);
    const total = offsets[arrays.length - 1] + arrays[arrays.length - 1].byteLength;
    for (let from = 0; from < total; from += HALF_BYTES) {
      const bytes = Math.min(HALF_BYTES, total - from);
      const staged = this.reserve(bytes);
      for (const [index, { buffer, byteOffset, byteLength }] of arrays.entries()) {
        const first = Math.max(from, offsets[index]);
        const count = Math.min(from + bytes, offsets[index] + byteLength) - first;
        if (count <= 0) continue;
        this.pinned.set(new Uint8Array(buffer, byteOffset + first - offsets[index], count), staged + first - from);
      }
      const source = BigInt(this.pinnedAddress + staged);
      this.driver.check(this.driver.api.cuMemcpyHtoDAsync_v2(address + from, source, bytes, this.handle), "uploading");
      this.counts.uploads++;
    }
  }

  /** Sets `count` words of 32 bits. */
  fill(address: number, bits: number, count: number): void {
    if (count === 0) return;
    this.driver.check(this.driver.api.cuMemsetD32Async(address, bits, count, this.handle), "filling memory");
    this.counts.launches++;
  }

  /** Waits for all that has been queued. */
  read<Into extends Values>(address: number, into: Into): Into {
    if (into.length === 0) return into;
    this.driver.check(this.driver.api.cuMemcpyDtoHAsync_v2(into, address, into.byteLength, this.handle), "reading");
    this.counts.readBacks++;
    this.finish();
    return into;
  }

  /** Queues the read of one number, which `earlyRead` then waits for alone, and not for the work queued after it. */
  startEarlyRead(address: number): void {
    const landing = BigInt(this.pinnedAddress + 2 * HALF_BYTES);
    this.driver.check(this.driver.api.cuMemcpyDtoHAsync_v2(landing, address, 4, this.handle), "reading");
    this.counts.readBacks++;
    this.record(2);
  }

  earlyRead(): number {
    this.waitFor(2);
    return new Float32Array(this.pinned.buffer, 2 * HALF_BYTES, 1)[0];
  }

  finish(): void {
    this.driver.check(this.driver.api.cuStreamSynchronize(this.handle), "running kernels");
  }

  private reserve(bytes: number): number {
    if (this.filled + bytes > HALF_BYTES) {
      this.record(this.half);
      this.half = 1 - this.half;
      this.waitFor(this.half);
      this.filled = 0;
    }
    const staged = this.half * HALF_BYTES + this.filled;
    this.filled += Math.ceil(bytes / 256) * 256;
    return staged;
  }

  private record(event: number): void {
    this.driver.check(this.driver.api.cuEventRecord(this.events[event], this.handle), "running kernels");
  }

  /** It returns at once for an event that was never recorded. */
  private waitFor(event: number): void {
    this.driver.check(this.driver.api.cuEventSynchronize(this.events[event]), "running kernels");
  }
}
