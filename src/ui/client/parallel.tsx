// Parallel coordinates: lines on a canvas, since there are hundreds, under axes that can be dragged along to filter.
// The axes are HTML, so that the browser makes room for every label.
import type { JSX, TargetedPointerEvent } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Axis, axesOf, type Line, linesOf, strideOf } from "../view/axes.js";
import type { Brush } from "../view/view.js";
import { go } from "./address.js";
import { Panel } from "./controls.js";
import { partsOf, SaveLinks, useWidth } from "./figure.js";
import { useScene } from "./scene.js";

/** How far a brush may pass an end of its axis. */
const OVERHANG = 0.035;
/** A shorter drag is a click, which lifts the brush. */
const SHORTEST_DRAG = 0.01;
/** Lines are slow to paint, so they wait for the table and for the next keystroke. */
const PAINT_AFTER_MILLISECONDS = 120;

const clamp = (position: number): number => Math.min(1 + OVERHANG, Math.max(-OVERHANG, position));
const fromTop = (position: number): string => `${100 * (1 - position)}%`;

function paint(canvas: HTMLCanvasElement, lines: Line[]): void {
  const frame = canvas.getBoundingClientRect();
  const tracks = [...(canvas.parentElement as HTMLElement).querySelectorAll(".track")].map((track) =>
    track.getBoundingClientRect(),
  );
  const theme = getComputedStyle(canvas);
  const [grey, ramp] = [theme.getPropertyValue("--idle"), theme.getPropertyValue("--ramp").trim().split(/\s+/)];
  canvas.width = frame.width * devicePixelRatio;
  canvas.height = frame.height * devicePixelRatio;
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(-frame.left, -frame.top);
  pen.globalAlpha = lines.length > 150 ? 0.4 : 0.8;
  for (const { positions, rank } of lines) {
    pen.strokeStyle = rank === undefined ? grey : ramp[Math.ceil(rank * ramp.length) - 1];
    pen.beginPath();
    for (const [at, position] of positions.entries()) {
      pen.lineTo(tracks[at].left, tracks[at].bottom - tracks[at].height * position);
    }
    pen.stroke();
  }
}

function AxisTrack({ axis, brushes }: { axis: Axis; brushes: Brush[] }): JSX.Element {
  const { key, name } = axis.field;
  const [drag, setDrag] = useState<[from: number, to: number]>();
  const brush = brushes.find(([brushed]) => brushed === key);
  const span = drag ? drag.toSorted((a, b) => a - b) : brush && axis.span(brush);
  const positionOf = ({ currentTarget, clientY }: TargetedPointerEvent<HTMLElement>): number => {
    const { bottom, height } = (currentTarget.parentElement as HTMLElement).getBoundingClientRect();
    return clamp((bottom - clientY) / height);
  };
  const start = (event: TargetedPointerEvent<HTMLElement>): void => {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setDrag([positionOf(event), positionOf(event)]);
  };
  const finish = (): void => {
    if (!drag || !span) return;
    const [low, high] = span;
    const others = brushes.filter((other) => other !== brush);
    setDrag(undefined);
    go({ brushes: high - low < SHORTEST_DRAG ? others : [...others, axis.brush(low, high)], page: 1 });
  };
  return (
    <div class="axis">
      <div class="name">{name}</div>
      <div class="track">
        {axis.ticks.map(({ position, label }) => (
          <span key={position} class="tick" style={{ top: fromTop(position) }}>
            {label}
          </span>
        ))}
        {span && <div class="brush" style={{ top: fromTop(clamp(span[1])), bottom: `${100 * clamp(span[0])}%` }} />}
        <div
          class="grip"
          data-axis={name}
          onPointerDown={start}
          onPointerMove={(event) => drag && setDrag([drag[0], positionOf(event)])}
          onPointerUp={finish}
          onPointerCancel={() => setDrag(undefined)}
        />
      </div>
    </div>
  );
}

export function ParallelCoordinates(): JSX.Element {
  const scene = useScene();
  const { rows, shown, inputs, view } = scene;
  const axes = useMemo(() => axesOf(rows, inputs, view.metric), [rows, view.metric]);
  const canvas = useRef<HTMLCanvasElement>(null);
  const width = useWidth(canvas);
  const query = partsOf(scene, "experiment", "metric", "goal", "rows", "filter", "brushes");
  // Sorting the table leaves the lines as they are.
  useEffect(() => {
    const repaint = (): void => paint(canvas.current as HTMLCanvasElement, linesOf(axes, shown, view.goal));
    const timer = setTimeout(repaint, PAINT_AFTER_MILLISECONDS);
    const theme = matchMedia("(prefers-color-scheme: dark)");
    theme.addEventListener("change", repaint);
    return () => {
      clearTimeout(timer);
      theme.removeEventListener("change", repaint);
    };
  }, [axes, `${query}`, width]);

  const stride = strideOf(shown);
  return (
    <Panel id="parallel" title="Parallel coordinates">
      <div class="scroll" data-scroll="axes">
        <div class="lines">
          <canvas ref={canvas} />
          <div id="axes">
            {axes.map((axis) => (
              <AxisTrack key={axis.field.key} axis={axis} brushes={view.brushes} />
            ))}
          </div>
        </div>
      </div>
      <p class="notes caption">
        <span>
          A stronger colour is better. Drag along an axis to filter.{stride > 1 && ` One row in ${stride} is drawn.`}
        </span>
        <SaveLinks name="parallel" query={query} />
      </p>
    </Panel>
  );
}
