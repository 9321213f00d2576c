import { onTestFinished } from "vitest";
import { openStore } from "../../src/store/store.js";
import { scratch } from "../support/cli.js";

export function trial(id: string, changes = {}) {
  return {
    id,
    experiment: "main",
    params: { name: id, lr: 0.1 },
    seed: 1,
    state: "completed",
    attempts: 1,
    metrics: { loss: 0.25 },
    best_step: 2,
    task: { kind: "command", version: 1 },
    steps: [
      { step: 1, metrics: { loss: null } },
      { step: 2, metrics: { loss: 0.25 } },
    ],
    sources: [{ role: "input", name: "train.js", sha256: "ab" }],
    worker: "w1",
    seconds: 10,
    ...changes,
  };
}

export function results(trials, changes = {}) {
  const experiments = ["main", "other"].map((name) => ({ name, metric: { name: "loss", goal: "minimize" } }));
  return {
    sweep: { name: "toy", command: ["sweep", "run", "toy.yaml"], version: "0.1.0", experiments, ...changes },
    trials,
  };
}

export function storeAt(dir = scratch(), options = {}) {
  const store = openStore(dir, options);
  onTestFinished(() => store.close());
  return store;
}
