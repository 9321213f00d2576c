// The report as one page, with its figures inside it and no script.
import {
  type Cell,
  type Column,
  columnGroups,
  type Figure,
  fullLabel,
  type Report,
  type Row,
  type Table,
} from "../content.js";
import { oneLine } from "../wording.js";
import { STYLE } from "./html-style.js";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function escapeHtml(text: string): string {
  return oneLine(text).replace(/[&<>"]/g, (character) => ENTITIES[character]);
}

function classes(flags: Record<string, boolean | undefined>): string {
  const names = Object.keys(flags).filter((name) => flags[name]);
  return names.length > 0 ? ` class="${names.join(" ")}"` : "";
}

function headingRows(columns: Column[]): string {
  const groups = columnGroups(columns);
  const above = groups.map(({ label, span }) =>
    label
      ? `<th colspan="${span}" scope="colgroup"><span>${escapeHtml(label)}</span></th>`
      : `<td colspan="${span}"></td>`,
  );
  const labels = columns.map(
    ({ label, align }) => `<th scope="col"${classes({ right: align === "right" })}>${escapeHtml(label)}</th>`,
  );
  return `${groups.some(({ label }) => label) ? `<tr>${above.join("")}</tr>` : ""}<tr>${labels.join("")}</tr>`;
}

function bodyRow({ cells, indented, ruled }: Row, columns: Column[]): string {
  const cell = ({ text, absent }: Cell, at: number): string => {
    const { align, fields } = columns[at];
    const html = fields ? escapeHtml(text).replace(/± .*/, '<span class="spread">$&</span>') : escapeHtml(text);
    return at === 0
      ? `<th scope="row">${html}</th>`
      : `<td${classes({ right: align === "right", absent })} data-label="${escapeHtml(fullLabel(columns[at]))}">${html}</td>`;
  };
  return `<tr${classes({ indented, ruled })}>${cells.map(cell).join("")}</tr>`;
}

function notesList(notes: string[]): string {
  return `<ul class="notes">${notes.map((note) => `<li>${escapeHtml(note)}</li>`).join("")}</ul>`;
}

function tableHtml({ name, heading, caption, columns, rows, notes }: Table): string {
  return `<figure id="${escapeHtml(name)}">
<figcaption><b>${heading}.</b> ${escapeHtml(caption)}</figcaption>
<div class="scroll"><table>
<thead>${headingRows(columns)}</thead>
<tbody>
${rows.map((row) => bodyRow(row, columns)).join("\n")}
</tbody>
</table></div>
${notesList(notes)}
</figure>`;
}

function figureHtml({ name, caption, notes }: Figure, svg?: string): string {
  return `<figure id="${escapeHtml(name)}">
<figcaption>${escapeHtml(caption)}</figcaption>
${svg ? `<div role="img" aria-label="${escapeHtml(caption)}">${svg}</div>` : ""}
${notesList(notes)}
</figure>`;
}

/** `svgs` holds the drawn figures by name. */
export function reportHtml(report: Report, svgs: Map<string, string>): string {
  const { title, summary, notice, tables, figures, selection, provenance } = report;
  // Figures with nothing to draw come last, where they leave no holes in the grid.
  const drawn = figures
    .toSorted((a, b) => Number(!a.chart) - Number(!b.chart))
    .map((figure) => figureHtml(figure, svgs.get(figure.name)));
  const facts = provenance.map(
    ({ term, text, code }) =>
      `<dt>${escapeHtml(term)}</dt><dd>${code ? `<code>${escapeHtml(text)}</code>` : escapeHtml(text)}</dd>`,
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
</head>
<body>
<h1>${escapeHtml(title)}</h1>
<p class="summary">${escapeHtml(summary)}</p>
${notice ? `<p class="notice">${escapeHtml(notice)}</p>` : ""}
<h2>Results</h2>
${tables.map(tableHtml).join("\n")}
${drawn.length > 0 ? `<h2>Figures</h2>\n<div class="figures">\n${drawn.join("\n")}\n</div>` : ""}
<h2>Provenance</h2>
${tableHtml(selection)}
<dl>
${facts.join("\n")}
</dl>
</body>
</html>
`;
}
