// The figures of the rows that the filter keeps.
import { tipOf } from "../../report/figures/dots.js";
import { type Sample, scatterOf } from "../../report/figures/scatter.js";
import { type Encoding, FAINT, inHouseStyle, type Layer, textOf } from "../../report/figures/style.js";
import { count } from "../../report/wording.js";
import { own } from "../../support/collections.js";
import { axesOf, linesOf } from "../view/axes.js";
import { type Field, fieldsOf, inputsOf, metricField, sortBy } from "../view/fields.js";
import { filterRows } from "../view/filter.js";
import { hasScores, type Row, rowsOfExperiment } from "../view/rows.js";
import type { Drawn, FigureRequest } from "./drawer.js";

const AXIS_PIXELS = 90;

function rowsOf({ reading, view }: FigureRequest): { all: Row[]; fields: Field[]; inputs: Field[]; kept: Row[] } {
  const all = rowsOfExperiment(reading.rows[view.rows](), view.experiment);
  const fields = fieldsOf(all);
  const kept = sortBy(filterRows(all, view, fields).rows, metricField(view.metric), view.goal === "maximize");
  return { all, fields, inputs: inputsOf(all, fields), kept };
}

export function scatterFigure(request: FigureRequest): Drawn {
  const { view, frame } = request;
  const { fields, inputs, kept } = rowsOf(request);
  const [x, y] = [fields.find(({ key, name }) => key === view.x || name === view.x), metricField(view.metric)];
  if (!x) return { notes: ["There is nothing to draw against."] };
  const scored = kept.filter(hasScores);
  const described = [
    y,
    ...inputs,
    ...fields.filter(({ key }) => ["fact:seed", "fact:fold", "fact:repeats"].includes(key)),
  ];
  const valuesOf = (row: Row): Parameters<typeof tipOf>[1] => described.map(({ name, of }) => [name, of(row)]);
  const samples = scored.map((row): Sample => {
    const [low, high] = own(row.ranges, view.metric) ?? [];
    const lost = row.lostTrials;
    return {
      x: x.of(row),
      y: y.of(row),
      low,
      high,
      lost,
      series: row.experiment,
      tip: () => tipOf(row.id, valuesOf(row)),
    };
  });
  const { chart, notes } = scatterOf(frame, samples, x.name, y.name);
  const unscored = kept.length - scored.length;
  return {
    chart,
    notes: unscored > 0 ? [...notes, `Left out: ${count(unscored, kept[0].kind)} with no completed score.`] : notes,
  };
}

/** The page paints these itself, so that they can be brushed. This is the same drawing, to be saved. */
export function parallelFigure(request: FigureRequest): Drawn {
  const { view, frame } = request;
  const { all, inputs, kept } = rowsOf(request);
  if (kept.length === 0) return { notes: ["There is nothing to draw."] };
  const axes = axesOf(all, inputs, view.metric);
  const names = axes.map(({ field }) => textOf(field.name));
  const points = linesOf(axes, kept, view.goal || "minimize").flatMap(({ row, positions, rank }, order) =>
    positions.map((y, x) => ({ id: row.id, axis: names[x], value: axes[x].field.of(row), x, y, rank, order })),
  );
  const ticks = axes.flatMap(({ ticks }, x) => ticks.map(({ position, label }) => ({ x, y: position, label })));
  const x: Encoding["x"] = { field: "x", type: "quantitative", scale: { domain: [0, axes.length - 1] }, axis: null };
  const y: Encoding["y"] = { field: "y", type: "quantitative", scale: { domain: [-0.1, 1] }, axis: null };
  const lines = (isScored: boolean): Layer["data"] => ({
    values: points.filter(({ rank }) => (rank !== undefined) === isScored),
  });
  const line = { type: "line", strokeWidth: 0.8, opacity: 0.6 } as const;
  const color = {
    field: "rank",
    type: "quantitative",
    scale: { scheme: "viridis", reverse: true },
    legend: null,
  } as const;
  const label = { type: "text", align: "left", dx: 4, fontSize: 10 } as const;
  const headings = { values: names.map((label, x) => ({ x, y: 1, label })) };
  const text = { field: "label" };
  const layer: Layer[] = [
    { mark: { ...line, color: FAINT }, encoding: { x, y, detail: { field: "order" } }, data: lines(false) },
    { mark: line, encoding: { x, y, color, detail: { field: "order" } }, data: lines(true) },
    { mark: { type: "rule", color: "#444" }, encoding: { x }, data: headings },
    { mark: { ...label, stroke: "white", strokeWidth: 3 }, encoding: { x, y, text }, data: { values: ticks } },
    { mark: label, encoding: { x, y, text }, data: { values: ticks } },
    { mark: { ...label, dx: 0, dy: -16, fontSize: 12 }, encoding: { x, y, text }, data: headings },
  ];
  const longest = Math.max(...[...names, ...ticks.map((tick) => tick.label)].map(({ length }) => length));
  const width = Math.max(AXIS_PIXELS, 7 * longest) * (axes.length - 1);
  return { chart: inHouseStyle(frame, { width, layer }), notes: ["A darker line is better."] };
}
