// One table of every comparison in a report, corrected as one family.

import { RESAMPLES } from "../../scoring/bootstrap.js";
import { type Comparison, compare } from "../../scoring/comparison.js";
import { repeatOf } from "../../scoring/scores.js";
import { scoresOf } from "../../scoring/selection.js";
import { holm } from "../../scoring/statistics.js";
import { distinct, own } from "../../support/collections.js";
import { type Cell, NO_VALUE, type Table } from "../content.js";
import type { ReportContext } from "../context.js";
import { count, formatP } from "../wording.js";
import type { SelectedRow, SelectedTable } from "./rows.js";
import { formatterOf } from "./scores.js";

type NumberedTable = SelectedTable & { number: number };

interface Pair {
  table: NumberedTable;
  row: SelectedRow;
  baseline: SelectedRow;
  metric: string;
}

/** A comparison that two tables both ask for is made, and counted, once. */
function pairsOf(tables: NumberedTable[]): Pair[] {
  const identify = ({ spec, choice }: SelectedRow): unknown[] => [
    spec.experiment,
    choice?.configuration.key,
    choice?.variant,
  ];
  const pairs = new Map<string, Pair>();
  for (const table of tables) {
    const metrics = table.spec.compare ?? table.spec.columns.slice(-1).map(({ metric }) => metric);
    for (const row of table.rows) {
      const { baseline } = row;
      if (!baseline) continue;
      for (const metric of metrics) {
        const key = JSON.stringify([identify(row), identify(baseline), metric, row.choice ? "" : row.name]);
        if (!pairs.has(key)) pairs.set(key, { table, row, baseline, metric });
      }
    }
  }
  return [...pairs.values()];
}

/** A string says why the two cannot be compared. */
function outcomeOf({ spec, results }: ReportContext, { row, baseline, metric }: Pair): Comparison | string {
  if (!row.choice) return row.selection.absence ?? "";
  if (!baseline.choice) return `baseline: ${baseline.selection.absence}`;
  const [ours, theirs] = [scoresOf(row.choice, metric), scoresOf(baseline.choice, metric)];
  if (ours.length === 0 || theirs.length === 0) return "missing";
  const [folds, baselineFolds] = [row, baseline].map(
    ({ spec }) => results.sweep.experiments.find(({ name }) => name === spec.experiment)?.folds,
  );
  if (folds !== baselineFolds) return "different folds";
  const comparison = compare(ours, theirs, own(spec.means, metric) ?? [metric]);
  return Number.isFinite(comparison.difference) ? comparison : "not finite";
}

function outcomeCells(outcome: Comparison | string, format: (value: number) => string, adjusted?: number): Cell[] {
  if (typeof outcome === "string") return [{ text: outcome, absent: true }, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE];
  const { difference, low, high, p, noise } = outcome;
  const signed = (value: number): string => (value > 0 && Number(format(value)) !== 0 ? "+" : "") + format(value);
  const pCell = (value?: number): Cell => (value === undefined ? NO_VALUE : { text: formatP(value), data: [value] });
  return [
    { text: signed(difference), data: [difference] },
    low === undefined || high === undefined
      ? NO_VALUE
      : { text: `[${signed(low)}, ${signed(high)}]`, data: [low, high] },
    pCell(p),
    pCell(adjusted),
    { text: noise },
  ];
}

function notesOf(pairs: Pair[], comparisons: Comparison[], tested: number): string[] {
  const has = (noise: Comparison["noise"]): boolean => comparisons.some((each) => each.noise === noise);
  const differ = ({ row, baseline }: Pair): boolean =>
    distinct([row, baseline].flatMap(({ choice }) => choice?.trials.map(repeatOf).join() ?? [])).length > 1;
  const selects = ({ row, metric }: Pair): boolean =>
    row.selection.experiment.metric?.name === metric && (row.rule !== "other-folds" || row.spec.key !== undefined);
  return [
    has("seeds and documents") &&
      `Seeds and documents: a t-test whose variance is that of both rows' means over seeds plus that of a paired bootstrap over documents (${count(RESAMPLES, "resample")}).`,
    has("seeds, paired") && "Seeds, paired: a t-test on each seed's difference.",
    has("seeds") && "Seeds: Welch's t-test, since the rows share no seeds or differ by the same amount on each.",
    has("unknown: identical seeds") && "Identical seeds count as one, so there is no interval.",
    pairs.some(differ) && "A difference is taken over the seeds and folds that both rows have.",
    has("documents only") &&
      "Documents only: a row has one seed, so the interval leaves out how seeds vary, and there is no p-value.",
    has("folds, paired") &&
      "Folds, paired: a t-test on each fold's difference, with Nadeau and Bengio's correction for the training data that folds share.",
    has("unknown: folds differ") && "Folds differ: the rows do not share two folds, so there is no test.",
    tested > 0 &&
      `p is two-sided. Holm's method corrects it for ${count(tested, "comparison")}; the intervals are not corrected.`,
    pairs.some(selects) &&
      "A comparison on the metric that chose the configurations overstates the winner's lead. Confirm it on a test split.",
  ].filter((note) => note !== false);
}

export function comparisonTable(context: ReportContext, tables: NumberedTable[], heading: string): Table | undefined {
  const pairs = pairsOf(tables);
  if (pairs.length === 0) return undefined;
  const outcomes = pairs.map((pair) => outcomeOf(context, pair));
  const comparisons = outcomes.filter((outcome) => typeof outcome !== "string");
  const tested = comparisons.filter(({ p }) => p !== undefined);
  const adjusted = holm(tested.map(({ p }) => p as number));
  return {
    name: "comparisons",
    heading,
    caption: "Each change against its baseline",
    columns: [
      ...["Table", "Model", "Baseline", "Metric"].map((label) => ({ label, align: "left" as const })),
      { label: "Difference", align: "right" },
      { label: "95% interval", align: "right", fields: ["low", "high"] },
      { label: "p", align: "right" },
      { label: "p (Holm)", align: "right" },
      { label: "Noise", align: "left" },
    ],
    rows: pairs.map(({ table, row, baseline, metric }, at) => ({
      ruled: at > 0 && pairs[at - 1].table !== table,
      cells: [
        { text: String(table.number), data: [table.spec.name] },
        { text: row.label, data: [row.name] },
        { text: baseline.name },
        { text: context.label(metric), data: [metric] },
        ...outcomeCells(
          outcomes[at],
          formatterOf(
            table.spec,
            table.rows.map(({ choice }) => choice),
            metric,
          ),
          adjusted[tested.indexOf(outcomes[at] as Comparison)],
        ),
      ],
    })),
    notes: notesOf(pairs, comparisons, tested.length),
  };
}
