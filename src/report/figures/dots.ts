// Clouds of dots, one for each trial or configuration, as the figures of a whole search draw them.
import { compareText, distinct, extentOf } from "../../support/collections.js";
import type { Json } from "../../support/json.js";
import { suitsLogScale, zeroLogConstant } from "../scale.js";
import { formatSetting, settingFormatter } from "../wording.js";
import { isDrawable } from "./points.js";
import { category, distinctLabels, type Encoding, type Layer, quantity, settingAxis } from "./style.js";

/** A cloud of more dots than this keeps one for each cell of the grid. */
const MOST_DOTS = 600;
const GRID = { x: 50, y: 30 };
const MOST_CATEGORIES = 30;
const MOST_TIP_LINES = 12;
/** The span at which an axis may turn logarithmic. */
const RATIO = { x: 30, y: 10 };

export interface Dot {
  x: number | string;
  y: number;
  series: string;
  /** The ends of its bar. */
  low?: number;
  high?: number;
  /** The number of its trials that have no score, if any. */
  lost?: number;
  /** Made only for the dots that are drawn. */
  tip(): string;
}

/** The dashboard reads the id off the first line, to open that trial. */
export function tipOf(id: string, values: [string, Json | undefined][]): string {
  const lines = values.flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${formatSetting(value)}`));
  return [id, ...lines.slice(0, MOST_TIP_LINES)].join("\n");
}

/** Numbers stay numbers if all are. Otherwise all become names, and those beyond the first few have no place. */
export function positionsOf(values: Json[]): (number | string | undefined)[] {
  if (values.every((value) => typeof value === "number"))
    return values.map((value) => (isDrawable(value) ? value : undefined));
  const texts = values.map(settingFormatter(values));
  const names = distinct(texts).slice(0, MOST_CATEGORIES);
  const labels = distinctLabels(names);
  return texts.map((text) => labels[names.indexOf(text)]);
}

function cellsAlong(values: (number | string)[], axis: "x" | "y"): (number | string)[] {
  if (!values.every((value) => typeof value === "number")) return values;
  const shift = zeroLogConstant(values, RATIO[axis]) ?? (suitsLogScale(values, RATIO[axis]) ? 0 : undefined);
  const places = shift === undefined ? values : values.map((value) => Math.log(value + shift));
  const [least, most] = extentOf(places);
  return places.map((place) => (place === least ? -1 : Math.floor((GRID[axis] * (place - least)) / (most - least))));
}

/** Drops dots that an earlier one covers. Every outlier stays, and so do the highest and the lowest. */
export function thinDots(dots: Dot[]): Dot[] {
  if (dots.length <= MOST_DOTS) return dots;
  const [columns, rows] = (["x", "y"] as const).map((axis) =>
    cellsAlong(
      dots.map((dot) => dot[axis]),
      axis,
    ),
  );
  const seen = new Set<string>();
  return dots.filter(({ series }, at) => seen.size < seen.add(`${series} ${columns[at]} ${rows[at]}`).size);
}

export function thinningNote(all: Dot[], drawn: Dot[]): string[] {
  return drawn.length < all.length ? ["Of dots that would cover each other, one is drawn."] : [];
}

/** The axes that fit `dots`, which should be all of them, so that thinning changes no scale. */
export function axesOf(dots: Dot[], xTitle: string, yTitle: string, xRatio: number = RATIO.x): Encoding {
  const xs = dots.map(({ x }) => x);
  const y = quantity(
    "y",
    yTitle,
    dots.map((dot) => dot.y),
    RATIO.y,
  );
  if (!xs.every((x) => typeof x === "number")) {
    const names = distinct(xs.map(String)).sort((a, b) => Number(a) - Number(b) || compareText(a, b));
    return { x: { ...category("x", xTitle, names), scale: { domain: names } }, y };
  }
  const x = settingAxis(xTitle, xs, xRatio);
  return { x: { ...x, scale: { ...x.scale, padding: 10, nice: false } }, y };
}

/** `shows` tells a layer's rows from the others in the figure's CSV. */
export function dataOf(dots: Dot[], screenWidth: number | undefined, shows?: string): Layer["data"] {
  return {
    values: dots.map(({ tip, ...dot }) => ({ ...dot, shows, tip: screenWidth === undefined ? undefined : tip() })),
  };
}

/** Smaller and paler as there are more. */
export function dotMark(count: number): { type: "circle"; size: number; opacity: number } {
  return count > 150 ? { type: "circle", size: 20, opacity: 0.5 } : { type: "circle", size: 48, opacity: 0.7 };
}
