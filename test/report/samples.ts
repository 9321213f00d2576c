// Made-up results in the shapes that real sweeps store. No model was trained for any of them.
import type { Report } from "../../src/report/content.js";
import type { ReportSpec } from "../../src/spec/report.js";
import type { SweepResults, TrialRecord } from "../../src/store/records.js";
import { sha256 } from "../../src/support/hash.js";
import { Random } from "../../src/support/random.js";
import type { Tally } from "../../src/task/protocol.js";
import type { Metric } from "../../src/task/task.js";

export const DEV: Metric = { name: "dev", goal: "maximize" };

export function trial(fields: Partial<TrialRecord>): TrialRecord {
  const { experiment = "default", params = {}, seed = 1, fold, lineage } = fields;
  return {
    id: sha256(JSON.stringify([experiment, params, seed, fold, lineage])).slice(0, 16),
    ...{ experiment, params, seed, state: "completed", attempts: 1, metrics: {}, steps: [], sources: [] },
    task: { kind: "command", version: 1 },
    ...fields,
  };
}

/** One configuration's trials, from each seed's dev and test score. */
export function seeds(experiment: string, params: TrialRecord["params"], ...scores: (number | null)[][]) {
  return scores.map(([dev, test], at) =>
    trial({ experiment, params, seed: at + 1, metrics: test === undefined ? { dev } : { dev, test } }),
  );
}

export function resultsOf(trials: TrialRecord[], report?: ReportSpec, metric: Metric | null = DEV): SweepResults {
  const names = [...new Set(trials.map(({ experiment }) => experiment))];
  const experiments = names.map((name) => (metric ? { name, metric } : { name }));
  return {
    sweep: { name: "toy", command: ["sweep", "run", "toy.yaml"], version: "0.1.0", experiments, report },
    trials,
  };
}

/** Three members over three generations. In each later generation, member 0 takes over from member 2. */
export function population() {
  const trials: TrialRecord[] = [];
  for (const generation of [0, 1, 2]) {
    for (const member of [0, 1, 2]) {
      const parent = trials[3 * (generation - 1) + (member || 2)]?.id;
      const dev = 10 * generation + (generation === 2 && member === 0 ? 5 : member);
      const steps = [1, 2].map((at) => ({ step: 2 * generation + at, metrics: { dev: dev - 2 + at } }));
      const params = { lr: member === 0 ? 7 + generation : member };
      trials.push(trial({ params, lineage: { member, generation, parent }, metrics: { dev }, steps }));
    }
  }
  return resultsOf(trials);
}

/** Of these five, the sizes 1, 2 and 4 are the front. */
export function twoObjectives() {
  const scores = [
    [1, 50],
    [2, 70],
    [3, 60],
    [4, 90],
    [5, 90],
  ];
  const results = resultsOf(scores.map(([size, dev]) => trial({ params: { width: size }, metrics: { dev, size } })));
  results.sweep.experiments[0].objectives = [DEV, { name: "size", goal: "minimize" }];
  return results;
}

/** A table as one object a row, keyed by column label. The first of two columns with one label wins. */
export function rowsOf(report: Report, name: string) {
  const { columns, rows } =
    [...report.tables, report.selection].find((table) => table.name === name) ?? report.selection;
  return rows.map(({ cells }) => Object.fromEntries(cells.map(({ text }, at) => [columns[at].label, text]).reverse()));
}

export function scoresOfTallies(tallies: Tally[]) {
  const [found, wanted, right, proposed] = [0, 1, 2, 3].map((at) => tallies.reduce((sum, tally) => sum + tally[at], 0));
  const [recall, precision] = [(100 * found) / wanted, (100 * right) / proposed];
  return { recall, precision, f1: (2 * recall * precision) / (recall + precision) };
}

const TAUS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const GENERATED = [{ role: "corpus", name: "sample", sha256: sha256("sample"), generated: true }];

const PAPER_EXPERIMENTS: Record<string, TrialRecord["params"][]> = {
  "detect-tagger": [{}],
  "detect-tagger-weighted": [{ w: 0.01 }],
  "detect-span": [{}],
  "detect-span-width": [{}],
  "detect-span-attention": [{}],
  "detect-span-soft": [{ rho: 0.1 }],
  "detect-span-weighted": [{ w: 0.3 }],
  lee2017: [{}],
  tagger: [{}],
  "tagger-weighted": [{ w: 0.01 }, { w: 0.3 }],
  "tagger-soft": [{ rho: 0.05 }, { rho: 0.1 }],
  span: [{ train_tau: 0.3 }],
  "span-weighted": [0.1, 0.3, 0.6].map((w) => ({ w, train_tau: 0.3 })),
  "span-soft": [0.05, 0.1, 0.2].map((rho) => ({ rho, train_tau: 0.3 })),
  "span-ratio": [{ entity_ratio: 0.25, train_tau: 0.3 }],
};

function scoredAt(tau: number, experiment: string, params: TrialRecord["params"], seed: number) {
  const skill = 0.015 * new Random(experiment, JSON.stringify(params), seed).normal();
  const cut = tau - Number(params.rho ?? 0) - (params.w ? 0.2 : 0);
  const metrics: Record<string, number> = {};
  const counts: Record<string, Tally[]> = {};
  const measures = experiment.startsWith("detect") ? [] : ["muc", "bcub", "ceafe", "ceafm", "blanc", "lea"];
  for (const split of ["dev", "test"]) {
    for (const measure of ["detector", "mention", ...measures]) {
      const random = new Random(split, measure, experiment, seed);
      const tallies = [90, 140, 60, 200, 110, 75].map((wanted): Tally => {
        const found = Math.round(wanted * (0.85 - 0.5 * Math.max(0, cut) ** 2 + skill + 0.03 * random.normal()));
        return [found, wanted, found, Math.round(found / (0.9 - 0.4 * (1 - cut) ** 2))];
      });
      for (const [name, value] of Object.entries(scoresOfTallies(tallies)))
        metrics[`${split}/${measure}_${name}`] = value;
      if (split === "test") counts[`test/${measure}`] = tallies;
    }
    metrics[`${split}/unannotated_recall`] = 40 - 40 * cut + 100 * skill;
    metrics[`${split}/candidates_per_word`] = 0.2 - cut / 6;
    if (measures.length === 0) continue;
    metrics[`${split}/conll_f1`] =
      measures.slice(0, 3).reduce((sum, name) => sum + metrics[`${split}/${name}_f1`], 0) / 3;
    metrics[`${split}/capped_documents`] = params.rho ? 2 : 0;
  }
  return { metrics, counts };
}

/** The experiments of sweeps/soft-target.yaml, with three seeds. */
export function paperResults(report?: ReportSpec): SweepResults {
  const metricOf = (name: string) => (name.startsWith("detect") ? "dev/mention_f1" : "dev/conll_f1");
  const trials = Object.entries(PAPER_EXPERIMENTS).flatMap(([experiment, configurations]) =>
    configurations.flatMap((params) =>
      [1, 2, 3].map((seed) => {
        const { metrics, counts } = scoredAt(0.5, experiment, params, seed);
        const name = metricOf(experiment);
        const steps = [1, 2, 3, 4].map((step) => ({ step, metrics: { [name]: metrics[name] * (1 - 0.4 ** step) } }));
        const shared = { experiment, params, seed, metrics, steps, best_step: 4, seconds: 9, sources: GENERATED };
        if (!experiment.includes("span")) return trial({ ...shared, counts });
        for (const budget of [0.05, 0.1, 0.2, 0.4]) {
          metrics[`test/recall_at_${budget}`] = metrics["test/detector_recall"] * (1.3 - 0.9 * 0.001 ** budget);
          metrics[`test/unannotated_recall_at_${budget}`] = metrics["test/unannotated_recall"] * 5 * budget;
        }
        return trial({
          ...shared,
          tau: 0.5,
          by_tau: TAUS.map((tau) => ({ tau, ...scoredAt(tau, experiment, params, seed) })),
        });
      }),
    ),
  );
  const results = resultsOf(trials, report);
  for (const experiment of results.sweep.experiments) experiment.metric = { ...DEV, name: metricOf(experiment.name) };
  return results;
}
