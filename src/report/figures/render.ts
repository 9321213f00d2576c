// Draws a Vega-Lite specification. Text is measured and drawn in a font that comes with the package, so that every
// machine gives the same bytes, with system fonts or without. Arimo has the widths of Arial and Helvetica.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";
import { renderAsync } from "@resvg/resvg-js";
import opentype from "opentype.js";
import * as vega from "vega";
import { compile, type TopLevelSpec } from "vega-lite";
import { oneLine } from "../wording.js";

/** About 300 dots an inch at the width of a column of print. */
const PNG_ZOOM = 3;

export const FONT_FILE: string = createRequire(import.meta.url).resolve(
  "@expo-google-fonts/arimo/400Regular/Arimo_400Regular.ttf",
);
const font = opentype.parse(new Uint8Array(readFileSync(FONT_FILE)).buffer);

function textWidth({ fontSize = 11, limit = 0 }: { fontSize?: number; limit?: number }, text: unknown): number {
  let ems = 0;
  for (const character of String(text ?? "").trim()) {
    const glyph = font.charToGlyph(character);
    ems += glyph.index === 0 ? 1 : (glyph.advanceWidth ?? 0) / font.unitsPerEm;
  }
  // Vega cuts text short where it is as wide as the limit, and lays out what is left.
  return limit > 0 ? Math.min(limit, ems * fontSize) : ems * fontSize;
}

// Without a canvas, Vega guesses widths. Its typings leave this hook out.
(vega as unknown as { textMetrics: { width: typeof textWidth } }).textMetrics.width = textWidth;

export async function renderSvg(chart: TopLevelSpec): Promise<string> {
  const view = new vega.View(vega.parse(compile(chart).spec), { renderer: "none" });
  try {
    // Vega escapes markup, but passes on the control characters that XML refuses.
    return oneLine(await view.toSVG());
  } finally {
    view.finalize();
  }
}

export async function renderPng(svg: string): Promise<Uint8Array> {
  const image = await renderAsync(svg, {
    fitTo: { mode: "zoom", value: PNG_ZOOM },
    font: { loadSystemFonts: false, fontFiles: [FONT_FILE], defaultFontFamily: "Arimo" },
  });
  return image.asPng();
}

/** One page of the drawing's size, in vectors, with its font inside it. */
export async function renderPdf(svg: string): Promise<Uint8Array> {
  const [{ default: PdfDocument }, { default: drawSvg }] = await Promise.all([
    import("pdfkit"),
    import("svg-to-pdfkit"),
  ]);
  const [width, height] = ["width", "height"].map((side) => Number(new RegExp(` ${side}="([\\d.]+)"`).exec(svg)?.[1]));
  const document = new PdfDocument({ size: [width, height], font: FONT_FILE, info: { CreationDate: new Date(0) } });
  // Vega's solid line is a dash with no gap, which PDFKit refuses.
  drawSvg(document, svg.replaceAll(' stroke-dasharray="1,0"', ""), 0, 0, {
    width,
    height,
    assumePt: true,
    fontCallback: () => FONT_FILE,
  });
  document.end();
  return buffer(document);
}
