// The schedule that a population found: the settings of each generation that led to its best member.

import { ancestryOf, parentsIn } from "../../scoring/lineage.js";
import { choiceOf } from "../../scoring/selection.js";
import type { TableSpec } from "../../spec/report.js";
import { fixedVariant } from "../../spec/report.js";
import { type Cell, NO_VALUE, type TableContent } from "../content.js";
import type { ReportContext } from "../context.js";
import { settingOf } from "./rows.js";
import { formatterOf, scoreCell, settingCells } from "./scores.js";

export function ancestryTable(context: ReportContext, spec: TableSpec): TableContent {
  const { experiment, ranking, absence } = context.select(spec.rows[0].experiment, {
    ...spec.rows[0],
    variant: fixedVariant(spec),
  });
  const line = ranking.length > 0 ? ancestryOf(ranking[0].configuration, parentsIn(experiment)) : [];
  const choices = line.map((configuration) => choiceOf(experiment, configuration, fixedVariant(spec)));
  const metrics =
    spec.columns.length > 0 ? spec.columns.map(({ metric }) => metric) : [experiment.metric?.name ?? []].flat();

  const setting = (values: ReturnType<typeof settingOf>[]): Cell[] =>
    settingCells(values.map((value) => (value === undefined ? [] : [value])));
  const scores = (metric: string): Cell[] => {
    const format = formatterOf(spec, choices, metric);
    return choices.map((choice) => (choice ? scoreCell(choice, metric, format) : NO_VALUE));
  };
  const cells = [
    setting(line.map(({ lineage }) => lineage?.generation)),
    setting(line.map(({ lineage }) => lineage?.member)),
    ...experiment.searched.map((name) =>
      setting(line.map((configuration) => settingOf(experiment, { configuration }, name))),
    ),
    ...metrics.map(scores),
  ];
  return {
    caption: `The ancestry of the best member${context.study.size > 1 ? ` of ${experiment.name}` : ""}`,
    columns: [
      { label: "generation", align: "left" },
      ...["member", ...experiment.searched].map((name) => ({ label: context.label(name), align: "right" as const })),
      ...metrics.map((name) => ({ label: context.label(name), align: "right" as const, fields: ["mean", "sd", "n"] })),
    ],
    rows: line.map((_, at) => ({ cells: cells.map((column) => column[at]) })),
    notes: [
      absence ? `There is no best member: ${absence}.` : "Each row carried on from the checkpoint of the row above it.",
      ...(spec.note ? [spec.note] : []),
    ],
  };
}
