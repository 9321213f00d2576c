// The report and its tables as GitHub-flavoured Markdown.
import { type Fact, type Figure, fullLabel, type Report, type Table } from "../content.js";
import { oneLine } from "../wording.js";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

function escapeMarkdown(text: string): string {
  return oneLine(text)
    .replace(/[\\`*_[\]|~$#]/g, "\\$&")
    .replace(/[&<>]/g, (character) => ENTITIES[character]);
}

/** Text that opens a block must not open a list or a rule. */
function paragraph(text: string): string {
  return escapeMarkdown(text)
    .trim()
    .replace(/^[-+=]/, "\\$&")
    .replace(/^(\d+)([.)])/, "$1\\$2");
}

function code(text: string): string {
  const fence = "`".repeat(1 + Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length)));
  return fence.length > 1 ? `${fence} ${oneLine(text)} ${fence}` : `${fence}${oneLine(text)}${fence}`;
}

function blocks(parts: string[]): string {
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

const noticeBlock = (notice?: string): string => (notice ? `> **${escapeMarkdown(notice)}**` : "");
const notesBlock = (notes: string[]): string => notes.map((note) => `- ${paragraph(note)}`).join("\n");

function tableBlocks({ heading, caption, columns, rows, notes }: Table): string[] {
  const grid = [columns.map(fullLabel), ...rows.map(({ cells }) => cells.map(({ text }) => text))].map((line) =>
    line.map(escapeMarkdown),
  );
  const widths = columns.map((_, at) => Math.max(3, ...grid.map((line) => line[at].length)));
  const isLeft = (at: number): boolean => columns[at].align === "left";
  const rule = widths.map((width, at) => (isLeft(at) ? "-".repeat(width) : `${"-".repeat(width - 1)}:`));
  const lines = grid
    .toSpliced(1, 0, rule)
    .map((line) => line.map((text, at) => (isLeft(at) ? text.padEnd(widths[at]) : text.padStart(widths[at]))));
  return [
    `**${heading}.** ${escapeMarkdown(caption)}`,
    lines.map((line) => `| ${line.join(" | ")} |`).join("\n"),
    notesBlock(notes),
  ];
}

function figureBlocks({ name, caption, notes, chart }: Figure): string[] {
  return [
    `### ${escapeMarkdown(caption)}`,
    chart ? `![${escapeMarkdown(caption)}](${name}.svg)` : "",
    notesBlock(notes),
  ];
}

function factLine(fact: Fact): string {
  return `- ${paragraph(fact.term)}: ${fact.code ? code(fact.text) : escapeMarkdown(fact.text)}`;
}

export function tableMarkdown(table: Table, notice?: string): string {
  return blocks([noticeBlock(notice), ...tableBlocks(table)]);
}

export function reportMarkdown({ title, summary, notice, tables, figures, selection, provenance }: Report): string {
  return blocks([
    `# ${escapeMarkdown(title)}`,
    noticeBlock(notice),
    paragraph(summary),
    "## Results",
    ...tables.flatMap(tableBlocks),
    figures.length > 0 ? "## Figures" : "",
    ...figures.flatMap(figureBlocks),
    "## Provenance",
    ...tableBlocks(selection),
    "### Code, machines and data",
    provenance.map(factLine).join("\n"),
  ]);
}
