// Whether a trial that database format 3 or older stored would now get other values, or be scored by another number.
import type { Json } from "../../support/json.js";
import type { Step, TrialResult } from "../protocol.js";
import type { Metric, Params } from "../task.js";
import { passedNames } from "./macros.js";

export interface StoredTrial {
  params: Params;
  steps: Step[];
  result: TrialResult;
  metric?: Metric;
  /** Its command and `env`. */
  training: Params;
}

/** The text of the call that declares a parameter's option, as far as its line and the next few show. */
function declarationOf(name: string, code: string): string | undefined {
  const start = Math.max(...['"', "'"].map((quote) => code.indexOf(`${quote}--${name}${quote}`)));
  return start < 0 ? undefined : code.slice(start, start + 400).split(/add_argument|@click|\n\n/)[0];
}

function arrivedWrongly(name: string, value: Json, code: string): boolean {
  if (name.includes(".") && /wandb/.test(code) && /\.config\b/.test(code)) return true;
  const declared = declarationOf(name, code);
  if (declared === undefined) return /parse_known_args/.test(code);
  const type = /\btype\s*=\s*([\w.]+)/.exec(declared)?.[1];
  if (Array.isArray(value)) return type === "list" || type === "tuple";
  if (value !== false && value !== null) return false;
  if (/\b(action|is_flag)\s*=/.test(declared)) return /default\s*=\s*True/.test(declared);
  return type === undefined || type === "bool" || type === "str";
}

function wasScoredOtherwise({ steps, result, metric }: StoredTrial, code: string): boolean {
  if (!metric || metric.summary === "best") return false;
  const values = steps.flatMap(({ metrics }) => (Object.hasOwn(metrics, metric.name) ? [metrics[metric.name]] : []));
  const score = result.metrics[metric.name];
  if (score === -1 && values[0] === -1) return true;
  const isTracked = /wandb|mlflow/i.test(code) && !/define_metric\([^)]*summary/.test(code);
  // Without a best step, the score was the program's own word.
  return isTracked && result.best_step !== undefined && score !== values.at(-1);
}

/** `code` is the text of the program's Python files. */
export function isOutdated(trial: StoredTrial, code: string[]): boolean {
  const text = code.join("\n");
  const params = Object.entries(trial.params);
  const passed = passedNames(trial.training as Parameters<typeof passedNames>[0], trial.params);
  if (params.length > 0 && passed.length === 0 && !/wandb/i.test(text)) return true;
  return wasScoredOtherwise(trial, text) || params.some(([name, value]) => arrivedWrongly(name, value, text));
}
