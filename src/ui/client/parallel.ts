// Parallel coordinates: lines on a canvas, since there may be thousands, under axes that can be dragged along to filter.
// The axes are HTML, so that the browser makes room for every label.
import type { Row } from "../api.js";
import { factField, hasScores, metricField } from "../view/fields.js";
import type { Brush } from "../view/view.js";
import { type Axis, axisOf } from "./axes.js";
import { byId, fill, html } from "./dom.js";
import type { Scene } from "./scene.js";

/** More lines than this make a solid block, and are slow to draw without a graphics card. */
const MOST_LINES = 500;
/** Where a row that lacks a parameter passes its axis. */
const ABSENT = -0.1;
/** How far a brush may pass an end of its axis. */
const OVERHANG = 0.035;

const clamp = (position: number): number => Math.min(1 + OVERHANG, Math.max(-OVERHANG, position));
const fromTop = (position: number): string => `${100 * (1 - position)}%`;

function brushStyle([low, high]: number[]): string {
  return `top: ${fromTop(clamp(high))}; bottom: ${100 * clamp(low)}%`;
}

export class ParallelCoordinates {
  private readonly canvas = byId("parallel").querySelector("canvas") as HTMLCanvasElement;
  private axes: Axis[] = [];
  private source: { rows?: Row[]; metric?: string } = {};
  /** What the lines on the canvas depend on. Sorting or turning a page leaves them as they are. */
  private painted = "";

  /** `onBrush` gets no brush where one was lifted. */
  constructor(private readonly onBrush: (key: string, brush?: Brush) => void) {}

  /** The last axis is the metric's, and colours the lines. */
  draw(scene: Scene): void {
    const { rows, shown, inputs, view } = scene;
    if (this.source.rows !== rows || this.source.metric !== view.metric) {
      this.source = { rows, metric: view.metric };
      this.painted = "";
      const fields = inputs.length > 0 ? inputs : [factField("seed")];
      this.axes = [
        ...fields.map((field) => axisOf(field, rows)),
        axisOf(metricField(view.metric), rows.filter(hasScores)),
      ];
    }
    const stride = Math.max(1, Math.ceil(shown.length / MOST_LINES));
    const sample = stride > 1 ? `; one row in ${stride} is drawn` : "";
    byId("parallel-note").textContent = `stronger colour is better; drag along an axis to filter${sample}`;
    fill(byId("axes"), ...this.axes.map((axis) => this.drawAxis(axis, scene)));
    this.drawLines(
      shown.filter((_, at) => at % stride === 0),
      view,
    );
  }

  private drawLines(rows: Row[], { goal, filter, brushes }: Scene["view"]): void {
    const frame = this.canvas.getBoundingClientRect();
    const tracks = [...byId("axes").querySelectorAll(".track")].map((track) => track.getBoundingClientRect());
    // While an axis is being dragged, those on the page may be fewer.
    if (tracks.length !== this.axes.length) return;
    const theme = getComputedStyle(this.canvas);
    const ramp = theme.getPropertyValue("--ramp").trim().split(/\s+/);
    const picture = JSON.stringify([goal, filter, brushes, frame.width, frame.height, devicePixelRatio, ramp]);
    if (picture === this.painted) return;
    this.painted = picture;
    this.canvas.width = frame.width * devicePixelRatio;
    this.canvas.height = frame.height * devicePixelRatio;
    const pen = this.canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(-frame.left, -frame.top);
    pen.globalAlpha = rows.length > 150 ? 0.4 : 0.8;

    const last = this.axes.length - 1;
    const lines = rows.map((row) => {
      const positions = this.axes.map(({ field, position }) => position(field.of(row)));
      const score = hasScores(row) ? positions[last] : undefined;
      return { positions, merit: score === undefined ? -1 : goal === "minimize" ? 1 - score : score };
    });
    lines.sort((a, b) => a.merit - b.merit);
    const grey = theme.getPropertyValue("--idle");
    // Colours go by rank, so that one diverged run does not leave all the others alike.
    const scored = lines.map(({ merit }) => merit).filter((merit) => merit >= 0);
    for (const { positions, merit } of lines) {
      const rank = (scored.lastIndexOf(merit) + 1) / scored.length;
      pen.strokeStyle = merit < 0 ? grey : ramp[Math.ceil(rank * ramp.length) - 1];
      pen.beginPath();
      for (const [at, { left, bottom, height }] of tracks.slice(0, merit < 0 ? last : undefined).entries()) {
        pen.lineTo(left, bottom - height * (positions[at] ?? ABSENT));
      }
      pen.stroke();
    }
  }

  private drawAxis(axis: Axis, { rows, view }: Scene): HTMLElement {
    const { key, name, kind, of } = axis.field;
    const brush = view.brushes.find(([brushed]) => brushed === key);
    const mark = html("div", { class: "brush", ...(brush ? { style: brushStyle(axis.span(brush)) } : { hidden: "" }) });
    const someLack = kind !== "metric" && rows.some((row) => of(row) === undefined);
    const ticks = (someLack ? [...axis.ticks, { position: ABSENT, label: "not set" }] : axis.ticks).map(
      ({ position, label }) => html("span", { class: "tick", style: `top: ${fromTop(position)}`, title: label }, label),
    );
    const grip = html("div", { class: "grip", "data-axis": name });
    grip.onpointerdown = (event) => event.button === 0 && this.drag(grip, event, key, mark);
    return html(
      "div",
      { class: "axis" },
      html("div", { class: "name" }, name),
      html("div", { class: "track" }, ...ticks, mark, grip),
    );
  }

  private drag(grip: HTMLElement, start: PointerEvent, key: string, mark: HTMLElement): void {
    const axis = this.axes.find(({ field }) => field.key === key) as Axis;
    const { bottom, height } = (grip.parentElement as HTMLElement).getBoundingClientRect();
    let [low, high] = [0, 0];
    grip.setPointerCapture(start.pointerId);
    grip.onpointermove = (event) => {
      [low, high] = [start, event].map(({ clientY }) => clamp((bottom - clientY) / height)).sort((a, b) => a - b);
      mark.hidden = false;
      mark.setAttribute("style", brushStyle([low, high]));
    };
    grip.onlostpointercapture = () => {
      grip.onpointermove = null;
      // A click without a drag lifts the brush.
      const isClick = high - low < 0.01;
      mark.hidden = isClick;
      this.onBrush(key, isClick ? undefined : axis.brush(low, high));
    };
  }
}
