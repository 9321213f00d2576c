// Which parameters mattered in a search.

import { isPopulation } from "../../scoring/lineage.js";
import type { FigureSpec } from "../../spec/report.js";
import { distinct } from "../../support/collections.js";
import type { FigureContent } from "../content.js";
import type { ReportContext } from "../context.js";
import { evidenceOf, sharesOf } from "../importance.js";
import { count } from "../wording.js";
import { distinctLabels, type Encoding, inHouseStyle, seriesColour } from "./style.js";
import { nothingToDraw, onOneMetric, subjectsOf } from "./subjects.js";

const MOST_PARAMETERS = 15;
const [LINE_LENGTH, MOST_LINES] = [26, 4];
/** A Vega expression for a long name in several lines. */
const WRAPPED = `slice(split(replace(datum.label, regexp('(.{${LINE_LENGTH}})(?=.)', 'gu'), '$1\\n'), '\\n'), 0, ${MOST_LINES})`;
/** With fewer configurations than this for each parameter, the shares are mostly chance. */
const RELIABLE_FROM = 5;

export function importanceFigure(whole: ReportContext, figure: FigureSpec): FigureContent {
  const { context, metric } = onOneMetric(whole, figure);
  const caption = `How much each parameter matters to ${figure.y_label ?? context.label(metric?.name ?? "the score")}`;
  const subjects = subjectsOf(
    context,
    figure,
    (experiment) => experiment.searched.length > 0 && !isPopulation(experiment),
  )
    .map((subject) => ({ ...subject, size: evidenceOf(subject).length, shares: Object.entries(sharesOf(subject)) }))
    .filter(({ shares }) => shares.length > 1);
  if (subjects.length === 0)
    return nothingToDraw(
      caption,
      "This needs scores for independent configurations that differ in two or more parameters.",
    );

  const ranked = distinct(
    subjects
      .flatMap(({ shares }) => shares)
      .sort((a, b) => b[1] - a[1])
      .map(([name]) => name),
  );
  const names = ranked.slice(0, MOST_PARAMETERS);
  const labels = distinctLabels(names.map(context.label));
  const values = subjects.flatMap(({ series, shares }) =>
    shares
      .filter(([name]) => names.includes(name))
      .map(([name, share]) => ({ series, parameter: labels[names.indexOf(name)], share })),
  );
  const series = subjects.map((subject) => subject.series);
  const place: Encoding = {
    x: {
      field: "share",
      type: "quantitative",
      scale: { domain: [0, 1] },
      axis: { title: figure.x_label ?? "share of the explained variance", format: "%", tickCount: 5 },
    },
    y: {
      field: "parameter",
      type: "nominal",
      scale: { domain: labels },
      axis: {
        title: null,
        ticks: false,
        labelLimit: 0,
        labelExpr: WRAPPED,
        labelBaseline: "middle",
        labelOffset: { expr: `-6 * (length(${WRAPPED}) - 1)` },
      },
    },
    yOffset: { field: "series", scale: { domain: series } },
  };
  const lines = Math.min(MOST_LINES, Math.ceil(Math.max(...labels.map(({ length }) => length)) / LINE_LENGTH));
  const few = subjects.filter(({ size, shares }) => size < RELIABLE_FROM * shares.length);
  const sizes = distinct(subjects.map(({ size }) => size)).sort((a, b) => a - b);
  return {
    caption,
    chart: inHouseStyle(context, {
      height: Math.max(Math.min(220, 44 * names.length), names.length * Math.max(14 * series.length, 13 * lines + 6)),
      data: { values },
      layer: [
        { mark: { type: "bar", cornerRadiusEnd: 2 }, encoding: { ...place, color: seriesColour(series) } },
        {
          mark: { type: "text", align: "left", dx: 4, fontSize: 10, color: "#000" },
          encoding: { ...place, text: { field: "share", format: ".0%" } },
        },
      ],
    }),
    notes: [
      `By functional ANOVA, over ${sizes.length > 1 ? `${sizes[0]} to ` : ""}${count(sizes[sizes.length - 1], "configuration")} and the ranges that were tried.`,
      ...(few.length > 0 ? ["With so few configurations, these shares are rough."] : []),
      ...(ranked.length > names.length
        ? [`${count(ranked.length - names.length, "parameter")} with smaller shares are left out.`]
        : []),
    ],
  };
}
