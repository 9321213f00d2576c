// The card of this process, and the kernels of kernels/cuda on it. Importing this opens the card, or says why not.
import { Card } from "./card/card.js";
import type { Arguments, Grid, KernelLauncher } from "./card/launcher.js";
import { THREADS, type Variant, WARP } from "./card/machine-code.js";

export const card: Card = new Card();

/** It is compiled, or taken from the cache, at its first launch. */
export class Kernel {
  private readonly variant: Variant;
  private launcher?: KernelLauncher;

  constructor(file: string, sizes: Record<string, number> = {}) {
    this.variant = { file, sizes: { THREADS, ...sizes } };
  }

  launch(grid: Grid, args: Arguments): void {
    this.launcher ??= card.load(this.variant);
    this.launcher.launch(grid, args);
  }

  /** With a thread for each of `count`. */
  eachCell(args: Arguments & { count: number }): void {
    this.launch({ x: Math.ceil(args.count / THREADS) }, args);
  }

  /** With a warp for each of `rows`. */
  eachRow(args: Arguments & { rows: number }): void {
    this.launch({ x: Math.ceil((args.rows * WARP) / THREADS) }, args);
  }
}

const sized = new Map<string, Kernel>();

/** A kernel that is compiled for sizes that are known only when it is needed. */
export function kernelFor(file: string, sizes: Record<string, number>): Kernel {
  const key = `${file} ${Object.values(sizes)}`;
  if (!sized.has(key)) sized.set(key, new Kernel(file, sizes));
  return sized.get(key) as Kernel;
}
