// The numbers that a figure draws, as CSV.
import type { TopLevelSpec } from "vega-lite";
import { distinct } from "../../support/collections.js";
import { csvText } from "../../support/csv.js";
import type { Json } from "../../support/json.js";

type Datum = Record<string, Json | undefined>;

/** As much of a Vega-Lite specification as holds data. */
interface Part {
  data?: { values?: unknown };
  mark?: { opacity?: number };
  encoding?: Record<string, { field?: string; axis?: { title?: unknown } | null } | undefined>;
  layer?: Part[];
  concat?: Part[];
  hconcat?: Part[];
  vconcat?: Part[];
}

function partsOf(part: Part): Part[] {
  const { layer = [], concat = [], hconcat = [], vconcat = [] } = part;
  return [part, ...[...layer, ...concat, ...hconcat, ...vconcat].flatMap(partsOf)];
}

/** Without the fields that only steer the drawing. A line, its markers and its band name one series. */
function plain({ order, tip, part, line, marker, spread, ...datum }: Datum): Datum {
  const series = line ?? marker ?? spread;
  return series === undefined ? datum : { series, ...datum };
}

export function figureCsv(chart: TopLevelSpec, notice?: string): string {
  // Marks that are never seen only carry tooltips.
  const parts = partsOf(chart as Part).filter(({ mark }) => mark?.opacity !== 0);
  const values = parts.flatMap(({ data }) => (Array.isArray(data?.values) ? data.values : []));
  const rows = [...new Map(values.map(plain).map((row) => [JSON.stringify(row), row])).values()];
  const fields = distinct(rows.flatMap((row) => Object.keys(row).filter((field) => row[field] !== undefined)));
  const titleOf = (field: string): string => {
    const channels = field === "x" || field === "y" ? parts.map(({ encoding }) => encoding?.[field]) : [];
    const title = channels.find((channel) => channel?.field === field && channel.axis?.title)?.axis?.title;
    return typeof title === "string" ? title : field;
  };
  const note = notice === undefined ? [] : [notice];
  return csvText([
    [...fields.map(titleOf), ...note.map(() => "Note")],
    ...rows.map((row) => [...fields.map((field) => row[field]), ...note]),
  ]);
}
