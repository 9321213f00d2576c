// Tells a run's readings apart by their labels. A label that never changes, such as the trial's own seed or a job that
// is called "test", says nothing. So the readings are kept, and sorted anew when a label turns out to matter.
import { BATCH, namesPart, ofSplit, type Reading, splitNamed } from "./readers/reader.js";

/** Beyond this many, only readings with the sweep's metric are kept. */
const MOST_KEPT = 50_000;
const COUNTER = /^(global_step|iter|iteration|epoch|round|episode)$/i;
/** These name runs even where the steps count on. Any other may name a phase of one run. */
const REPEAT = /seed|fold|split|cv|run|trial|rep|member/i;

function placeOf({ step, values }: Reading): number {
  return typeof step === "number" ? step : (values.find(([name]) => COUNTER.test(name))?.[1] ?? Number.NaN);
}

/** The values that one key has had beside the sweep's metric, and how often it was there. */
interface Tally {
  values: Set<string>;
  count: number;
}

function count(tallies: Map<string, Tally>, key: string, value: string): Tally {
  const tally = tallies.get(key) ?? { values: new Set(), count: 0 };
  tallies.set(key, tally);
  tally.values.add(value);
  tally.count++;
  return tally;
}

export class Labels {
  readonly readings: Reading[] = [];
  private readonly tallies = { splits: new Map<string, Tally>(), parts: new Map<string, Tally>() };
  /** The keys that have turned out to name splits, and parts. */
  private readonly splits = new Set<string>();
  private readonly parts = new Set<string>();
  private readonly names: string[];
  private scored = 0;
  private place = Number.NaN;
  /** Whether the last score was labelled with a split, how often that has changed, and whether a step had two scores. */
  private readonly mixing = { wasLabelled: false, changes: 0, sharesSteps: false };

  /** The last score's batch, whether that has ever moved on, and how often scores have gained or lost one. */
  private readonly batches: { last?: string; vary: boolean; changes: number } = { vary: false, changes: 0 };

  constructor(metric: string) {
    this.names = [metric, metric.replace(/^(train|test)_/, "")];
  }

  /** Whether the earlier readings must now be sorted anew. */
  add(reading: Reading): boolean {
    const isScored = reading.values.some(([name]) => this.names.includes(name));
    if (isScored || this.readings.length < MOST_KEPT) this.readings.push(reading);
    if (!isScored) return false;
    const known = this.splits.size + this.parts.size;
    const rises = placeOf(reading) > this.place;
    this.place = placeOf(reading);
    const isLabelled = reading.labels?.some(([, text]) => splitNamed(text)) ?? false;
    if (this.scored++ > 0) {
      this.mixing.changes += Number(isLabelled !== this.mixing.wasLabelled);
      this.mixing.sharesSteps ||= !rises;
    }
    this.mixing.wasLabelled = isLabelled;
    this.followBatches(reading);
    for (const [key, text] of reading.labels ?? []) {
      const split = splitNamed(text);
      if (split) count(this.tallies.splits, key, split);
      if (!namesPart(key, text)) continue;
      const { values, count: times } = count(this.tallies.parts, key, text);
      // A new value at each new step, such as an episode's seed, is of one curve.
      if (values.size > 1 && (!rises || (times > values.size && REPEAT.test(key)))) this.parts.add(key);
    }
    for (const [key, { values, count: times }] of this.tallies.splits) {
      // A single line without the label is only a closing one, and a label that comes or goes once names a phase.
      const isMixed = this.scored - times > 1 && (this.mixing.changes > 1 || this.mixing.sharesSteps);
      if (values.size > 1 || (!values.has("val") && isMixed)) this.splits.add(key);
    }
    return this.splits.size + this.parts.size > known;
  }

  /** Batches' scores between those of whole epochs are of the training. */
  private followBatches({ labels = [] }: Reading): void {
    const { batches } = this;
    const [key, batch] = labels.find(([key]) => BATCH.test(key)) ?? [];
    if (this.scored > 1 && (batch === undefined) !== (batches.last === undefined)) batches.changes++;
    else batches.vary ||= this.scored > 1 && batch !== batches.last;
    batches.last = batch;
    if (key && batches.vary && batches.changes > 1) this.splits.add(key);
  }

  sorted(reading: Reading): Reading {
    const { labels = [], run = "" } = reading;
    const split = labels.flatMap(
      ([key, text]) => (this.splits.has(key) && (BATCH.test(key) ? "train" : splitNamed(text))) || [],
    )[0];
    const part = labels.filter(([key, text]) => this.parts.has(key) && namesPart(key, text));
    const values = ofSplit(reading.values, split);
    return { ...reading, values, ...(part.length > 0 && { run: `${run} ${part.sort().join()}`, isPart: true }) };
  }
}
