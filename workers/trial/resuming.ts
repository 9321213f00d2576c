// How the steps of an attempt that carries on from a checkpoint join those that came before it.
import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { hasContent } from "../../src/artifacts/inputs.js";
import { INHERITED_FOLDER, type Step } from "../../src/task/protocol.js";
import type { InputFile } from "../../src/task/task.js";
import type { Reading, Values } from "./readers/reader.js";

/** A value with this many digits does not come twice by chance. */
const DISTINCT_DIGITS = 10;

/** Whether the checkpoint is still the parent's, from which a segment starts again at its first step. */
export async function isInherited(checkpointFolder: string, inputs: InputFile[]): Promise<boolean> {
  const inherited = inputs.filter(({ name }) => name.startsWith(`${INHERITED_FOLDER}/`));
  if (inherited.length === 0) return false;
  const byName = new Map(inherited.map((input) => [relative(INHERITED_FOLDER, input.name), input]));
  for (const entry of readdirSync(checkpointFolder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isDirectory() || /\.partial(\/|$)/.test(relative(checkpointFolder, path))) continue;
    const input = byName.get(relative(checkpointFolder, path));
    if (!input || !(await hasContent(path, input))) return false;
  }
  return true;
}

function seriesOf(steps: Step[], name: string): Step[] {
  return steps.filter(({ metrics }) => Object.hasOwn(metrics, name));
}

/** Whether values are plainly further on than the first of `earlier`. Only an epoch shows that, unless `guesses`. */
export function isFurtherOn(earlier: Step[], values: Values, metric: string | undefined, guesses: boolean): boolean {
  const named = (wanted?: string): Values[number] | undefined => values.find(([name]) => name === wanted);
  const [name, value] = named("epoch") ?? (guesses ? named(metric) : undefined) ?? [];
  const series = name === undefined ? [] : seriesOf(earlier, name).map(({ metrics }) => metrics[name] ?? Number.NaN);
  if (typeof value !== "number" || series.length === 0) return false;
  const [first, last] = [series[0], series[series.length - 1]];
  return name === "epoch" ? value > first : Math.abs(value - last) < Math.abs(value - first);
}

/** A logger that is made anew counts from its start again, although the training goes on. */
export class Renumbering {
  /** By metric, since each may count something else. */
  private readonly shifts = new Map<string, number>();

  constructor(
    private readonly earlier: Step[],
    private readonly metric: string | undefined,
    /** A segment's steps must be numbered as it was told. */
    private readonly isSegment: boolean,
  ) {}

  numberFor(step: number, { source, values }: Reading): number {
    const [name, value] = values.find(([name]) => name === this.metric) ?? values[0] ?? [];
    if (name === undefined || this.earlier.length === 0 || this.isSegment) return step;
    const known = values.find(([other]) => this.shifts.has(other))?.[0];
    const shift = this.shifts.get(name) ?? this.shifts.get(known ?? name) ?? this.shiftOf(name, value, step, source);
    for (const [other] of values) if (!this.shifts.has(other)) this.shifts.set(other, shift);
    return step + shift;
  }

  /** The step of a line without a number that repeats an earlier one, because the checkpoint was older than that. */
  repeated(values: Values): number | undefined {
    const isDistinct = this.isSegment || values.length > 1 || String(values[0]?.[1]).length > DISTINCT_DIGITS;
    const same = this.earlier.filter(({ metrics }) => values.every(([name, value]) => metrics[name] === value));
    return isDistinct && same.length === 1 ? same[0].step : undefined;
  }

  /** Whether a line without a number is one that every attempt begins with, such as the model's size. */
  isPreamble(values: Values): boolean {
    if (this.metric === undefined || this.isSegment || values.length === 0) return false;
    for (const { metrics } of this.earlier) {
      if (Object.hasOwn(metrics, this.metric)) break;
      if (values.every(([name, value]) => metrics[name] === value)) return true;
    }
    return false;
  }

  private shiftOf(name: string, value: number | null | undefined, step: number, source: Reading["source"]): number {
    const series = seriesOf(this.earlier, name);
    const [first, last] = [series[0], series[series.length - 1]];
    if (!first || step > first.step) return 0;
    const [fromFirst, fromLast] = [first, last].map(({ metrics }) => Math.abs((value ?? 0) - (metrics[name] ?? 0)));
    // A program that reports its earlier steps again, or did not load its checkpoint, begins about where it began before.
    // One that prints its own numbers is taken at its word unless it is plainly further on.
    const isConstant = series.length > 1 && fromFirst === 0 && fromLast === 0;
    const beginsAgain = source === "printed" ? fromFirst <= fromLast : fromFirst <= fromLast / 10 && !isConstant;
    if (beginsAgain) return 0;
    return last.step + (series.length > 1 ? last.step - series[series.length - 2].step : 1) - step;
  }
}
