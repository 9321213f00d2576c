// From a sweep's results to all that its report says.
import type { SweepResults } from "../store/records.js";
import type { Report } from "./content.js";
import { contextOf } from "./context.js";
import { defaultFigures, defaultTables } from "./defaults.js";
import { buildFigure } from "./figures/figure.js";
import { provenanceOf, summarize } from "./provenance.js";
import { choiceTable } from "./tables/choices.js";
import { comparisonTable } from "./tables/comparisons.js";
import { selectRows } from "./tables/rows.js";
import { scoreTable } from "./tables/scores.js";

export function buildReport(results: SweepResults): Report {
  const context = contextOf(results);
  const { spec, study } = context;
  // A default gives way to a table or figure that the file gave its name.
  const named = new Set([...(spec.tables ?? []), ...(spec.figures ?? [])].map(({ name }) => name.toLowerCase()));
  const isFree = ({ name }: { name: string }): boolean => !named.has(name);
  const tableSpecs = spec.tables ?? defaultTables(study).filter(isFree);
  const figureSpecs = spec.figures ?? defaultFigures(study).filter(isFree);

  const selected = tableSpecs.map((table, index) => selectRows(context, table, `Table ${index + 1}`));
  const tables = selected.map((table) => scoreTable(context, table));
  const comparisons = comparisonTable(context, selected, `Table ${tables.length + 1}`);
  if (comparisons) tables.push(comparisons);
  return {
    title: spec.title ?? results.sweep.name,
    summary: summarize(results),
    notice: context.notice,
    tables,
    figures: figureSpecs.map((figure) => buildFigure(context, figure)),
    selection: choiceTable(context, selected, `Table ${tables.length + 1}`),
    provenance: provenanceOf(results, context.sources),
  };
}
