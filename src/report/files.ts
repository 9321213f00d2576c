// A report's files, and writing them into a folder.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { writeExport } from "../store/export.js";
import type { SweepResults } from "../store/records.js";
import { InputError, messageOf } from "../support/errors.js";
import { writeFileAtomically } from "../support/files.js";
import { buildReport } from "./build.js";
import type { Report } from "./content.js";
import { renderPng, renderSvg } from "./figures/render.js";
import { tableCsv } from "./formats/csv.js";
import { reportHtml } from "./formats/html.js";
import { reportLatex, tableLatex } from "./formats/latex.js";
import { reportMarkdown, tableMarkdown } from "./formats/markdown.js";

export type ReportFiles = Map<string, string | Uint8Array>;

/** Lists what a report wrote, so that the next can remove a figure that it no longer has. */
const MANIFEST = "manifest.json";
const manifestSchema = z.object({ sweep_report: z.literal(1), files: z.array(z.string().regex(/^\w[\w.-]*$/)) });

async function drawFigures({ figures }: Report): Promise<Map<string, string>> {
  const svgs = new Map<string, string>();
  for (const { name, chart } of figures) if (chart) svgs.set(name, await renderSvg(chart));
  return svgs;
}

export async function reportPage(results: SweepResults): Promise<string> {
  const report = buildReport(results);
  return reportHtml(report, await drawFigures(report));
}

/** By file name. The same results always give the same bytes. */
export async function reportFiles(results: SweepResults): Promise<ReportFiles> {
  const report = buildReport(results);
  const { notice } = report;
  const svgs = await drawFigures(report);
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
  for (const { name, chart } of report.figures) if (chart) files.set(`${name}.vl.json`, `${JSON.stringify(chart)}\n`);
  for (const [name, svg] of svgs) files.set(`${name}.svg`, `${svg}\n`).set(`${name}.png`, await renderPng(svg));
  const manifest = { sweep_report: 1, notice, files: [...files.keys()].sort() };
  return files.set(MANIFEST, `${JSON.stringify(manifest, null, 2)}\n`);
}

function filesOfEarlierReport(folder: string): string[] {
  try {
    return manifestSchema.parse(JSON.parse(readFileSync(join(folder, MANIFEST), "utf8"))).files;
  } catch {
    return [];
  }
}

/** Replaces an earlier report in `folder`, and leaves files of other names alone. */
export function writeReport(files: ReportFiles, folder: string): void {
  const earlier = filesOfEarlierReport(folder);
  try {
    for (const name of earlier) if (!files.has(name)) rmSync(join(folder, name), { force: true });
    for (const [name, content] of files) writeFileAtomically(join(folder, name), content);
  } catch (error) {
    const reason = `the report cannot be written here (${messageOf(error)}). Name another folder with --out.`;
    throw new InputError(reason, { file: folder });
  }
}
