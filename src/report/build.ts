// From a sweep's results to all that its report says.
import { type FigureKind, isModule, type TableKind } from "../spec/report.js";
import type { SweepResults } from "../store/records.js";
import type { Figure, Report, Table } from "./content.js";
import { contextOf, type FigureMaker, type TableMaker } from "./context.js";
import { historyFigure } from "./figures/history.js";
import { lineageFigure } from "./figures/lineage.js";
import { lineFigure } from "./figures/lines.js";
import { paretoFigure, scatterFigure } from "./figures/scatter.js";
import { importanceFigure } from "./figures/search.js";
import { layoutOf } from "./layout.js";
import type { OwnMakers } from "./modules.js";
import { provenanceOf, summarize } from "./provenance.js";
import { ancestryTable } from "./tables/ancestry.js";
import { choiceTable } from "./tables/choices.js";
import { comparisonTable } from "./tables/comparisons.js";
import { selectRows } from "./tables/rows.js";
import { scoreTable } from "./tables/scores.js";

const TABLES: Record<TableKind, TableMaker> = { scores: scoreTable, ancestry: ancestryTable };

export const FIGURES: Record<FigureKind, FigureMaker> = {
  steps: lineFigure("steps"),
  parameter: lineFigure("parameter"),
  thresholds: lineFigure("thresholds"),
  family: lineFigure("family"),
  history: historyFigure,
  importance: importanceFigure,
  scatter: scatterFigure,
  pareto: paretoFigure,
  lineage: lineageFigure,
};

function notMade({ name, kind }: { name: string; kind?: string }): { caption: string; notes: string[] } {
  const reason = `${kind} was not run, since these results come from an export.`;
  return { caption: name, notes: [`${reason} To run it, name its sweep file: sweep report --layout FILE.`] };
}

/** `own` holds the makers that the sweep file's modules export. */
export function buildReport(results: SweepResults, own?: OwnMakers): Report {
  const context = contextOf(results);
  const layout = layoutOf(context);

  const tables = layout.tables.map((spec, index): Table => {
    const make = isModule(spec.kind) ? own?.tables.get(spec.name) : TABLES[(spec.kind ?? "scores") as TableKind];
    const table = make?.(context, spec) ?? {
      ...notMade(spec),
      columns: [{ label: "Not made", align: "left" }],
      rows: [],
    };
    return { ...table, name: spec.name, heading: `Table ${index + 1}`, caption: spec.caption ?? table.caption };
  });
  const figures = layout.figures.map((spec): Figure => {
    const make = isModule(spec.kind) ? own?.figures.get(spec.name) : FIGURES[spec.kind as FigureKind];
    const figure = make?.(context, spec) ?? notMade(spec);
    return { ...figure, name: spec.name, caption: spec.caption ?? figure.caption };
  });

  const selected = layout.tables.flatMap((spec, index) =>
    (spec.kind ?? "scores") === "scores" ? { ...selectRows(context, spec), number: index + 1 } : [],
  );
  const comparisons = comparisonTable(context, selected, `Table ${tables.length + 1}`);
  if (comparisons) tables.push(comparisons);
  return {
    title: context.spec.title ?? results.sweep.name,
    summary: summarize(results),
    notice: context.notice,
    tables,
    figures,
    selection: choiceTable(context, selected, `Table ${tables.length + 1}`),
    provenance: provenanceOf(results, context.sources),
  };
}
