// Optuna's storages as results of ours: a sweep for each study.
import { closeSync, openSync, readSync } from "node:fs";
import { basename, parse } from "node:path";
import { plural } from "../../coordinator/format.js";
import { shortHash } from "../../coordinator/planning/identity.js";
import type { SweepResults, TrialRecord } from "../../store/records.js";
import { distinct } from "../../support/collections.js";
import { InputError } from "../../support/errors.js";
import { unreadable } from "../../support/files/text.js";
import { packageVersion } from "../../support/machine/package.js";
import type { Metric, Params } from "../../task/task.js";
import { readDatabase } from "./database.js";
import { readJournal } from "./journal.js";
import { type OptunaStudy, type OptunaTrial, objectivesOf } from "./study.js";

/** It keeps a study apart from the trials of a sweep that has the same name. */
const EXPERIMENT = "study";

function startOf(file: string): string {
  try {
    const descriptor = openSync(file, "r");
    const start = Buffer.alloc(64);
    readSync(descriptor, start);
    closeSync(descriptor);
    return start.toString("latin1").replaceAll("\0", "");
  } catch (error) {
    throw unreadable(file, error);
  }
}

function paramsOf({ params }: OptunaTrial): Params {
  const values = [...params].map(([name, { value, distribution }]) => {
    const { choices } = distribution.attributes;
    return [name, choices ? choices[value] : value];
  });
  return Object.fromEntries(values);
}

/** Optuna never calls such a trial the best, and a pruned one is not ranked here. */
function isInfeasible({ systemAttributes }: OptunaTrial): boolean {
  const constraints = Object.entries(systemAttributes).filter(([key]) => /^constraints(:|$)/.test(key));
  return constraints.flatMap(([, values]) => values).some((value) => Number(value) > 0);
}

function recordOf(study: OptunaStudy, trial: OptunaTrial, objectives: Metric[]): TrialRecord {
  const { number, state, values, startedAt, completedAt } = trial;
  const params = paramsOf(trial);
  const attributes = Object.entries(trial.userAttributes).filter(([, value]) => typeof value === "number");
  const scores = objectives.flatMap(({ name }, at) => (state === "FAIL" ? [] : [[name, values[at] ?? null]]));
  const seconds = (Date.parse(completedAt ?? "") - Date.parse(startedAt ?? "")) / 1000;
  return {
    id: shortHash(JSON.stringify(["optuna", study.name, number, startedAt, params, values])),
    experiment: EXPERIMENT,
    params,
    seed: 1,
    state: state === "FAIL" ? "failed" : state === "PRUNED" || isInfeasible(trial) ? "pruned" : "completed",
    attempts: 1,
    metrics: Object.fromEntries([...attributes, ...scores]),
    task: { kind: "optuna", version: 1 },
    steps: [...trial.steps]
      .sort(([a], [b]) => a - b)
      .map(([step, value]) => ({ step, metrics: { [objectives[0].name]: value } })),
    sources: [],
    ...(seconds >= 0 && { seconds }),
    ...(state === "FAIL" && { error: "it failed in Optuna, which keeps no reason" }),
  };
}

/** Undefined for a file that is none of Optuna's storages. It may be named by its `sqlite:///` URL. */
export function readStudies(place: string, notify: (message: string) => void): SweepResults[] | undefined {
  const file = place.replace(/^sqlite:\/\/\//, "");
  const start = startOf(file);
  const read = start.startsWith("SQLite format 3") ? readDatabase : /\{\s*"op_code"/.test(start) && readJournal;
  if (!read) return undefined;
  const studies = read(file);
  const sweeps = studies.flatMap((study) => {
    const name = studies.length === 1 && study.name.startsWith("no-name-") ? parse(file).name : study.name;
    const finished = study.trials.filter(({ state }) => state !== "RUNNING" && state !== "WAITING");
    const open = study.trials.length - finished.length;
    if (open > 0) notify(`${name}: left out ${plural(open, "unfinished trial")}. Import again once they have ended.`);
    if (finished.length === 0) return [];
    const objectives = objectivesOf(study.goals, study.systemAttributes["study:metric_names"] as string[] | undefined);
    const experiment = {
      name: EXPERIMENT,
      metric: objectives[0],
      ...(objectives.length > 1 && { objectives }),
      varied: distinct(finished.flatMap(({ params }) => [...params.keys()])),
    };
    return {
      sweep: { name, command: ["sweep", "import", basename(file)], version: packageVersion, experiments: [experiment] },
      trials: finished.map((trial) => recordOf(study, trial, objectives)),
    };
  });
  if (sweeps.length === 0) throw new InputError("no study in this file has a finished trial.", { file });
  return sweeps;
}
