// Launches one compiled kernel, with arguments that are matched by name to the parameters in its source.
import type { Driver } from "./driver.js";
import { allocateFixed, memoryAt } from "./library.js";
import type { Stream } from "./stream.js";

/** A pointer is an address, or undefined for none. */
export type Arguments = Record<string, number | boolean | undefined>;

export interface Grid {
  x: number;
  y?: number;
  z?: number;
  /** Whether its blocks wait for each other, and so must all run at once. */
  cooperative?: boolean;
}

interface Parameter {
  name: string;
  type: "pointer" | "long long" | "int" | "float";
}

export interface Signature {
  name: string;
  parameters: Parameter[];
}

export function signatureOf(source: string): Signature {
  const [, name, list] = source.match(/^KERNEL (\w+)\(([^)]*)\)/m) as RegExpMatchArray;
  const parameters = list.split(",").map((text): Parameter => {
    const [, type, parameter] = text.trim().match(/^(.*)\s(\w+)$/s) as RegExpMatchArray;
    if (type.includes("*")) return { name: parameter, type: "pointer" };
    if (type === "long long" || type === "int" || type === "float") return { name: parameter, type };
    throw new Error(`The kernel ${name} has a parameter of the type "${type}", which cannot be passed.`);
  });
  return { name, parameters };
}

// The driver takes a list of pointers to the arguments, and has copied them when it returns. So one list serves every
// launch: each argument has a slot of 8 bytes.
const SLOTS = 32;
const slotsAddress = allocateFixed(16 * SLOTS);
const slots = memoryAt(slotsAddress, 16 * SLOTS);
const [integers, floats] = [new Int32Array(slots), new Float32Array(slots)];
const pointersToSlots = BigInt(slotsAddress + 8 * SLOTS);
new BigUint64Array(slots, 8 * SLOTS).set(Array.from({ length: SLOTS }, (_, slot) => BigInt(slotsAddress + 8 * slot)));

export class KernelLauncher {
  constructor(
    private readonly driver: Driver,
    private readonly stream: Stream,
    private readonly handle: number,
    private readonly signature: Signature,
    private readonly threads: number,
  ) {}

  get name(): string {
    return this.signature.name;
  }

  launch({ x, y = 1, z = 1, cooperative }: Grid, args: Arguments): void {
    if (x === 0) return;
    const { driver, stream, handle, threads } = this;
    const { name: kernel, parameters } = this.signature;
    for (let slot = 0; slot < parameters.length; slot++) {
      const { name, type } = parameters[slot];
      const given = args[name];
      const value = Number(given ?? 0);
      if ((given === undefined && !(type === "pointer" && name in args)) || (type === "int" && (value | 0) !== value)) {
        throw new Error(`The kernel ${kernel} cannot take ${given} for ${name}.`);
      }
      if (type === "float") floats[2 * slot] = value;
      else integers[2 * slot] = value;
      integers[2 * slot + 1] = Math.floor(value / 2 ** 32);
    }
    const status = cooperative
      ? driver.api.cuLaunchCooperativeKernel(handle, x, y, z, threads, 1, 1, 0, stream.handle, pointersToSlots)
      : driver.api.cuLaunchKernel(handle, x, y, z, threads, 1, 1, 0, stream.handle, pointersToSlots, null);
    if (status !== 0) driver.check(status, `launching ${kernel}`);
    stream.counts.launches++;
  }
}
