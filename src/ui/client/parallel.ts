// Parallel coordinates: lines on a canvas, since there may be thousands, under axes that can be dragged along to filter.
import type { TrialSummary } from "../api.js";
import type { Axis } from "./axes.js";
import { byId, svg } from "./dom.js";
import type { Test } from "./filter.js";

/** More lines than this make a solid block, and are slow to draw without a graphics card. */
const MOST_LINES = 1000;
const MARGIN = { top: 28, bottom: 28, left: 44, right: 64 };
/** Where a trial that lacks a parameter passes its axis. */
const ABSENT = -0.09;
/** From worst to best: viridis, which also reads in grey. */
const COLOURS = ["#d8e219", "#7ad151", "#22a884", "#2a788e", "#414487", "#440154"];

/** A range that was dragged on an axis. It keeps that axis, so it means the same values when later trials stretch it. */
interface Brush {
  axis: Axis;
  low: number;
  high: number;
}

function isWithin({ axis, low, high }: Brush, trial: TrialSummary): boolean {
  const position = axis.position(axis.field.of(trial));
  return position !== undefined && position >= low && position <= high;
}

function clip(text: string, pixels: number): string {
  const room = Math.max(4, Math.floor(pixels / 6.5));
  return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

export class ParallelCoordinates {
  private readonly brushes = new Map<string, Brush>();
  private readonly frame = byId("parallel");
  private readonly canvas = this.frame.querySelector("canvas") as HTMLCanvasElement;
  private readonly overlay = this.frame.querySelector("svg") as SVGSVGElement;
  private dragging = false;

  constructor(private readonly onBrush: () => void) {}

  /** What the brushes on `axes` ask of a trial. */
  tests(axes: Axis[]): Test[] {
    const brushes = axes.flatMap(({ field }) => this.brushes.get(field.key) ?? []);
    return brushes.map((brush) => (trial) => isWithin(brush, trial));
  }

  clear(): void {
    this.brushes.clear();
  }

  /** The last axis colours the lines. `trials` are in the table's order, and the first is always drawn. */
  draw(trials: TrialSummary[], axes: Axis[], lowIsBest: boolean): void {
    if (this.dragging) return;
    const stride = Math.max(1, Math.ceil(trials.length / MOST_LINES));
    const sample = stride > 1 ? `; one trial in ${stride} is drawn` : "";
    byId("parallel-note").textContent = `darker is better; drag along an axis to filter${sample}`;
    const gap = (this.frame.clientWidth - MARGIN.left - MARGIN.right) / Math.max(1, axes.length - 1);
    const xs = axes.map((_, at) => MARGIN.left + at * gap);
    this.drawLines(
      trials.filter((_, at) => at % stride === 0),
      axes,
      xs,
      lowIsBest,
    );
    this.overlay.replaceChildren(...axes.map((axis, at) => this.drawAxis(axis, xs[at], gap, trials)));
  }

  private y(position: number): number {
    return MARGIN.top + (1 - position) * (this.frame.clientHeight - MARGIN.top - MARGIN.bottom);
  }

  private drawLines(trials: TrialSummary[], axes: Axis[], xs: number[], lowIsBest: boolean): void {
    this.canvas.width = this.frame.clientWidth * devicePixelRatio;
    this.canvas.height = this.frame.clientHeight * devicePixelRatio;
    const pen = this.canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.globalAlpha = trials.length > 200 ? 0.35 : 0.8;
    const lines = trials.map((trial) => {
      const positions = axes.map(({ field, position }) => position(field.of(trial)));
      const score = positions.at(-1);
      return { positions, merit: score === undefined ? -1 : lowIsBest ? 1 - score : score };
    });
    for (const { positions, merit } of lines.sort((a, b) => a.merit - b.merit)) {
      pen.strokeStyle = merit < 0 ? "#d3d8e0" : COLOURS[Math.round(merit * (COLOURS.length - 1))];
      pen.beginPath();
      for (const [at, position] of positions.entries()) {
        if (position !== undefined || at < axes.length - 1) pen.lineTo(xs[at], this.y(position ?? ABSENT));
      }
      pen.stroke();
    }
  }

  private drawAxis(axis: Axis, x: number, gap: number, trials: TrialSummary[]): SVGElement {
    const { key, name, kind, of } = axis.field;
    const brush = svg("rect", { class: "brush", x: -7, width: 14, height: 0 });
    const mark = (low: number, high: number): void => {
      brush.setAttribute("y", `${this.y(high) - 3}`);
      brush.setAttribute("height", `${this.y(low) - this.y(high) + 6}`);
    };
    if (this.brushes.has(key)) {
      const kept = trials.map((trial) => axis.position(of(trial)) ?? 0).sort((a, b) => a - b);
      if (kept.length > 0) mark(kept[0], kept[kept.length - 1]);
    }
    const someLack = kind === "parameter" && trials.some((trial) => of(trial) === undefined);
    const ticks = someLack ? [...axis.ticks, { position: ABSENT, label: "not set" }] : axis.ticks;
    const grip = svg("rect", {
      class: "grip",
      "data-axis": name,
      x: -14,
      width: 28,
      y: MARGIN.top - 8,
      height: "100%",
    });
    grip.onpointerdown = (event) => this.drag(grip, event, axis, mark);
    return svg(
      "g",
      { transform: `translate(${x})` },
      svg("line", { y1: this.y(0), y2: this.y(1) }),
      svg("text", { class: "name", y: 12 }, clip(name, Math.min(gap, 2 * MARGIN.right))),
      brush,
      ...ticks.map(({ position, label }) => svg("text", { x: 5, y: this.y(position) + 4 }, clip(label, gap))),
      grip,
    );
  }

  private drag(grip: SVGElement, start: PointerEvent, axis: Axis, mark: (low: number, high: number) => void): void {
    const positionOf = ({ clientY }: PointerEvent): number =>
      (this.y(0) - clientY + this.frame.getBoundingClientRect().top) / (this.y(0) - this.y(1));
    let [low, high] = [0, 0];
    this.dragging = true;
    grip.setPointerCapture(start.pointerId);
    grip.onpointermove = (event) => {
      [low, high] = [positionOf(start), positionOf(event)].sort((a, b) => a - b);
      mark(low, high);
    };
    grip.onlostpointercapture = () => {
      this.dragging = false;
      // A click without a drag lifts the brush.
      if (high - low < 0.01) this.brushes.delete(axis.field.key);
      else this.brushes.set(axis.field.key, { axis, low, high });
      this.onBrush();
    };
  }
}
