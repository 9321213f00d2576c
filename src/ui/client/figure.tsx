// A figure that the server draws, with its notes and the links that save it.
import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Drawing, FigureName } from "../api.js";
import { type View, writeView } from "../view/view.js";
import { open } from "./controls.js";
import { tipAt } from "./popovers.js";
import { type AskOptions, useAnswer } from "./requests.js";
import { routeOf, type Scene, useScene } from "./scene.js";

interface FigureProps extends AskOptions {
  name: FigureName;
  query: URLSearchParams;
}

export function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(Math.floor(contentRect.width)));
    observer.observe(element.current as HTMLElement);
    return () => observer.disconnect();
  }, [element]);
  return width;
}

/** These parts of the view, which a figure depends on. */
export function partsOf({ view }: Scene, ...parts: (keyof View)[]): URLSearchParams {
  return writeView(Object.fromEntries(parts.map((part) => [part, view[part]])));
}

export function SaveLinks({ name, query }: FigureProps): JSX.Element {
  const scene = useScene();
  return (
    <span class="save">
      Save
      {["svg", "pdf", "csv"].map((format) => (
        <a
          key={format}
          href={routeOf(scene, name, [...query, ["format", format]])}
          download={`${scene.view.sweep}-${name}.${format}`}
        >
          {format.toUpperCase()}
        </a>
      ))}
    </span>
  );
}

/** A dot that is a mean opens its configuration, and any other its trial. */
function openDot({ trials, view }: Scene, name: FigureName, id: string | undefined): void {
  const trial = trials.find((row) => row.id === id || row.configuration === id);
  if (!trial) return;
  const isOfTrial = name === "timeline" || (name === "scatter" && view.rows === "trials");
  const isMean = !isOfTrial && trials.some((row) => row !== trial && row.configuration === trial.configuration);
  open(isMean ? { kind: "configuration", id: trial.configuration } : trial);
}

export function Figure({ name, query, ...options }: FigureProps): JSX.Element {
  const scene = useScene();
  const frame = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  const address = routeOf(scene, name, [...query, ["format", "json"], ["width", `${width}`]]);
  const { value, error, isStale } = useAnswer<Drawing>(width > 0 ? address : undefined, options);
  const svg = value?.svg;
  useLayoutEffect(() => {
    const drawn = svg ? [new DOMParser().parseFromString(svg, "image/svg+xml").documentElement] : [];
    frame.current?.replaceChildren(...drawn);
  }, [svg]);
  return (
    <figure data-figure={name} aria-busy={isStale || width === 0} class={value && !svg ? "empty" : undefined}>
      {value?.outlook?.map((text) => (
        <p key={text} class="outlook">
          {text}
        </p>
      ))}
      {/* biome-ignore lint/a11y: the table opens the same trials from the keyboard. */}
      <div class="drawing" ref={frame} onClick={({ target }) => openDot(scene, name, tipAt(target)?.split("\n")[0])} />
      <figcaption class="notes">
        <span>{error ?? value?.notes.join(" ")}</span>
        {svg && <SaveLinks name={name} query={query} />}
      </figcaption>
    </figure>
  );
}
