// The figures' routes. A figure is drawn to the width of a panel or, without one, at the size of a paper's column.
import { figureCsv } from "../../report/figures/data.js";
import { renderPdf, renderSvg } from "../../report/figures/render.js";
import { withoutHomeFolders } from "../../store/publishable.js";
import { InputError } from "../../support/errors.js";
import type { Drawing, FigureName } from "../api.js";
import { type Content, json } from "../content.js";
import type { Request } from "../reading.js";
import { readView } from "../view/view.js";
import { curvesFigure } from "./curves.js";
import type { Drawer } from "./drawer.js";
import { parallelFigure, scatterFigure } from "./rows.js";
import { searchFigure } from "./search.js";
import { timelineFigure, usageFigure } from "./usage.js";

export const DRAWERS: Record<FigureName, Drawer> = {
  history: searchFigure("history"),
  importance: searchFigure("importance"),
  pareto: searchFigure("pareto"),
  lineage: searchFigure("lineage"),
  curves: curvesFigure,
  scatter: scatterFigure,
  parallel: parallelFigure,
  usage: usageFigure,
  timeline: timelineFigure,
};

export async function drawFigure(draw: Drawer, request: Request): Promise<Content> {
  const { query, reading } = request;
  const width = Number(query.get("width"));
  // A saved figure may be published. Like the report, it warns of generated data and names no one's home folder.
  const frame = width ? { screenWidth: Math.min(2400, Math.max(240, width)) } : { notice: reading.context.notice };
  const { chart: drawn, notes, outlook } = draw({ ...request, view: readView(query), frame });
  const chart = width ? drawn : withoutHomeFolders(drawn);
  const format = query.get("format") ?? "svg";
  if (format === "json") return json({ svg: chart && (await renderSvg(chart)), notes, outlook } satisfies Drawing);
  if (format === "svg") return { type: "image/svg+xml", body: chart ? await renderSvg(chart) : "" };
  if (format !== "pdf" && format !== "csv") throw new InputError("format must be svg, pdf, csv or json.");
  if (!chart) throw new InputError(notes.join(" "));
  if (format === "csv") return { type: "text/csv", body: figureCsv(chart, reading.context.notice) };
  return { type: "application/pdf", body: await renderPdf(await renderSvg(chart)) };
}
