// The progress bars and the workers.
import { Fragment, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { formatSetting } from "../../report/wording.js";
import { isUnfinished, TRIAL_STATES } from "../../store/records.js";
import type { RunningTrial, TrialCounts } from "../../store/status.js";
import { distinct, groupBy } from "../../support/collections.js";
import { IdButton, Panel } from "./controls.js";
import { useScene } from "./scene.js";

export const ended = ({ total, queued, running }: TrialCounts): number => total - queued - running;

function statesOf(counts: TrialCounts): [state: string, trials: number][] {
  return TRIAL_STATES.filter((state) => counts[state] > 0).map((state) => [state, counts[state]]);
}

function Bar({ counts }: { counts: TrialCounts }): JSX.Element {
  return (
    <div class="bar">
      {statesOf(counts).map(([state, trials]) => (
        <div key={state} class={state} style={{ flex: trials }} title={`${trials} ${state}`} />
      ))}
    </div>
  );
}

function Activity({ id, step, steps, value }: RunningTrial): JSX.Element {
  return (
    <div>
      <IdButton id={id} /> {step === null ? "starting" : `step ${step}${steps === null ? "" : ` of ${steps}`}`}
      {value !== null && `, ${formatSetting(value)}`}
    </div>
  );
}

/** Workers that are connected, then those that ran trials and have gone. */
function Workers(): JSX.Element {
  const { status, trials } = useScene();
  const { workers, running } = status;
  const finished = useMemo(() => {
    const ran = trials.filter((trial) => trial.worker !== undefined && !isUnfinished(trial));
    return groupBy(ran, ({ worker }) => worker as string);
  }, [trials]);
  const busy = running.flatMap(({ worker }) => worker ?? []);
  const names = distinct([...workers.map(({ name }) => name), ...busy, ...finished.keys()]);
  const deviceOf = (name: string): string | undefined =>
    workers.find((worker) => worker.name === name)?.device ?? finished.get(name)?.at(-1)?.device;
  const hasDevices = names.some(deviceOf);
  if (names.length === 0) return <p class="soft">No worker has taken a trial.</p>;
  return (
    <table id="workers">
      <thead>
        <tr>
          <th>Worker</th>
          {hasDevices && <th>Device</th>}
          <th class="number">Trials</th>
          <th>Now</th>
        </tr>
      </thead>
      <tbody>
        {names.map((name) => {
          const connected = workers.find((worker) => worker.name === name);
          const done = finished.get(name) ?? [];
          const now = running.filter(({ worker }) => worker === name);
          return (
            <tr key={name}>
              <td>{name}</td>
              {hasDevices && <td>{deviceOf(name)}</td>}
              <td class="number">{done.length.toLocaleString("en-US")}</td>
              <td>
                {now.map((trial) => (
                  <Activity key={trial.id} {...trial} />
                ))}
                {now.length === 0 && <span class="soft">{connected ? "idle" : "not connected"}</span>}
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

export function Progress(): JSX.Element {
  const { trials, experiments } = useScene().status;
  return (
    <Panel id="progress" title="Progress">
      <div class="scroll" data-scroll="progress">
        <Bar counts={trials} />
        <div class="counts">
          {statesOf(trials).map(([state, number]) => (
            <span key={state} class={`state ${state}`}>
              {number.toLocaleString("en-US")} {state}
            </span>
          ))}
        </div>
        {experiments.map(({ name, waiting }) => waiting && <p key={name} class="waiting">{`${name}: ${waiting}`}</p>)}
        <div class="experiments">
          {(experiments.length > 1 ? experiments : []).map(({ name, trials: own }) => (
            <Fragment key={name}>
              <span>{name}</span>
              <Bar counts={own} />
              <span class="soft number">{own.total === 0 ? "not run" : `${ended(own)} / ${own.total}`}</span>
            </Fragment>
          ))}
        </div>
        <Workers />
      </div>
    </Panel>
  );
}
