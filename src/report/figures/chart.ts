// Series as a Vega-Lite specification. Dashes or shapes tell series apart, so colour is never needed to read one.
import type { Config, TopLevelSpec } from "vega-lite";
import type { FigureSpec, LineSpec } from "../../spec/report.js";
import { suitsLogScale } from "../scale.js";
import { distinct, oneLine } from "../wording.js";
import type { Trace } from "./points.js";

export interface Series extends Trace {
  label: string;
  /** Its place among the figure's lines, so that it keeps its look when others are missing. */
  index: number;
  style?: LineSpec["style"];
}

export interface Plot {
  kind: FigureSpec["kind"];
  series: Series[];
  xTitle: string;
  yTitle: string;
  notice?: string;
  /** For a lone series whose name says nothing. */
  withoutLegend?: boolean;
  /** For a screen: the whole width in pixels, with the legend beside the plot. */
  width?: number;
}

type Layer = Extract<Extract<TopLevelSpec, { layer: unknown }>["layer"][number], { mark: unknown }>;
type Encoding = NonNullable<Layer["encoding"]>;
type MarkDef = Layer["mark"];
type Role = "line" | "marker" | "spread";
type Look<T> = { field: Role; type: "nominal"; title: null; scale: { domain: string[]; range: T[] } };

const TICKS = 6;
const NUMBER_FORMAT = ".6~g";

/** From Okabe and Ito's palette for colour-blind readers, the darkest first. */
const COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777"];
const DASHES = { solid: [1, 0], dashed: [7, 4], dotted: [1.5, 3], "dash-dot": [9, 3, 1.5, 3] };
const SPARE_DASHES = [
  [14, 4],
  [3.5, 2.5],
  [8, 2.5, 1.5, 2.5, 1.5, 2.5],
  [1.5, 7],
];
const SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"];

const CONFIG: Config = {
  font: "Arimo, Arial, Helvetica, sans-serif",
  background: "white",
  padding: 8,
  aria: false,
  view: { stroke: null },
  axis: {
    labelFontSize: 11,
    titleFontSize: 12,
    titleFontWeight: "normal",
    titlePadding: 8,
    titleLimit: 360,
    labelPadding: 4,
    gridColor: "#e8e8e8",
    domainColor: "#444",
    tickColor: "#444",
  },
  legend: { orient: "bottom", direction: "vertical", labelFontSize: 11, labelLimit: 340, offset: 2 },
  title: { anchor: "start", fontSize: 11, fontWeight: "normal", color: "#9a3412", offset: 8 },
};

// A stroke's box is as tall as the stroke is long, so its rows overlap, and markers are padded to line up with them.
const STROKE_LEGEND = { symbolType: "stroke", symbolSize: 900, symbolStrokeWidth: 1.8, rowPadding: -16 };
const MARKER_LEGEND = { symbolSize: 60, symbolStrokeWidth: 0, symbolOpacity: 1, rowPadding: 8, padding: 10 };

const cycle = <T>(items: T[], index: number): T => items[index % items.length];
const colourOf = ({ index }: Series): string => cycle(COLOURS, index);
const shapeOf = ({ index }: Series): string => cycle(SHAPES, index);
const dashOf = ({ style, index }: Series): number[] =>
  style ? DASHES[style] : cycle([...Object.values(DASHES), ...SPARE_DASHES], index);

function scaleOf(values: number[], ratio: number): { type: "log" } | { zero: false; nice: number } {
  return suitsLogScale(values, ratio) ? { type: "log" } : { zero: false, nice: TICKS };
}

/** So many dots that they are drawn small, and without their bars. */
export function isCrowded(series: Series[]): boolean {
  return series.some(({ form, points }) => form === "dots" && points.length > 30);
}

function withDistinctLabels(all: Series[]): Series[] {
  const labels = all.map(({ label }) => oneLine(label));
  return all.map((series, at) => ({
    ...series,
    label: labels.indexOf(labels[at]) === at ? labels[at] : `${labels[at]} (${at + 1})`,
  }));
}

function xEncoding({ kind, xTitle }: Plot, series: Series[]): Encoding["x"] {
  const positions = series.flatMap(({ form, points }) => (form === "level" ? [] : points.map(({ x }) => x)));
  const title = oneLine(xTitle);
  if (!positions.every((position) => typeof position === "number")) {
    const labelAngle = distinct(positions).join("").length > 50 ? -35 : 0;
    return { field: "x", type: "nominal", sort: null, axis: { title, labelAngle } };
  }
  const hasMarkers = kind === "parameter" || series.some(({ form }) => form === "dots");
  const scale = {
    ...scaleOf(positions, kind === "parameter" ? 30 : Infinity),
    ...(hasMarkers ? { padding: 14, nice: false } : kind === "steps" ? { nice: false } : {}),
  };
  const values = distinct(positions);
  const ticks = kind === "parameter" && values.length <= TICKS ? { values } : { tickCount: TICKS };
  const wholeSteps = positions.every(Number.isInteger) ? { tickMinStep: 1 } : {};
  const axis = { title, grid: false, format: NUMBER_FORMAT, labelFlush: false, ...ticks, ...wholeSteps };
  return { field: "x", type: "quantitative", scale, axis };
}

/** Each look has a field of its own, since Vega-Lite merges the legends of one field. */
function lookOf<T>(field: Role, series: Series[], choose: (each: Series) => T): Look<T> {
  const scale = { domain: series.map(({ label }) => label), range: series.map(choose) };
  return { field, type: "nominal", title: null, scale };
}

function layerOf(series: Series[], role: Role, mark: MarkDef, encoding: Encoding): Layer[] {
  const values = series.flatMap(({ label, points }) =>
    points.map((point, order) => ({ [role]: label, order, ...point })),
  );
  return values.length === 0 ? [] : [{ mark, encoding, data: { values } }];
}

export function chartOf(plot: Plot): TopLevelSpec {
  const { kind, yTitle, notice, width, withoutLegend } = plot;
  const series = withDistinctLabels(plot.series);
  const having = (...forms: Trace["form"][]): Series[] => series.filter(({ form }) => forms.includes(form));
  const [lines, levels, stroked] = [having("line"), having("level"), having("line", "level")];
  const marked = kind === "parameter" ? having("line", "dots") : having("dots");
  const crowded = isCrowded(series);

  const heights = series.flatMap(({ points }) => points.flatMap(({ y, low, high }) => (crowded ? y : [low, high])));
  const axis = { title: oneLine(yTitle), tickCount: TICKS, format: NUMBER_FORMAT };
  const y = { field: "y", type: "quantitative", scale: scaleOf(heights, 1000), axis } as const;
  const x = xEncoding(plot, series);
  const spread = {
    y: { ...y, field: "low" },
    y2: { field: "high" },
    color: { ...lookOf("spread", series, colourOf), legend: null },
  };

  // A series that has a marker in the legend needs no stroke there.
  const values = stroked.filter((each) => !marked.includes(each)).map(({ label }) => label);
  const markerLegend = withoutLegend ? null : MARKER_LEGEND;
  const legend = values.length > 0 && !withoutLegend ? { values, ...STROKE_LEGEND } : null;
  const stroke = {
    stroke: { ...lookOf("line", stroked, colourOf), legend },
    strokeDash: { ...lookOf("line", stroked, dashOf), legend },
  };
  const marker = {
    fill: { ...lookOf("marker", marked, colourOf), legend: markerLegend },
    shape: { ...lookOf("marker", marked, shapeOf), legend: markerLegend },
  };
  const dot = { type: "point", size: crowded ? 14 : 55, opacity: crowded ? 0.6 : 1, strokeWidth: 0 } as const;

  return {
    $schema: "https://vega.github.io/schema/vega-lite/v6.json",
    ...(notice ? { title: notice } : {}),
    width: width ?? 340,
    height: 220,
    ...(width === undefined ? {} : { autosize: { type: "fit-x", contains: "padding" } as const }),
    config: width === undefined ? CONFIG : { ...CONFIG, legend: { ...CONFIG.legend, orient: "right", offset: 12 } },
    layer: [
      ...layerOf(levels, "spread", { type: "rect", opacity: 0.08 }, spread),
      ...layerOf(kind === "parameter" ? [] : lines, "spread", { type: "area", opacity: 0.14 }, { x, ...spread }),
      ...layerOf(crowded ? [] : marked, "spread", { type: "rule" }, { x, ...spread }),
      ...layerOf(levels, "line", { type: "rule", strokeWidth: 1.4 }, { y, ...stroke }),
      ...layerOf(lines, "line", { type: "line", strokeWidth: 1.8 }, { x, y, order: { field: "order" }, ...stroke }),
      ...layerOf(marked, "marker", dot, { x, y, ...marker }),
    ],
  };
}
