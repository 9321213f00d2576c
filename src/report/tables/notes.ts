// The notes under a table of scores: how it was made, and what sets some of its rows apart.
import { differingPackages } from "../../project/packages-differ.js";
import { metricAt } from "../../scoring/selection.js";
import { fixedVariant } from "../../spec/report.js";
import { distinct, groupBy } from "../../support/collections.js";
import { alertsOf, caveatsOf, explainAbsence, nameSeeds } from "../caveats.js";
import { type ReportContext, variantLabel } from "../context.js";
import type { SelectedRow, SelectedTable } from "./rows.js";

const MOST_PACKAGES_NAMED = 8;

export function rowCaveats(
  context: ReportContext,
  { spec }: SelectedTable,
  { selection, choice }: SelectedRow,
): string[] {
  if (!choice) return [explainAbsence(selection, fixedVariant(spec)) ?? []].flat();
  const gaps = spec.columns.flatMap(({ metric }) => {
    const seeds = choice.trials.filter((trial) => !Number.isFinite(metricAt(trial, metric, choice.variant)));
    if (seeds.length === 0 || seeds.length === choice.trials.length) return [];
    return `no finite ${metric} from ${nameSeeds(seeds)}`;
  });
  return [...caveatsOf(selection, choice), ...gaps, ...alertsOf(choice, context.spec.alerts)];
}

/** A best step flatters a row beside another's last step. */
function summaryNotes(rows: SelectedRow[]): string[] {
  const rules = rows.flatMap(({ name, choice }) =>
    (choice?.trials ?? []).map(({ summary = "best" }) => ({ name, summary })),
  );
  const groups = [...groupBy(rules, ({ summary }) => summary)];
  const parts = groups.map(
    ([summary, all]) => `${distinct(all.map(({ name }) => name)).join(", ")} by the ${summary} value`,
  );
  return groups.length > 1 ? [`Steps were not scored alike: ${parts.join("; ")}. metric.summary sets one rule.`] : [];
}

function packageNotes(rows: SelectedRow[]): string[] {
  const differing = differingPackages(rows.flatMap(({ choice }) => choice?.trials ?? []));
  const named = differing
    .slice(0, MOST_PACKAGES_NAMED)
    .map(({ name, versions }) => `${name} ${versions.join(" and ")}`);
  const more = differing.length > named.length ? `; and ${differing.length - named.length} more` : "";
  return named.length > 0 ? [`These trials ran with different versions of packages: ${named.join("; ")}${more}.`] : [];
}

function methodNotes(context: ReportContext, { spec, rows }: SelectedTable): string[] {
  const metrics = distinct(rows.flatMap(({ selection }) => selection.experiment.metric?.name ?? []));
  const by = metrics.join(" or ");
  const rules = distinct(rows.flatMap(({ rule }) => rule ?? []));
  const hasFolds = rows.some(({ choice }) => choice?.trials[0].fold !== undefined);
  const unit = rows.some(({ choice }) => choice?.configuration.seedsAreFolds) ? "folds" : "seeds";
  const bias = spec.columns.some(({ metric }) => metrics.includes(metric)) ? ", so its own column is optimistic" : "";
  const sentences = [
    hasFolds ? "Mean ± SD over folds, where n is folds × seeds." : `Mean ± SD over n ${unit}.`,
    rows.some(({ rule, choice }) => choice && !rule) || rules.length === 0
      ? metrics.length > 0 && `Settings were chosen by the mean of ${by}${bias}.`
      : false,
    rules.includes("same-fold") && `Each fold's settings were chosen by that fold's own ${by}${bias}.`,
    rules.includes("other-folds") && `Each fold's settings were chosen by ${by} on the other folds.`,
    fixedVariant(spec) !== undefined &&
      `Models with a threshold are scored at ${variantLabel(context)}=${fixedVariant(spec)}.`,
  ];
  const last = "A column marked last is of the model at the last step, and the others are of the best step.";
  const population =
    "In a population, a row is one generation of one member. Its settings held for that generation alone, and rows may share ancestors.";
  return [
    sentences.filter(Boolean).join(" "),
    ...(rows.some(({ choice }) => choice?.configuration.lineage) ? [population] : []),
    ...(spec.columns.some(({ metric }) => metric.startsWith("last.")) ? [last] : []),
  ];
}

export function tableNotes(context: ReportContext, table: SelectedTable): string[] {
  return [...methodNotes(context, table), ...summaryNotes(table.rows), ...packageNotes(table.rows)];
}
