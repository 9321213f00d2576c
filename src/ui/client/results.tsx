// The first tab: what won and why, and under the filter the rows with their figures.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { count, formatSetting } from "../../report/wording.js";
import { distinct } from "../../support/collections.js";
import type { Row } from "../view/rows.js";
import type { Brush } from "../view/view.js";
import { go } from "./address.js";
import { Best } from "./best.js";
import { Menu, Panel } from "./controls.js";
import { CurveMenu, Curves } from "./curves.js";
import { Figure, partsOf } from "./figure.js";
import { ParallelCoordinates } from "./parallel.js";
import { Progress } from "./progress.js";
import { type Scene, useScene } from "./scene.js";
import { RowsPanel } from "./table.js";

/** The curves that are drawn while no row is ticked. */
const TOP_CURVES = 5;
const RUNNING_CURVES = 3;

function SearchFigures(): JSX.Element {
  const scene = useScene();
  const { view, experiments, trials, inputs } = scene;
  const isChosen = (name: string): boolean => name === (view.experiment || name);
  const kinds = useMemo(
    () => new Set(trials.filter((row) => isChosen(row.experiment)).map(({ member }) => member !== undefined)),
    [trials, view.experiment],
  );
  const [hasPopulation, hasSearch] = [kinds.has(true), kinds.has(false)];
  const against = (
    <Menu
      id="against"
      label="against"
      isLabelled
      value={view.against}
      options={[["", "trials"], ["time", "compute time"], "steps"]}
      onChoose={(against) => go({ against })}
    />
  );
  return (
    <div class="panels">
      {experiments.some(({ name, objectives }) => objectives && isChosen(name)) && (
        <Panel id="pareto" title="Pareto front">
          <Figure name="pareto" query={partsOf(scene, "experiment")} />
        </Panel>
      )}
      {hasPopulation && (
        <Panel id="lineage" title="Ancestry">
          <Figure name="lineage" query={partsOf(scene, "experiment", "metric")} />
        </Panel>
      )}
      <Panel id="history" title="Best so far" tools={against}>
        <Figure name="history" query={partsOf(scene, "experiment", "metric", "goal", "against")} />
      </Panel>
      {hasSearch && inputs.filter(({ kind }) => kind === "parameter").length > 1 && (
        <Panel id="importance" title="Parameter importance">
          <Figure name="importance" query={partsOf(scene, "experiment", "metric", "goal")} isSlow />
        </Panel>
      )}
    </div>
  );
}

function describeBrush([key, low, high, names]: Brush): string {
  const range = names ? names.join(", ") || "none" : `${formatSetting(low)} to ${formatSetting(high)}`;
  return `${key.slice(key.indexOf(":") + 1)}: ${range}`;
}

function RowControls(): JSX.Element {
  const { view, ticked, problems } = useScene();
  return (
    <div class="controls">
      <Menu
        id="grouping"
        label="Show"
        isLabelled
        value={view.rows}
        options={[
          ["trials", "each trial"],
          ["configurations", "each configuration"],
        ]}
        onChoose={(rows) => go({ rows, ticks: [], page: 1 })}
      />
      <label class="wide">
        Filter
        <input
          id="filter"
          type="search"
          spellcheck={false}
          placeholder="failed    lr<0.01    seed=1"
          value={view.filter}
          onInput={(event) => go({ filter: event.currentTarget.value, page: 1 }, { isTyping: true })}
        />
      </label>
      {view.brushes.map((brush) => (
        <button
          key={brush[0]}
          type="button"
          class="chip"
          title="Lift this brush"
          onClick={() => go({ brushes: view.brushes.filter((other) => other !== brush), page: 1 })}
        >
          {describeBrush(brush)} ×
        </button>
      ))}
      <button id="clear" type="button" onClick={() => go({ filter: "", brushes: [], ticks: [], page: 1 })}>
        Clear
      </button>
      <button id="compare" type="button" disabled={ticked.length < 2} onClick={() => go({ compare: true })}>
        {ticked.length < 2 ? "Tick rows to compare" : `Compare ${ticked.length}`}
      </button>
      {problems.length > 0 && (
        <p id="filter-problem" role="status">
          {problems.join(" ")}
        </p>
      )}
    </div>
  );
}

function curveRows({ ticked, shown }: Scene): Row[] {
  if (ticked.length > 0) return ticked;
  const running = shown.filter(({ state }) => state === "running").slice(0, RUNNING_CURVES);
  return distinct([...shown.slice(0, TOP_CURVES), ...running]);
}

function RowFigures(): JSX.Element {
  const scene = useScene();
  const { view, ticked, abscissas } = scene;
  const drawn = ticked.length > 0 ? count(ticked.length, "ticked row") : "the top of the table, and what is running";
  const curveTools = (
    <>
      <CurveMenu id="curve" label="of" />
      <small>{drawn}</small>
    </>
  );
  const options = abscissas.map(({ key, name }): [string, string] => [key, name]);
  const against = (
    <Menu id="x" label="against" isLabelled value={view.x} options={options} onChoose={(x) => go({ x })} />
  );
  const query = partsOf(scene, "experiment", "metric", "goal", "rows", "filter", "brushes", "x");
  return (
    <div class="panels">
      <Panel id="curves" title="Learning curves" tools={curveTools}>
        <Curves rows={curveRows(scene)} />
      </Panel>
      <Panel id="scatter" title="Scatter" tools={against}>
        <Figure name="scatter" query={query} />
      </Panel>
    </div>
  );
}

export function ResultsTab(): JSX.Element {
  const isLatest = useScene().view.at === "";
  return (
    <>
      <div class={isLatest ? "panels top" : "panels"}>
        <Best />
        {isLatest && <Progress />}
      </div>
      <SearchFigures />
      <RowControls />
      <RowFigures />
      <ParallelCoordinates />
      <RowsPanel />
    </>
  );
}
