import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readStudies } from "../../src/python/optuna/import.js";
import { lacks, printed, project } from "./support.js";

const WRITE = `
import json, math, optuna
from optuna.storages.journal import JournalFileBackend

def objective(trial):
    kind = trial.suggest_categorical("kind", ["a", None, 2.5])
    x = trial.suggest_int("n", 1, 2) if kind == "a" else trial.suggest_float("x", 1e-3, 1, log=True)
    trial.set_user_attr("size", trial.number)
    for step, value in enumerate([x, math.nan, x / 2]):
        trial.report(value, step)
    if trial.number == 2:
        raise optuna.TrialPruned
    return 1 / 0 if trial.number == 3 else x

for storage in ("sqlite:///study.db", optuna.storages.JournalStorage(JournalFileBackend("study.log"))):
    optuna.create_study(storage=storage, study_name="gone")
    optuna.delete_study(storage=storage, study_name="gone")
    pair = optuna.create_study(storage=storage, study_name="pair", directions=["minimize", "maximize"])
    pair.set_metric_names(["loss", "accuracy"])
    pair.add_trial(optuna.trial.create_trial(values=[1, math.inf]))
    sampler = optuna.samplers.RandomSampler(1)
    study = optuna.create_study(storage=storage, study_name="tuned", direction="maximize", sampler=sampler)
    for _ in range(2):
        study.enqueue_trial({"kind": "a", "n": 1})
    study.enqueue_trial({"kind": None})
    study.enqueue_trial({"kind": 2.5})
    study.enqueue_trial({"kind": "a", "n": 2})
    study.optimize(objective, n_trials=5, catch=ZeroDivisionError)
    study.ask()
print("=" + json.dumps([[trial.params, trial.value] for trial in study.trials[:5]]))
`;

test.skipIf(lacks("optuna"))("imports Optuna's SQLite and journal storages alike", async () => {
  const { cwd, python, sweep, results } = project({ "write.py": WRITE });
  const theirs = printed(await python("write.py"));
  const journal = join(cwd, "study.log");
  appendFileSync(journal, '{"op_code": 4, "wor');
  for (const file of [join(cwd, "study.db"), journal]) {
    const said: string[] = [];
    const [pair, tuned] = readStudies(file, (message) => said.push(message)) ?? [];
    expect(said).toEqual(["tuned: left out 1 unfinished trial. Import again once they have ended."]);
    expect(pair.trials[0].metrics).toEqual({ loss: 1, accuracy: null });
    expect(tuned.sweep.experiments[0].metric).toEqual({ name: "value", goal: "maximize" });
    expect(tuned.trials.map(({ params, metrics }) => [params, metrics.value ?? null])).toEqual(theirs);
    expect(tuned.trials.map(({ state }) => state)).toEqual(["completed", "completed", "pruned", "failed", "completed"]);
    expect(tuned.trials[4].steps.map(({ metrics }) => metrics.value)).toEqual([2, null, 1]);
    expect(tuned.trials[4].metrics.size).toBe(4);
  }

  expect((await sweep("import", "sqlite:///study.db")).stdout).toContain("tuned: 5 imported");
  expect(await sweep("import", "study.db")).toMatchObject({
    stdout: expect.stringContaining("tuned: 0 imported, 5 already here"),
    stderr: expect.not.stringContaining("warning"),
  });
  expect((await results("tuned")).trials).toHaveLength(5);
  // The worse configuration was tried twice.
  expect(JSON.parse((await sweep("best", "tuned", "--json")).stdout)[0].params).toEqual({ kind: "a", n: 2 });
  expect((await sweep("report", "tuned")).status).toBe(0);
  const next =
    "command: [echo, '${args}']\nmetric: loss\nmethod: bayes\nrun_cap: 2\nlearn_from: tuned\nparameters: {n: [1, 2]}";
  writeFileSync(join(cwd, "next.yaml"), next);
  expect(await sweep("run", "next.yaml", "--dry-run")).toMatchObject({ status: 0 });

  writeFileSync(journal, readFileSync(journal, "utf8").replace("\n", "\nbroken\n"));
  expect(() => readStudies(journal, () => {})).toThrow(/study\.log:2: this is no entry of an Optuna journal/);
});
