// Reads the SQLite file of Optuna's RDBStorage, from version 2.4 on.
import Sqlite from "better-sqlite3";
import { InputError, messageOf } from "../../support/errors.js";
import type { Json } from "../../support/json.js";
import { type OptunaStudy, type OptunaTrial, parsePythonJson } from "./study.js";

interface Attribute {
  key: string;
  value_json: string;
}

/** Since Optuna 3, one that is not finite is NULL. */
function finite(value: number | null): number | null {
  return Number.isFinite(value) ? value : null;
}

function readTables(database: Sqlite.Database): OptunaStudy[] {
  const rows = <Row>(table: string, order = "rowid"): Iterable<Row & { study_id: number; trial_id: number }> =>
    database.prepare<[], never>(`SELECT * FROM ${table} ORDER BY ${order}`).iterate();
  const set = (attributes: Record<string, Json> | undefined, { key, value_json }: Attribute): void => {
    if (attributes) attributes[key] = parsePythonJson(value_json);
  };

  const studies = new Map<number, OptunaStudy>();
  for (const { study_id, study_name } of rows<{ study_name: string }>("studies")) {
    studies.set(study_id, { name: study_name, goals: [], systemAttributes: {}, trials: [] });
  }
  for (const { study_id, direction } of rows<{ direction: string }>("study_directions", "objective")) {
    studies.get(study_id)?.goals.push(direction === "MAXIMIZE" ? "maximize" : "minimize");
  }
  for (const row of rows<Attribute>("study_system_attributes")) set(studies.get(row.study_id)?.systemAttributes, row);

  const trials = new Map<number, OptunaTrial>();
  type TrialRow = Pick<OptunaTrial, "number" | "state"> & Record<`datetime_${"start" | "complete"}`, string | null>;
  for (const { trial_id, study_id, number, state, ...times } of rows<TrialRow>("trials")) {
    const trial: OptunaTrial = {
      ...{ number, state, params: new Map(), values: [], steps: new Map(), userAttributes: {}, systemAttributes: {} },
      startedAt: times.datetime_start,
      completedAt: times.datetime_complete,
    };
    trials.set(trial_id, trial);
    studies.get(study_id)?.trials.push(trial);
  }
  for (const row of rows<{ param_name: string; param_value: number; distribution_json: string }>("trial_params")) {
    const distribution = parsePythonJson(row.distribution_json) as never;
    trials.get(row.trial_id)?.params.set(row.param_name, { value: row.param_value, distribution });
  }
  for (const { trial_id, value } of rows<{ value: number | null }>("trial_values", "objective")) {
    trials.get(trial_id)?.values.push(finite(value));
  }
  for (const row of rows<{ step: number; intermediate_value: number | null }>("trial_intermediate_values")) {
    trials.get(row.trial_id)?.steps.set(row.step, finite(row.intermediate_value));
  }
  for (const row of rows<Attribute>("trial_user_attributes")) set(trials.get(row.trial_id)?.userAttributes, row);
  for (const row of rows<Attribute>("trial_system_attributes")) set(trials.get(row.trial_id)?.systemAttributes, row);
  return [...studies.values()];
}

export function readDatabase(file: string): OptunaStudy[] {
  const database = new Sqlite(file, { readonly: true });
  try {
    // In one transaction, since the study may still be running.
    return database.transaction(readTables)(database);
  } catch (error) {
    const mend = "For one from before Optuna 2.4, run `optuna storage upgrade` first.";
    throw new InputError(`this cannot be read as a database of Optuna's (${messageOf(error)}). ${mend}`, { file });
  } finally {
    database.close();
  }
}
