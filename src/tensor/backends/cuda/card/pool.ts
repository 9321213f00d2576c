// Card memory, cut from a few large slabs, since the driver's own allocation waits for the card.
// All work is queued on one stream, so a block may be given out again as soon as its last use has been queued.

const ALIGNMENT = 256;
const SLAB_BYTES = 32 * 2 ** 20;

export interface MemorySource {
  /** Gives nothing when the card is full. */
  allocate(bytes: number): number | undefined;
  free(address: number): void;
}

interface Range {
  address: number;
  bytes: number;
}

interface Slab extends Range {
  /** What is free, in order of address. No two of them touch. */
  gaps: Range[];
}

export interface Block extends Range {
  slab: Slab;
}

export class Pool {
  /** The bytes that are held of the card, and the most that have been. */
  held = 0;
  peak = 0;
  used = 0;
  private slabs: Slab[] = [];

  /** With `exact`, each block is an allocation of its own, so that a memory checker sees its bounds. */
  constructor(
    private readonly source: MemorySource,
    private readonly exact = false,
  ) {}

  /** Gives nothing when the card is full. */
  take(wanted: number): Block | undefined {
    const bytes = this.exact ? Math.max(wanted, 1) : Math.max(1, Math.ceil(wanted / ALIGNMENT)) * ALIGNMENT;
    for (const slab of this.slabs) {
      const index = slab.gaps.findIndex((gap) => gap.bytes >= bytes);
      if (index >= 0) return this.cut(slab, index, bytes);
    }
    const slab = this.grow(bytes);
    return slab && this.cut(slab, 0, bytes);
  }

  give({ address, bytes, slab }: Block): void {
    const { gaps } = slab;
    let index = 0;
    while (index < gaps.length && gaps[index].address < address) index++;
    const freed = { address, bytes };
    if (gaps[index]?.address === address + bytes) freed.bytes += gaps.splice(index, 1)[0].bytes;
    if (index > 0 && gaps[index - 1].address + gaps[index - 1].bytes === address) gaps[index - 1].bytes += freed.bytes;
    else gaps.splice(index, 0, freed);
    this.used -= bytes;
    if (this.exact) this.releaseIdle();
  }

  private cut(slab: Slab, index: number, bytes: number): Block {
    const gap = slab.gaps[index];
    const block = { address: gap.address, bytes, slab };
    gap.address += bytes;
    gap.bytes -= bytes;
    if (gap.bytes === 0) slab.gaps.splice(index, 1);
    this.used += bytes;
    return block;
  }

  /** An idle slab was too small for this block. Keeping it would make the pool grow with every longer document. */
  private grow(needed: number): Slab | undefined {
    this.releaseIdle();
    const roomy = Math.max(Math.ceil(needed / SLAB_BYTES), Math.floor(this.held / 4 / SLAB_BYTES)) * SLAB_BYTES;
    for (const bytes of this.exact ? [needed] : [roomy, needed]) {
      const address = this.source.allocate(bytes);
      if (address === undefined) continue;
      const slab = { address, bytes, gaps: [{ address, bytes }] };
      this.slabs.push(slab);
      this.held += bytes;
      this.peak = Math.max(this.peak, this.held);
      return slab;
    }
  }

  private releaseIdle(): void {
    this.slabs = this.slabs.filter(({ address, bytes, gaps }) => {
      if (gaps[0]?.bytes !== bytes) return true;
      this.source.free(address);
      this.held -= bytes;
      return false;
    });
  }
}
