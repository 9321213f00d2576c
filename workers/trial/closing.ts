// Finds the scores that a program gives once its training is over, such as those of a test set, among its epochs' scores.
import type { Step } from "../../src/task/protocol.js";
import type { Reading } from "./readers/reader.js";

/** More than this many, or as many as came before, are another phase of the training. */
const MOST_CLOSING = 4;
const COUNTING = /(^|[_./])(step|iter|iteration|epoch|round|episode)$/i;

export class Closing {
  /** The scores that each came at a later step or epoch, by step. It is dropped once one follows a score that did not. */
  private training?: Map<number, number | null> = new Map();
  private readonly later = new Set<number>();
  private counters = new Map<string, number | null>();

  add(step: number, score: number | null, { source, step: given, values }: Reading): void {
    const { training, later } = this;
    // A tracker's score is the last that it was given, whatever that is of.
    if (!training || source === "wandb" || source === "mlflow") return;
    const counters = values.filter(([name]) => COUNTING.test(name));
    const hasRisen = counters.some(([name, value]) => !(Number(value) <= Number(this.counters.get(name))));
    // A pattern may take the step from a line of its own.
    const isNumbered = typeof given === "number" || (given === "fitting" && counters.length === 0);
    const goesOn = !training.has(step) && (hasRisen || isNumbered);
    if (later.size >= (goesOn ? 1 : Math.min(MOST_CLOSING, training.size - 1))) this.training = undefined;
    else if (goesOn) training.set(step, score);
    else later.add(step);
    this.counters = new Map(counters);
  }

  /** The steps without closing scores. One that came at the last step of the training gives that its own score back. */
  without(steps: Step[], name: string): Step[] {
    const { training, later } = this;
    return steps.flatMap(({ step, metrics }, at) => {
      if (!training || !later.has(step)) return steps[at];
      return training.has(step) ? { step, metrics: { ...metrics, [name]: training.get(step) ?? null } } : [];
    });
  }
}
