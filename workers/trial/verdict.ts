// What an attempt came to: its result, or why it has none and whether another attempt could help.

import { TrialFailure } from "../../src/queue/claim.js";
import { suggestion } from "../../src/support/errors.js";
import type { Step, TrialResult } from "../../src/task/protocol.js";
import type { Metric } from "../../src/task/task.js";
import type { Ending } from "./child.js";

/** The best step by `metric` (the earliest of equals), or the last step without one. `steps` are in rising order. */
export function bestResult(steps: Step[], metric: Metric | undefined, sawPythonDict: boolean): TrialResult {
  if (!metric) return { metrics: steps.at(-1)?.metrics ?? {}, best_step: steps.at(-1)?.step };
  const sign = metric.goal === "minimize" ? 1 : -1;
  const cost = ({ metrics }: Step): number => sign * (metrics[metric.name] as number);
  const scored = steps.filter(({ metrics }) => typeof metrics[metric.name] === "number");
  if (scored.length > 0) {
    const best = scored.reduce((leader, step) => (cost(step) < cost(leader) ? step : leader));
    return { metrics: best.metrics, best_step: best.step };
  }
  const printed = [...new Set(steps.flatMap(({ metrics }) => Object.keys(metrics)))];
  if (printed.includes(metric.name)) throw new TrialFailure(`"${metric.name}" was NaN, infinite or null at every step`);
  const mend = sawPythonDict
    ? "It printed a Python dict, which is not JSON: use print(json.dumps(…))."
    : suggestion(metric.name, printed) || `Print lines such as {"step": 1, "${metric.name}": 0.5} on standard output.`;
  throw new TrialFailure(`the trial never printed its metric "${metric.name}" as a number. ${mend}`);
}

/** Why an attempt that may go better next time ended. Throws a TrialFailure for one that would not. */
export function explainCrash(ending: Ending, program: string, stderr: string, silenceSeconds: number): string {
  if (ending.how === "hung") return `timed out: the trial printed nothing for ${silenceSeconds} s`;
  if (ending.how === "unstarted") {
    const { code, message } = ending.error;
    if (code === "ENOENT") {
      throw new TrialFailure(
        `cannot start "${program}": this worker has no such program, or none named by its #! line`,
      );
    }
    if (code === "EACCES") throw new TrialFailure(`cannot start "${program}": it is not executable (try chmod +x)`);
    return `cannot start "${program}": ${message}`;
  }
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim());
  // Python ends a traceback with the error, but Node and Java go on with the stack.
  const last = lines.findLast((line) => /^[\w.]*(error|exception)\b/i.test(line)) ?? lines.at(-1);
  const quote = last ? `: ${last.trim().slice(0, 500)}` : "";
  if (ending.how === "killed") {
    const cause = ending.signal === "SIGKILL" ? ", which often means out of memory" : quote;
    return `the trial was killed by ${ending.signal}${cause}`;
  }
  const reason = `the trial exited with status ${ending.status}${quote}`;
  const refusedArguments = ending.status === 2 && /^usage:/im.test(stderr);
  const couldNotRun = ending.status === 126 || ending.status === 127;
  if (refusedArguments || couldNotRun) throw new TrialFailure(reason);
  return reason;
}
