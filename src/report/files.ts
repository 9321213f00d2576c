// A report's files, and writing them into a folder.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { writeExport } from "../store/export.js";
import { publishable } from "../store/publishable.js";
import type { SweepResults } from "../store/records.js";
import { InputError, messageOf } from "../support/errors.js";
import { writeFileAtomically } from "../support/files/paths.js";
import { buildReport } from "./build.js";
import type { Report } from "./content.js";
import { figureCsv } from "./figures/data.js";
import { renderPdf, renderPng, renderSvg } from "./figures/render.js";
import { tableCsv } from "./formats/csv.js";
import { reportHtml } from "./formats/html.js";
import { reportLatex, tableLatex } from "./formats/latex.js";
import { reportMarkdown, tableMarkdown } from "./formats/markdown.js";
import { loadMakers } from "./modules.js";

export type ReportFiles = Map<string, string | Uint8Array>;

/** Lists what a report wrote, so that the next can remove a figure that it no longer has. */
const MANIFEST = "manifest.json";
const manifestSchema = z.object({ sweep_report: z.literal(1), files: z.array(z.string().regex(/^\w[\w.-]*$/)) });

/** `directory` is the sweep file's folder. Without it no module of the user's is run, since an export could name any file. */
async function drawReport(
  results: SweepResults,
  directory?: string,
): Promise<{ report: Report; svgs: Map<string, string> }> {
  const own = directory === undefined ? undefined : await loadMakers(results.sweep.report ?? {}, directory);
  const report = buildReport(publishable(results), own);
  const svgs = new Map<string, string>();
  for (const { name, chart } of report.figures) {
    if (!chart) continue;
    const svg = await renderSvg(chart).catch((error) => {
      if (!own?.figures.has(name)) throw error;
      throw new InputError(`Vega-Lite cannot draw the chart of the figure "${name}": ${messageOf(error)}`);
    });
    svgs.set(name, svg);
  }
  return { report, svgs };
}

export async function reportPage(results: SweepResults, directory?: string): Promise<string> {
  const { report, svgs } = await drawReport(results, directory);
  return reportHtml(report, svgs);
}

/** By file name. The same results always give the same bytes. */
export async function reportFiles(results: SweepResults, directory?: string): Promise<ReportFiles> {
  const { report, svgs } = await drawReport(results, directory);
  const { notice } = report;
  const files: ReportFiles = new Map([
    ["report.html", reportHtml(report, svgs)],
    ["report.md", reportMarkdown(report)],
    ["report.tex", reportLatex(report)],
    ["results.json", writeExport(results)],
  ]);
  for (const table of [...report.tables, report.selection]) {
    files.set(`${table.name}.md`, tableMarkdown(table, notice));
    files.set(`${table.name}.tex`, tableLatex(table, notice));
    files.set(`${table.name}.csv`, tableCsv(table, notice));
  }
  for (const { name, chart } of report.figures) {
    const svg = svgs.get(name);
    if (!chart || !svg) continue;
    files.set(`${name}.vl.json`, `${JSON.stringify(chart)}\n`).set(`${name}.csv`, figureCsv(chart, notice));
    files
      .set(`${name}.svg`, `${svg}\n`)
      .set(`${name}.pdf`, await renderPdf(svg))
      .set(`${name}.png`, await renderPng(svg));
  }
  const manifest = { sweep_report: 1, notice, files: [MANIFEST, ...files.keys()].sort() };
  // It comes first, so that a report that is cut short can still be replaced.
  return new Map([[MANIFEST, `${JSON.stringify(manifest, null, 2)}\n`], ...files]);
}

function filesOfEarlierReport(folder: string): string[] {
  try {
    return manifestSchema.parse(JSON.parse(readFileSync(join(folder, MANIFEST), "utf8"))).files;
  } catch {
    return [];
  }
}

function replaceReport(files: ReportFiles, folder: string): void {
  const earlier = filesOfEarlierReport(folder);
  for (const [name, content] of files) {
    const file = join(folder, name);
    if (earlier.includes(name) || !existsSync(file) || readFileSync(file).equals(Buffer.from(content))) continue;
    throw new InputError(
      "no report wrote this file, so it is left alone. Move it, or name another folder with --out.",
      { file },
    );
  }
  for (const name of earlier) if (!files.has(name)) rmSync(join(folder, name), { force: true });
  for (const [name, content] of files) writeFileAtomically(join(folder, name), content);
}

/** Replaces an earlier report in `folder`, and never a file of the user's, such as a paper's own report.tex. */
export function writeReport(files: ReportFiles, folder: string): void {
  try {
    replaceReport(files, folder);
  } catch (error) {
    if (error instanceof InputError) throw error;
    const reason = `the report cannot be written here (${messageOf(error)}). Name another folder with --out.`;
    throw new InputError(reason, { file: folder });
  }
}
