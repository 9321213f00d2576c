/**
 * Lays sequences end to end in a few lanes of equal length, so that a fused LSTM spends almost nothing on padding.
 * A slot is one step of one lane, numbered `step × lanes + lane`. A gap of one slot separates a lane's sequences.
 */
export class Packing {
  readonly lanes: number;
  readonly steps: number;
  private readonly firstSlots: Int32Array;

  constructor(readonly lengths: number[]) {
    const longestFirst = [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a]);
    const total = lengths.reduce((sum, length) => sum + length + 1, 0);
    this.lanes = Math.max(1, Math.floor(total / (lengths[longestFirst[0]] + 1)));
    this.firstSlots = new Int32Array(lengths.length);
    const filled: number[] = new Array(this.lanes).fill(0);
    for (const sequence of longestFirst) {
      const lane = filled.indexOf(Math.min(...filled));
      this.firstSlots[sequence] = filled[lane] * this.lanes + lane;
      filled[lane] += lengths[sequence] + 1;
    }
    this.steps = Math.max(...filled) - 1;
  }

  get slots(): number {
    return this.steps * this.lanes;
  }

  /** The slot of each item, counting items through the sequences in order. Reversed sequences fill the same slots. */
  slotsOfItems(reversed: boolean): Int32Array {
    const slots = new Int32Array(this.lengths.reduce((sum, length) => sum + length, 0));
    let item = 0;
    for (const [sequence, length] of this.lengths.entries()) {
      for (let position = 0; position < length; position++) {
        slots[item++] = this.firstSlots[sequence] + (reversed ? length - 1 - position : position) * this.lanes;
      }
    }
    return slots;
  }
}
