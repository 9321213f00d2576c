// Replays the file of Optuna's JournalStorage. As there, an entry that lost a race between workers has no effect.
import { InputError, messageOf } from "../../support/errors.js";
import { readLines } from "../../support/files/text.js";
import type { Json } from "../../support/json.js";
import { type OptunaStudy, type OptunaTrial, parsePythonJson } from "./study.js";

/** By their codes. */
const OPERATIONS = [
  ...["create study", "delete study", "study's user attribute", "study's system attribute", "create trial"],
  ...["parameter", "state", "step", "user attribute", "system attribute", "discard"],
] as const;
const STATES = ["RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING"] as const;
const MAXIMIZE = 2;

/** Each operation has a few of these. */
interface Entry {
  op_code: number;
  study_id: number;
  study_name: string;
  directions: number[];
  trial_id: number;
  state?: number;
  value?: number | null;
  values?: (number | null)[] | null;
  datetime_start?: string | null;
  datetime_complete?: string;
  params?: Record<string, number>;
  distributions: Record<string, string>;
  intermediate_values?: Record<string, number | null>;
  user_attrs?: Record<string, Json>;
  system_attrs?: Record<string, Json>;
  param_name: string;
  param_value_internal: number;
  distribution: string;
  step: number;
  intermediate_value: number | null;
  user_attr: Record<string, Json>;
  system_attr: Record<string, Json>;
}

function newTrial(number: number, entry: Entry): OptunaTrial {
  const params = Object.entries(entry.params ?? {}).map(([name, value]) => {
    return [name, { value, distribution: parsePythonJson(entry.distributions[name]) as never }] as const;
  });
  return {
    number,
    state: STATES[entry.state ?? 0],
    params: new Map(params),
    values: entry.values ?? [entry.value ?? null],
    steps: new Map(Object.entries(entry.intermediate_values ?? {}).map(([step, value]) => [Number(step), value])),
    userAttributes: entry.user_attrs ?? {},
    systemAttributes: entry.system_attrs ?? {},
    startedAt: entry.datetime_start ?? null,
    completedAt: entry.datetime_complete ?? null,
  };
}

class Replay {
  /** By their ids. A deleted study leaves a gap. */
  readonly studies: (OptunaStudy | undefined)[] = [];
  private readonly trials: OptunaTrial[] = [];

  apply(entry: Entry): void {
    const operation = OPERATIONS[entry.op_code];
    if (!operation) throw new Error(`the operation ${entry.op_code} is unknown`);
    const [study, trial] = [this.studies[entry.study_id], this.trials[entry.trial_id]];
    if (operation === "create study" && !this.studies.some((other) => other?.name === entry.study_name)) {
      const goals = entry.directions.map((direction) => (direction === MAXIMIZE ? "maximize" : "minimize"));
      this.studies.push({ name: entry.study_name, goals, systemAttributes: {}, trials: [] });
    }
    if (study && operation === "delete study") this.studies[entry.study_id] = undefined;
    if (study && operation === "study's system attribute") Object.assign(study.systemAttributes, entry.system_attr);
    if (study && operation === "create trial") {
      const created = newTrial(study.trials.length, entry);
      study.trials.push(created);
      this.trials.push(created);
    }
    if (trial?.state !== "RUNNING" && trial?.state !== "WAITING") return;
    if (operation === "parameter") {
      const distribution = parsePythonJson(entry.distribution) as never;
      trial.params.set(entry.param_name, { value: entry.param_value_internal, distribution });
    }
    if (operation === "state" && STATES[entry.state ?? 0] !== trial.state) {
      trial.state = STATES[entry.state ?? 0];
      trial.values = entry.values ?? trial.values;
      trial.startedAt = entry.datetime_start ?? trial.startedAt;
      trial.completedAt = entry.datetime_complete ?? null;
    }
    if (operation === "step") trial.steps.set(entry.step, entry.intermediate_value);
    if (operation === "user attribute") Object.assign(trial.userAttributes, entry.user_attr);
    if (operation === "system attribute") Object.assign(trial.systemAttributes, entry.system_attr);
  }
}

export function readJournal(file: string): OptunaStudy[] {
  const replay = new Replay();
  let line = 0;
  // A worker may be writing the last line now, so a fault counts only once another line follows.
  let fault: InputError | undefined;
  for (const text of readLines(file)) {
    line++;
    if (text.trim() === "") continue;
    if (fault) throw fault;
    try {
      replay.apply(parsePythonJson(text) as never);
    } catch (error) {
      fault = new InputError(`this is no entry of an Optuna journal (${messageOf(error)}).`, { file, line });
      if (!(error instanceof SyntaxError)) throw fault;
    }
  }
  return replay.studies.filter((study) => study !== undefined);
}
