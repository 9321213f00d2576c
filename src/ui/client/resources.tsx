// Where the hours went: by the trials' fate, on which worker and when, and what each trial used.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { formatDuration } from "../../report/wording.js";
import { groupBy } from "../../support/collections.js";
import { formatSize } from "../../support/quantities.js";
import type { Resource, TrialUse } from "../api.js";
import { factField, sortBy } from "../view/fields.js";
import { type Row, rowsOfExperiment } from "../view/rows.js";
import { IdButton, Panel } from "./controls.js";
import { Figure, partsOf } from "./figure.js";
import { useAnswer } from "./requests.js";
import { routeOf, usageRenewal, useScene } from "./scene.js";

const MOST_LISTED = 50;
const TOP_CURVES = 5;

const percent = (share: number): string => `${Math.round(100 * share)}%`;

const COLUMNS: [resource: Resource, heading: string, format: (value: number) => string][] = [
  ["cpu", "Mean cores", (cores) => cores.toFixed(1)],
  ["memory", "Most memory", formatSize],
  ["cardBusy", "Card busy", percent],
  ["cardMemory", "Most card memory", formatSize],
];

/** What the trials used, and the columns of what was measured for any of them. */
function useUses(trials: Row[]): { uses: TrialUse[]; columns: typeof COLUMNS } {
  const query = trials.map(({ id }) => ["trial", id]);
  const scene = useScene();
  const uses = useAnswer<TrialUse[]>(routeOf(scene, "resources", query), { renewal: usageRenewal(scene) }).value ?? [];
  return { uses, columns: COLUMNS.filter(([resource]) => uses.some((use) => use[resource] !== undefined)) };
}

export function UsageFigures({ trials }: { trials: Row[] }): JSX.Element {
  const renewal = usageRenewal(useScene());
  const query = trials.map(({ id }) => ["trial", id]);
  return (
    <>
      {useUses(trials).columns.map(([resource]) => (
        <Figure
          key={resource}
          name="usage"
          renewal={renewal}
          query={new URLSearchParams([["resource", resource], ...query])}
        />
      ))}
    </>
  );
}

const secondsOf = (trials: Row[]): number => trials.reduce((sum, { seconds = 0 }) => sum + seconds, 0);

function Hours({ trials }: { trials: Row[] }): JSX.Element {
  const total = secondsOf(trials);
  const states = [...groupBy(trials, ({ state }) => state)]
    .map(([state, group]) => ({ state, size: group.length, seconds: secondsOf(group) }))
    .sort((a, b) => b.seconds - a.seconds);
  return (
    <Panel id="hours" title="Compute time" tools={<small>{formatDuration(total)} in all</small>}>
      <div class="bar">
        {states.map(({ state, seconds }) => (
          <div key={state} class={state} style={{ flex: seconds / total }} />
        ))}
      </div>
      <div class="counts">
        {states.map(({ state, size, seconds }) => (
          <span key={state} class={`state ${state}`}>
            {size.toLocaleString("en-US")} {state}: {formatDuration(seconds)} ({percent(seconds / total || 0)})
          </span>
        ))}
      </div>
    </Panel>
  );
}

function Uses({ trials, isTicked }: { trials: Row[]; isTicked: boolean }): JSX.Element {
  const { uses, columns } = useUses(trials);
  const which = isTicked ? "the ticked rows" : "the longest trials that the filter keeps";
  return (
    <Panel id="uses" title="What each trial used" tools={<small>{which}</small>}>
      <div class="panels">
        <UsageFigures trials={isTicked ? trials : trials.slice(0, TOP_CURVES)} />
      </div>
      <div class="scroll long" data-scroll="uses">
        <table>
          <thead>
            <tr>
              <th>Trial</th>
              <th>State</th>
              <th>Worker</th>
              {["Time", ...columns.map(([, heading]) => heading)].map((heading) => (
                <th key={heading} class="number">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {trials.map(({ id, state, worker, seconds = 0 }) => (
              <tr key={id}>
                <td>
                  <IdButton id={id} />
                </td>
                <td class={`state ${state}`}>{state}</td>
                <td>{worker}</td>
                <td class="number">{formatDuration(seconds)}</td>
                {columns.map(([resource, , format]) => {
                  const value = uses.find(({ trial }) => trial === id)?.[resource];
                  return (
                    <td key={resource} class="number">
                      {value !== undefined && format(value)}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Panel>
  );
}

export function Resources(): JSX.Element {
  const scene = useScene();
  const { view, ticked, shown } = scene;
  const trials = useMemo(() => {
    const running = new Map(scene.status.running.map(({ id, seconds }) => [id, seconds]));
    const timed = rowsOfExperiment(scene.trials, view.experiment)
      .map((row) => (running.has(row.id) ? { ...row, seconds: running.get(row.id) } : row))
      .filter(({ seconds }) => seconds !== undefined);
    // A trial that two experiments share ran once.
    return sortBy([...new Map(timed.map((row) => [row.id, row])).values()], factField("seconds"), true);
  }, [scene.trials, scene.status, view.experiment]);
  const ids = new Set((ticked.length > 0 ? ticked : shown).map(({ id }) => id));
  const listed = trials.filter(({ id, configuration }) => ids.has(id) || ids.has(configuration)).slice(0, MOST_LISTED);
  return (
    <>
      <Hours trials={trials} />
      <Panel id="timeline" title="Workers">
        <Figure name="timeline" renewal={usageRenewal(scene)} query={partsOf(scene, "experiment")} />
      </Panel>
      <Uses trials={listed} isTicked={ticked.length > 0} />
    </>
  );
}
