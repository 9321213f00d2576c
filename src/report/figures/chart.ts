// Series as a Vega-Lite specification. Dashes, shapes or tooltips tell series apart, and not colour alone.
import type { TopLevelSpec } from "vega-lite";
import type { LineKind, LineSpec } from "../../spec/report.js";
import { distinct } from "../../support/collections.js";
import { formatSetting, settingFormatter } from "../wording.js";
import type { Trace } from "./points.js";
import {
  COLOURS,
  category,
  colourAt,
  cycle,
  distinctLabels,
  type Encoding,
  type Frame,
  inHouseStyle,
  type Layer,
  NUMBER_FORMAT,
  SHAPES,
  scaleOf,
  TICKS,
  textOf,
  tooltips,
} from "./style.js";

export interface Series extends Trace {
  label: string;
  /** Its place among the figure's lines, so that it keeps its look when others are missing. */
  index: number;
  style?: LineSpec["style"];
}

export interface Plot extends Frame {
  kind: LineKind;
  series: Series[];
  xTitle: string;
  yTitle: string;
  /** For a lone series whose name says nothing. */
  withoutLegend?: boolean;
}

type MarkDef = Layer["mark"];
type Role = "line" | "marker" | "spread";
type Look<T> = { field: Role; type: "nominal"; title: null; scale: { domain: string[]; range: T[] } };

/** A curve with more points than this has a tooltip at some of them. */
const MOST_TIPS = 60;

const DASHES = { solid: [1, 0], dashed: [7, 4], dotted: [1.5, 3], "dash-dot": [9, 3, 1.5, 3] };
const SPARE_DASHES = [
  [14, 4],
  [3.5, 2.5],
  [8, 2.5, 1.5, 2.5, 1.5, 2.5],
  [1.5, 7],
];

// A stroke's box is as tall as the stroke is long, so its rows overlap, and markers are padded to line up with them.
const STROKE_LEGEND = { symbolType: "stroke", symbolSize: 900, symbolStrokeWidth: 1.8, rowPadding: -16 };
const MARKER_LEGEND = { symbolSize: 60, symbolStrokeWidth: 0, symbolOpacity: 1, rowPadding: 8, padding: 10 };

const shapeOf = ({ index }: Series): string => cycle(SHAPES, index);
const dashOf = ({ style, index }: Series): number[] =>
  style ? DASHES[style] : cycle([...Object.values(DASHES), ...SPARE_DASHES], index);

/** So many dots that they are drawn small, and without their bars. */
export function isCrowded(series: Series[]): boolean {
  return series.some(({ form, points }) => form === "dots" && points.length > 30);
}

function xEncoding({ kind, xTitle }: Plot, series: Series[]): Encoding["x"] {
  const positions = series.flatMap(({ form, points }) => (form === "level" ? [] : points.map(({ x }) => x)));
  const title = textOf(xTitle);
  if (!positions.every((position) => typeof position === "number")) return category("x", title, positions);
  const hasMarkers = kind === "parameter" || series.some(({ form }) => form === "dots");
  const scale = {
    ...scaleOf(positions, kind === "parameter" ? 30 : Infinity),
    ...(hasMarkers ? { padding: 14, nice: false } : kind === "steps" ? { nice: false } : {}),
  };
  const values = distinct(positions);
  const ticks =
    kind === "parameter" && values.length <= TICKS
      ? { values, format: `.${Math.max(6, ...values.map(settingFormatter(values)).map(({ length }) => length))}~g` }
      : { tickCount: TICKS };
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

/** Marks that are seen only under the pointer, where they give a curve's value. */
function tipLayer(plot: Plot, series: Series[], encoding: Encoding): Layer[] {
  if (plot.screenWidth === undefined) return [];
  const values = series.flatMap(({ label, points }) =>
    points
      .filter((_, at) => (points.length - 1 - at) % Math.ceil(points.length / MOST_TIPS) === 0)
      .map(({ x, y }) => ({ x, y, tip: `${label}\n${plot.xTitle}: ${x}\n${plot.yTitle}: ${formatSetting(y)}` })),
  );
  return [
    {
      mark: { type: "circle", size: 90, opacity: 0, color: COLOURS[0] },
      encoding: { ...encoding, ...tooltips(plot) },
      data: { values },
    },
  ];
}

export function chartOf(plot: Plot): TopLevelSpec {
  const { kind, yTitle, screenWidth, withoutLegend } = plot;
  const labels = distinctLabels(plot.series.map(({ label }) => label));
  const series = plot.series.map((each, at) => ({ ...each, label: labels[at] }));
  const colourOf = ({ index }: Series): string => (screenWidth === undefined ? cycle(COLOURS, index) : colourAt(index));
  const having = (...forms: Trace["form"][]): Series[] => series.filter(({ form }) => forms.includes(form));
  const [lines, levels, stroked] = [having("line"), having("level"), having("line", "level")];
  const marked = kind === "parameter" ? having("line", "dots") : having("dots");
  const crowded = isCrowded(series);

  const heights = series.flatMap(({ points }) => points.flatMap(({ y, low, high }) => (crowded ? y : [low, high])));
  const axis = { title: textOf(yTitle), tickCount: TICKS, format: NUMBER_FORMAT };
  const y = {
    field: "y",
    type: "quantitative",
    scale: scaleOf(heights, screenWidth === undefined ? 1000 : 20),
    axis,
  } as const;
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
    strokeDash: { ...lookOf("line", stroked, screenWidth === undefined ? dashOf : () => DASHES.solid), legend },
  };
  const marker = {
    fill: { ...lookOf("marker", marked, colourOf), legend: markerLegend },
    shape: { ...lookOf("marker", marked, shapeOf), legend: markerLegend },
  };
  const dot = { type: "point", size: crowded ? 14 : 55, opacity: crowded ? 0.6 : 1, strokeWidth: 0 } as const;

  return inHouseStyle(plot, {
    layer: [
      ...layerOf(levels, "spread", { type: "rect", opacity: 0.08 }, spread),
      ...layerOf(kind === "parameter" ? [] : lines, "spread", { type: "area", opacity: 0.14 }, { x, ...spread }),
      ...layerOf(crowded ? [] : marked, "spread", { type: "rule" }, { x, ...spread }),
      ...layerOf(levels, "line", { type: "rule", strokeWidth: 1.4 }, { y, ...stroke }),
      ...layerOf(lines, "line", { type: "line", strokeWidth: 1.8 }, { x, y, order: { field: "order" }, ...stroke }),
      ...layerOf(marked, "marker", dot, { x, y, ...marker }),
      ...tipLayer(plot, series, { x, y }),
    ],
  });
}
