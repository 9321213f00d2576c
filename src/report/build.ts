// From a sweep's results to all that its report says.
import type { SweepResults } from "../store/records.js";
import type { Report } from "./content.js";
import { contextOf } from "./context.js";
import { buildFigure } from "./figures/figure.js";
import { layoutOf } from "./layout.js";
import { provenanceOf, summarize } from "./provenance.js";
import { choiceTable } from "./tables/choices.js";
import { comparisonTable } from "./tables/comparisons.js";
import { selectRows } from "./tables/rows.js";
import { scoreTable } from "./tables/scores.js";

export function buildReport(results: SweepResults): Report {
  const context = contextOf(results);
  const { spec } = context;
  const layout = layoutOf(context);

  const selected = layout.tables.map((table, index) => selectRows(context, table, `Table ${index + 1}`));
  const tables = selected.map((table) => scoreTable(context, table));
  const comparisons = comparisonTable(context, selected, `Table ${tables.length + 1}`);
  if (comparisons) tables.push(comparisons);
  return {
    title: spec.title ?? results.sweep.name,
    summary: summarize(results),
    notice: context.notice,
    tables,
    figures: layout.figures.map((figure) => buildFigure(context, figure)),
    selection: choiceTable(context, selected, `Table ${tables.length + 1}`),
    provenance: provenanceOf(results, context.sources),
  };
}
