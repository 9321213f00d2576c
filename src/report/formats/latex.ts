// Tables as booktabs floats to \input into a paper, and the whole report as a document.
import { type Cell, columnGroups, type Figure, type Report, type Row, type Table } from "../content.js";
import { escapeLatex } from "./latex-text.js";

/** TeX stops at a table that is wider than about 3,000 characters. */
const LONGEST_CELL = 200;

function headingLines({ columns }: Table): string[] {
  const labels = `${columns.map(({ label }) => escapeLatex(label)).join(" & ")} \\\\`;
  const groups = columnGroups(columns);
  if (groups.every(({ label }) => label === undefined)) return [labels];
  return [
    `${groups.map(({ label = "", span }) => `\\multicolumn{${span}}{c}{${escapeLatex(label)}}`).join(" & ")} \\\\`,
    groups.flatMap(({ label, start, span }) => (label ? `\\cmidrule(lr){${start + 1}-${start + span}}` : [])).join(" "),
    labels,
  ];
}

function rowLines({ cells, indented, ruled }: Row): string[] {
  const set = ({ text, absent }: Cell): string => {
    const escaped = escapeLatex(text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text);
    return absent ? `\\textit{${escaped}}` : escaped;
  };
  // The braces keep a row that opens with a parenthesis from being read as the rule's argument.
  return [...(ruled ? ["\\midrule"] : []), `${indented ? "\\quad " : "{}"}${cells.map(set).join(" & ")} \\\\`];
}

function captionOf(caption: string, notice?: string): string {
  return notice
    ? `${escapeLatex(caption.replace(/\.?$/, "."))} \\textbf{${escapeLatex(notice)}}`
    : escapeLatex(caption);
}

function notesBox(notes: string[]): string {
  return `\\parbox{\\linewidth}{\\footnotesize\\raggedright ${notes.map(escapeLatex).join("\\par\n")}}`;
}

export function tableLatex(table: Table, notice?: string): string {
  return [
    "% Needs \\usepackage{booktabs,graphicx}",
    "\\begin{table*}[tp]",
    "\\centering\\small\\setlength{\\tabcolsep}{4.5pt}",
    "% Shrinks the table only if it is wider than the text.",
    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
    `\\begin{tabular}{@{}${table.columns.map(({ align }) => align[0]).join("")}@{}}`,
    "\\toprule",
    ...headingLines(table),
    "\\midrule",
    ...table.rows.flatMap(rowLines),
    "\\bottomrule",
    "\\end{tabular}}",
    "\\par\\smallskip",
    notesBox(table.notes),
    `\\caption{${captionOf(table.caption, notice)}}`,
    `\\label{tab:${table.name}}`,
    "\\end{table*}\n",
  ].join("\n");
}

function figureLines({ name, caption, notes, chart }: Figure): string[] {
  return [
    "\\noindent\\begin{minipage}[t]{0.48\\linewidth}",
    `\\textbf{\\small ${escapeLatex(caption)}}\\par\\smallskip`,
    ...(chart ? [`\\includegraphics[width=\\linewidth]{${name}.pdf}\\par`] : []),
    notesBox(notes),
    "\\par\\bigskip\\end{minipage}\\hfill",
  ];
}

export function reportLatex({ title, summary, notice, tables, figures, selection, provenance }: Report): string {
  return [
    "\\documentclass{article}",
    "\\usepackage[margin=2cm]{geometry}",
    "\\usepackage{booktabs,graphicx}",
    "\\renewcommand{\\topfraction}{0.95}\\renewcommand{\\textfraction}{0.05}\\setcounter{topnumber}{4}",
    "\\begin{document}",
    "\\suppressfloats[t]",
    `\\section*{${escapeLatex(title)}}`,
    ...(notice ? [`\\textbf{${escapeLatex(notice)}}`] : []),
    escapeLatex(summary),
    "\\subsection*{Provenance}",
    "\\begin{description}\\raggedright\\small",
    ...provenance.map(({ term, text, code }) => {
      const set = code ? `\\texttt{${escapeLatex(text)}}` : escapeLatex(text);
      return `\\item[{${escapeLatex(term)}}] ${set}`;
    }),
    "\\end{description}",
    ...[...tables, selection].flatMap(({ name }, at) => [
      // LaTeX holds only so many floats at a time.
      ...(at % 12 === 11 ? ["\\clearpage"] : []),
      `\\input{${name}.tex}`,
    ]),
    "\\clearpage",
    ...figures.flatMap(figureLines),
    "\\end{document}\n",
  ].join("\n");
}
