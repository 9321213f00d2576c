// What all figures have in common: their size, font and colours, their axes, and how they look on a dark page.
import type { Config, TopLevelSpec } from "vega-lite";
import { distinct, extentOf } from "../../support/collections.js";
import type { ReportContext } from "../context.js";
import { logTicks, suitsLogScale, zeroLogConstant } from "../scale.js";
import { oneLine, settingFormatter } from "../wording.js";

export type Layer = Extract<Extract<TopLevelSpec, { layer: unknown }>["layer"][number], { mark: unknown }>;
export type Encoding = NonNullable<Layer["encoding"]>;
type Scale = { type?: "log" | "symlog"; constant?: number; zero?: false; nice: number | false; padding?: number };
type Axis = { values?: number[]; tickCount?: number; labelExpr?: string };
export type Frame = Pick<ReportContext, "notice" | "screenWidth">;

const TICKS = 6;
const LOG_TICKS = 8;
const NUMBER_FORMAT = ".12~g";
/** A Vega expression that writes 0.00001 as 1e-5, so that every tick's label has room. */
const SHORT_LABEL =
  "datum.value > 0 && (datum.value < 1e-3 || datum.value >= 1e6) ? format(datum.value, '.3~e') : datum.label";
/** On a narrower screen the legend goes under the plot. */
const WIDE_SCREEN = 560;

/** From Okabe and Ito's palette for colour-blind readers, the darkest first. */
export const COLOURS = ["#000000", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777"];
export const [INK, BLUE, ORANGE] = COLOURS;
export const FAINT = "#9aa3b0";
export const SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"];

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
  legend: { orient: "bottom", direction: "vertical", labelFontSize: 11, labelLimit: 340, offset: 10 },
  title: { anchor: "start", fontSize: 11, fontWeight: "normal", color: "#9a3412", offset: 8 },
};

const ON_DARK = {
  white: "transparent",
  "#000": "#d5dae2",
  [INK]: "#e8ebf0",
  [BLUE]: "#5aa9e6",
  [ORANGE]: "#f08a3c",
  "#56b4e9": "#b5e3ff",
  [FAINT]: "#6b7584",
  "#444": "#8b95a5",
  "#e8e8e8": "#2a313c",
  "#9a3412": "#fdba74",
};

/** CSS that recolours the figures inside a dark page, so that one drawing serves both themes. */
export const DARK_FIGURES: string = Object.entries(ON_DARK)
  .flatMap(([light, dark]) => ["fill", "stroke"].map((paint) => `svg [${paint}="${light}"] { ${paint}: ${dark}; }`))
  .join("\n");

export const cycle = <T>(items: T[], index: number): T => items[index % items.length];

/** Black comes last, for figures that are mostly dots or bars. */
export const colourAt = (index: number): string => cycle([...COLOURS.slice(1), INK], index);

/** A name as Vega can take it. It looks text up in plain objects, where "constructor" is taken. */
export function textOf(name: string): string {
  return name in Object.prototype ? `${name} ` : oneLine(name);
}

function scaleOf(values: number[], ratio: number): { scale: Scale; axis: Axis } {
  const constant = zeroLogConstant(values, ratio);
  const [least, most] = extentOf(values);
  if (constant === undefined && !suitsLogScale(values, ratio)) {
    // Over a short range, Vega would put ticks between whole numbers.
    const isShort = most - least <= TICKS && values.every(Number.isSafeInteger);
    const whole = isShort && { values: Array.from({ length: most - least + 1 }, (_, at) => least + at) };
    return { scale: { zero: false, nice: TICKS }, axis: { tickCount: TICKS, ...whole } };
  }
  const tried = distinct(values);
  const round = logTicks(extentOf(tried.filter((value) => value > 0)), LOG_TICKS - Number(least === 0));
  return {
    scale: { ...(constant ? { type: "symlog", constant } : { type: "log" }), nice: false, padding: 8 },
    axis: { values: [...(least === 0 ? [0] : []), ...round], labelExpr: SHORT_LABEL },
  };
}

/** A numeric axis. It is logarithmic where the values span `ratio` and crowd at the low end, with or without a 0. */
export function quantity(field: string, title: string, values: number[], ratio: number) {
  const { scale, axis } = scaleOf(values, ratio);
  return {
    field,
    type: "quantitative" as const,
    scale,
    axis: { title: textOf(title), format: NUMBER_FORMAT, ...axis },
  };
}

/** An axis of a parameter's values, with a tick at each if they are few. */
export function settingAxis(title: string, values: number[], ratio: number) {
  const { scale, axis, ...x } = quantity("x", title, values, ratio);
  const tried = distinct(values);
  const isFew = ratio < Infinity && tried.length <= (scale.type ? LOG_TICKS : TICKS);
  const digits = isFew && Math.max(6, ...tried.map(settingFormatter(tried)).map(({ length }) => length));
  const ticks = digits && { values: tried.sort((a, b) => a - b), format: `.${digits}~g` };
  return { ...x, scale, axis: { ...axis, ...ticks, grid: false, labelFlush: false } };
}

export function category(field: string, title: string, values: (string | number)[]) {
  const labelAngle = distinct(values).join("").length > 50 ? -35 : 0;
  return { field, type: "nominal" as const, sort: null, axis: { title: textOf(title), labelAngle, labelLimit: 300 } };
}

/** Names for a legend or an axis. */
export function distinctLabels(names: string[]): string[] {
  const labels = names.map(textOf);
  return labels.map((label, at) => (labels.indexOf(label) === at ? label : `${label} (${at + 1})`));
}

/** Colours the `series` field, with a legend unless there is one series. */
export function seriesColour(labels: string[]) {
  const scale = { domain: labels, range: labels.map((_, at) => colourAt(at)) };
  return {
    field: "series",
    type: "nominal" as const,
    scale,
    legend: labels.length > 1 ? { title: null, symbolOpacity: 1 } : null,
  };
}

/** The dashboard shows a mark's description as its tooltip. */
export function tooltips({ screenWidth }: Frame): Encoding {
  return screenWidth === undefined ? {} : { description: { field: "tip" } };
}

/** A chart in the report's size and style. Whatever it sets itself stays. */
export function inHouseStyle({ notice, screenWidth }: Frame, chart: TopLevelSpec): TopLevelSpec {
  const legend = {
    ...CONFIG.legend,
    ...(Number(screenWidth) >= WIDE_SCREEN && { orient: "right", offset: 12, labelLimit: 0.45 * Number(screenWidth) }),
  };
  const isComposite = ["facet", "repeat", "concat", "hconcat", "vconcat"].some((key) => key in chart);
  return {
    $schema: "https://vega.github.io/schema/vega-lite/v6.json",
    ...(!isComposite && { width: screenWidth ?? 340, height: 220 }),
    ...(screenWidth !== undefined && { autosize: { type: "fit-x", contains: "padding" } }),
    ...chart,
    ...(notice && { title: notice }),
    config: { ...CONFIG, legend, ...chart.config },
  } as TopLevelSpec;
}
