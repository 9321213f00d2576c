// The safetensors format: a little-endian 64-bit length, a JSON header of that length, then the arrays' bytes.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { z } from "zod";
import { InputError, messageOf } from "../support/errors.js";

export interface NamedArray {
  shape: number[];
  values: Float32Array;
}

export type NamedArrays = Record<string, NamedArray>;

const LONGEST_HEADER = 100_000_000;
const BYTES_PER_VALUE: Record<string, number> = { F64: 8, F32: 4, F16: 2, BF16: 2 };

const size = z.int().nonnegative();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(size), data_offsets: z.tuple([size, size]) });
type Entry = z.infer<typeof entrySchema>;

/** An array to be stored. Sixteen-bit values are half precision, as `toHalves` gives it. */
export type StoredArrays = Record<string, { shape: number[]; values: Float32Array | Uint16Array }>;

/** `description` is kept as JSON in the header's metadata. */
export function encodeSafetensors(arrays: StoredArrays, description: unknown): Buffer {
  let offset = 0;
  const entries = Object.entries(arrays).map(([name, { shape, values }]): [string, Entry] => {
    offset += values.byteLength;
    const dtype = values instanceof Uint16Array ? "F16" : "F32";
    return [name, { dtype, shape, data_offsets: [offset - values.byteLength, offset] }];
  });
  const metadata = { sweep: JSON.stringify(description) };
  const json = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, " ");
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  const data = Object.values(arrays).map(({ values }) =>
    Buffer.from(values.buffer, values.byteOffset, values.byteLength),
  );
  return Buffer.concat([header, ...data]);
}

function fromHalf(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

/** Each value's nearest in half precision. One that is too large becomes the largest, and not infinite. */
export function toHalves(values: Float32Array): Uint16Array {
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(values.length);
  for (let index = 0; index < values.length; index++) {
    const size = Math.abs(values[index]);
    const rebased = ((bits[index] & 0x7fffffff) + 0x1000 - 0x38000000) >>> 13;
    const magnitude = size < 2 ** -14 ? Math.round(size * 2 ** 24) : Math.min(rebased, 0x7bff);
    halves[index] = ((bits[index] >>> 16) & 0x8000) | (Number.isNaN(size) ? 0x7e00 : magnitude);
  }
  return halves;
}

let floatOfHalf: Float32Array | undefined;

/** A training step reads a million of these, so they are looked up, four to a turn of the loop. */
function fromHalves(halves: Uint16Array): Float32Array {
  floatOfHalf ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => fromHalf(bits));
  const table = new Int32Array(floatOfHalf.buffer);
  const { length } = halves;
  const bits = new Int32Array(length);
  let at = 0;
  for (; at + 4 <= length; at += 4) {
    bits[at] = table[halves[at]];
    bits[at + 1] = table[halves[at + 1]];
    bits[at + 2] = table[halves[at + 2]];
    bits[at + 3] = table[halves[at + 3]];
  }
  for (; at < length; at++) bits[at] = table[halves[at]];
  return new Float32Array(bits.buffer);
}

function toFloats(bytes: ArrayBuffer, dtype: string): Float32Array {
  if (dtype === "F32") return new Float32Array(bytes);
  if (dtype === "F64") return Float32Array.from(new Float64Array(bytes));
  const halves = new Uint16Array(bytes);
  if (dtype === "F16") return fromHalves(halves);
  return new Float32Array(Uint32Array.from(halves, (bits) => bits << 16).buffer);
}

/** Reads the header at once and each array when it is asked for, so the file may be larger than memory. */
export class SafetensorsFile {
  private readonly entries = new Map<string, Entry>();
  private readonly dataStart: number;
  private readonly metadata?: Record<string, string>;

  constructor(readonly path: string) {
    const headerLength = Number(new DataView(this.bytes(0, 8)).getBigUint64(0, true));
    if (headerLength > LONGEST_HEADER) throw this.error("it is not a safetensors file");
    this.dataStart = 8 + headerLength;
    const text = Buffer.from(this.bytes(8, headerLength)).toString();
    try {
      const { __metadata__, ...entries } = JSON.parse(text);
      this.metadata = __metadata__;
      for (const [name, entry] of Object.entries(entries)) this.entries.set(name, entrySchema.parse(entry));
    } catch {
      throw this.error("it is not a safetensors file: its header cannot be read");
    }
  }

  /** What `encodeSafetensors` was given. */
  description<T>(): T {
    if (!this.metadata?.sweep) throw this.error("sweep did not write it");
    return JSON.parse(this.metadata.sweep);
  }

  names(): string[] {
    return [...this.entries.keys()];
  }

  shapeOf(name: string): number[] | undefined {
    return this.entries.get(name)?.shape;
  }

  read(name: string): NamedArray {
    const entry = this.entries.get(name);
    if (!entry) throw this.error(`it has no tensor named "${name}"`);
    const { dtype, shape, data_offsets: offsets } = entry;
    if (!Object.hasOwn(BYTES_PER_VALUE, dtype)) {
      throw this.error(`tensor "${name}" is ${dtype}. Save it as one of ${Object.keys(BYTES_PER_VALUE).join(", ")}`);
    }
    const length = shape.reduce((product, side) => product * side, BYTES_PER_VALUE[dtype]);
    if (offsets[1] - offsets[0] !== length) throw this.error(`the offsets of tensor "${name}" do not fit its shape`);
    return { shape, values: toFloats(this.bytes(this.dataStart + offsets[0], length), dtype) };
  }

  /** The arrays whose names start with `prefix`, without it. */
  readAll(prefix: string): NamedArrays {
    const names = this.names().filter((name) => name.startsWith(prefix));
    return Object.fromEntries(names.map((name) => [name.slice(prefix.length), this.read(name)]));
  }

  private bytes(position: number, length: number): ArrayBuffer {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(this.path, "r");
      if (position + length > fstatSync(descriptor).size) throw new Error("it is cut short, or not a safetensors file");
      const bytes = new Uint8Array(length);
      readSync(descriptor, bytes, 0, length, position);
      return bytes.buffer;
    } catch (error) {
      throw this.error(messageOf(error));
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  private error(reason: string): InputError {
    return new InputError(`${reason}.`, { file: this.path });
  }
}

/** The counterpart of `SafetensorsFile.readAll`. */
export function prefixed(prefix: string, arrays: NamedArrays): NamedArrays {
  return Object.fromEntries(Object.entries(arrays).map(([name, array]) => [prefix + name, array]));
}
