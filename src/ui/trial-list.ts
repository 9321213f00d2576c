// The list behind the trial table. Each reading loads only the trials that have changed since the last.
import { listTrials } from "../store/results.js";
import type { Store } from "../store/store.js";
import type { TrialList, TrialSummary } from "./api.js";

interface Known {
  stamp: string;
  summary: Omit<TrialSummary, "experiment" | "params" | "state">;
  stepMetrics: string[];
}

function load(store: Store, id: string, stamp: string): Known {
  const { seed, attempts, metrics, worker, seconds, error, runtime, steps } = store.trial(id);
  const summary = { id, seed, attempts, metrics, worker, seconds, error, device: runtime?.device };
  return { stamp, summary, stepMetrics: [...new Set(steps.flatMap((step) => Object.keys(step.metrics)))] };
}

export class TrialLister {
  private readonly known = new Map<string, Known>();

  read(store: Store, name: string | undefined): TrialList {
    return store.database.read(() => {
      const sweep = store.sweeps.get(name);
      const database = store.id;
      const stepMetrics = new Set<string>();
      const trials = listTrials(store, sweep.name).map(({ id, experiment, params, state, revision }) => {
        const stamp = `${database} ${revision} ${state}`;
        const cached = this.known.get(id);
        const known = cached?.stamp === stamp ? cached : load(store, id, stamp);
        this.known.set(id, known);
        for (const metric of known.stepMetrics) stepMetrics.add(metric);
        return { ...known.summary, experiment, params: JSON.parse(params), state };
      });
      const goals = new Map(
        sweep.experiments.flatMap(({ metric }) => (metric ? [[metric.name, metric] as const] : [])),
      );
      return { goals: [...goals.values()], stepMetrics: [...stepMetrics].sort(), trials };
    });
  }
}
