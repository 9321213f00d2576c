// Series as a Vega-Lite specification. Dashes, shapes or tooltips tell series apart, and not colour alone.
import type { TopLevelSpec } from "vega-lite";
import type { LineKind, LineSpec } from "../../spec/report.js";
import { formatSetting } from "../wording.js";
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
  quantity,
  SHAPES,
  settingAxis,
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

// Unclipped, a stroke's box would be as tall as the stroke is long.
const STROKE_LEGEND = { symbolType: "stroke", symbolSize: 900, symbolStrokeWidth: 1.8, clipHeight: 12 };
const MARKER_LEGEND = { symbolSize: 60, symbolStrokeWidth: 0, symbolOpacity: 1 };

const shapeOf = ({ index }: Series): string => cycle(SHAPES, index);
/** When the colours come round again, each has another dash. */
const dashOf = ({ style, index }: Series): number[] =>
  style
    ? DASHES[style]
    : cycle([...Object.values(DASHES), ...SPARE_DASHES], index + Math.floor(index / COLOURS.length));

/** On a screen, colours come first, and dashes change when they have run out. */
const screenDashOf = ({ index }: Series): number[] => cycle(Object.values(DASHES), Math.floor(index / COLOURS.length));

/** So many dots that they are drawn small, and without their bars. */
export function isCrowded(series: Series[]): boolean {
  return series.some(({ form, points }) => form === "dots" && points.length > 30);
}

function xEncoding({ kind, xTitle }: Plot, series: Series[]): Encoding["x"] {
  const positions = series.flatMap(({ form, points, tails = [], gaps = [] }) =>
    form === "level" ? [] : [...[...points, ...tails.flat()].map(({ x }) => x), ...gaps],
  );
  if (!positions.every((position) => typeof position === "number")) return category("x", textOf(xTitle), positions);
  const hasMarkers = kind === "parameter" || series.some(({ form }) => form === "dots");
  const x = settingAxis(xTitle, positions, kind === "parameter" ? 30 : Infinity);
  return {
    ...x,
    scale: { ...x.scale, ...(hasMarkers ? { padding: 14, nice: false } : kind === "steps" ? { nice: false } : {}) },
  };
}

/** Each look has a field of its own, since Vega-Lite merges the legends of one field. */
function lookOf<T>(field: Role, series: Series[], choose: (each: Series) => T): Look<T> {
  const scale = { domain: series.map(({ label }) => label), range: series.map(choose) };
  return { field, type: "nominal", title: null, scale };
}

function layerOf(
  series: { label: string; points: object[] }[],
  role: Role,
  mark: MarkDef,
  encoding: Encoding,
): Layer[] {
  const values = series.flatMap(({ label, points }) =>
    points.map((point, order) => ({ [role]: label, order, ...point })),
  );
  return values.length === 0 ? [] : [{ mark, encoding, data: { values } }];
}

/** What a mean line cannot show: trials that outlast it, points that stand alone between gaps, and the gaps' steps. */
function curveLayers(series: Series[], encoding: Encoding): Layer[] {
  const tails = series.flatMap((each) =>
    (each.tails ?? []).map((tail, at) => ({
      ...each,
      points: tail.map(({ x, y, part }) => ({ x, y, part: `${at} ${part}`, shows: `trial ${at + 1}` })),
    })),
  );
  const alone = series.map(({ label, form, points }) => ({
    label,
    points: points.filter(
      ({ part }, at) => form === "line" && part !== points[at - 1]?.part && part !== points[at + 1]?.part,
    ),
  }));
  const gaps = series.map(({ label, gaps = [] }) => ({ label, points: gaps.map((x) => ({ x, shows: "not finite" })) }));
  const cross = { type: "point", shape: "M-1,-1L1,1M-1,1L1,-1", size: 36, strokeWidth: 1.4, opacity: 1 } as const;
  return [
    ...layerOf(tails, "spread", { type: "line", strokeWidth: 0.7 }, encoding),
    ...layerOf(alone, "spread", { type: "circle", size: 14, opacity: 1 }, encoding),
    ...layerOf(gaps, "spread", cross, { x: encoding.x, y: { value: 4 }, color: encoding.color }),
  ];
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

  const heights = series.flatMap(({ points, tails = [] }) =>
    [...points, ...tails.flat()].flatMap(({ y, low, high }) => (crowded ? y : [low, high])),
  );
  const y = quantity("y", yTitle, heights, screenWidth === undefined ? 1000 : 20);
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
    strokeDash: { ...lookOf("line", stroked, screenWidth === undefined ? dashOf : screenDashOf), legend },
  };
  const marker = {
    fill: { ...lookOf("marker", marked, colourOf), legend: markerLegend },
    shape: { ...lookOf("marker", marked, shapeOf), legend: markerLegend },
  };
  const detail = { field: "part", type: "nominal" } as const;
  const dot = { type: "point", size: crowded ? 14 : 55, opacity: crowded ? 0.6 : 1, strokeWidth: 0 } as const;

  return inHouseStyle(plot, {
    layer: [
      ...layerOf(levels, "spread", { type: "rect", opacity: 0.08 }, spread),
      ...layerOf(
        kind === "parameter" ? [] : lines,
        "spread",
        { type: "area", opacity: 0.14 },
        { x, ...spread, detail },
      ),
      ...layerOf(crowded ? [] : marked, "spread", { type: "rule" }, { x, ...spread }),
      ...layerOf(levels, "line", { type: "rule", strokeWidth: 1.4 }, { y, ...stroke }),
      ...layerOf(
        lines,
        "line",
        { type: "line", strokeWidth: 1.8 },
        { x, y, order: { field: "order" }, detail, ...stroke },
      ),
      ...layerOf(marked, "marker", dot, { x, y, ...marker }),
      ...curveLayers(series, { x, y, detail, color: spread.color }),
      ...tipLayer(plot, series, { x, y }),
    ],
  });
}
