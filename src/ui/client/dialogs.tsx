// The dialogs. Each closes to the one under it: a trial to its configuration, and that to Compare.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { formatSetting } from "../../report/wording.js";
import type { RunCommand } from "../api.js";
import { fieldsOf } from "../view/fields.js";
import { type Row, rowsWithIds, shortId } from "../view/rows.js";
import type { View } from "../view/view.js";
import { go } from "./address.js";
import { SideBySide } from "./comparison.js";
import { Command, IdButton } from "./controls.js";
import { CurveMenu, Curves } from "./curves.js";
import { FileLines } from "./files.js";
import { beat, useAnswer } from "./requests.js";
import { UsageFigures } from "./resources.js";
import { routeOf, useScene } from "./scene.js";

/** A log that is scrolled to within this many pixels of its end follows the trial. */
const FOLLOWING_PIXELS = 20;
const MOST_TRIALS = 50;

interface DialogProps {
  id: string;
  title: string;
  closed: Partial<View>;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

function Dialog({ id, title, closed, tools, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current as HTMLDialogElement;
    // The last to be shown is on top, so those that belong above this one are shown again.
    for (const each of [element, ...document.querySelectorAll<HTMLDialogElement>(`#${id} ~ dialog`)]) {
      each.close();
      each.showModal();
    }
    return () => element.close();
  }, [id]);
  const cancel = (event: Event): void => {
    event.preventDefault();
    go(closed);
  };
  return (
    <dialog id={id} ref={dialog} aria-label={title} onCancel={cancel}>
      <div class="heading">
        <h2>{title}</h2>
        <button type="button" class="close" onClick={() => go(closed)}>
          Close
        </button>
        {tools}
      </div>
      <div class="body" data-scroll={id}>
        {children}
      </div>
    </dialog>
  );
}

function CommandOf({ row: { kind, id } }: { row: Row }): JSX.Element | null {
  const { value } = useAnswer<RunCommand | null>(routeOf(useScene(), "command", [[kind, id]]));
  return value ? <Command {...value} /> : null;
}

function Values({ row, kind }: { row: Row; kind: "parameter" | "metric" }): JSX.Element {
  const fields = fieldsOf([row]).filter((field) => field.kind === kind);
  return (
    <div class="settings">
      {fields.map(({ name, of }) => {
        const value = of(row);
        return (
          <span key={name} title={`${value}`}>
            <span class="soft">{name}</span> {typeof value === "number" ? formatSetting(value) : value}
          </span>
        );
      })}
    </div>
  );
}

function Log({ trial }: { trial: string }): JSX.Element {
  const { value, error } = useAnswer<string>(`/api/log?trial=${trial}`, { renewal: beat.value });
  const pane = useRef<HTMLPreElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (isFollowing.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [value]);
  const onScroll = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = pane.current as HTMLElement;
    isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOWING_PIXELS;
  };
  return (
    <pre id="log" ref={pane} onScroll={onScroll}>
      {error ?? (value === "" ? "This trial has no log here." : value)}
    </pre>
  );
}

function ancestorsOf(trial: Row, trials: Row[]): Row[] {
  const parent = trials.find(
    ({ id, generation }) => id === trial.parent && Number(generation) < Number(trial.generation),
  );
  return parent ? [...ancestorsOf(parent, trials), parent] : [];
}

function TrialDialog({ trial }: { trial: Row }): JSX.Element {
  const { trials } = useScene();
  const { id, experiment, state, attempts, seed, fold, worker, error, member, generation } = trial;
  const facts = [
    experiment !== "default" && experiment,
    `seed ${seed}`,
    fold !== undefined && `fold ${fold}`,
    Number(attempts) > 1 && `attempt ${attempts}`,
    worker && `on ${worker}`,
  ];
  return (
    <Dialog
      id="trial"
      title={`Trial ${id}`}
      closed={{ trial: "" }}
      tools={<CurveMenu id="trial-curve" label="Curve of" />}
    >
      <p class="facts">
        <span class={`state ${state}`}>{state}</span>, {facts.filter(Boolean).join(", ")}. Configuration{" "}
        <IdButton kind="configuration" id={trial.configuration} />
      </p>
      {error && <p class="error">{error}</p>}
      {member !== undefined && (
        <p id="ancestry">
          {ancestorsOf(trial, trials).flatMap((row) => [<IdButton key={row.id} id={row.id} />, " → "])}
          member {member} in generation {generation}
        </p>
      )}
      <Values row={trial} kind="parameter" />
      <Values row={trial} kind="metric" />
      <CommandOf row={trial} />
      <Log key={id} trial={id} />
      <div class="panels">
        <Curves rows={[trial]} />
        <UsageFigures trials={[trial]} />
      </div>
      <table class="compared">
        <tbody>
          <FileLines rows={[trial]} />
        </tbody>
      </table>
    </Dialog>
  );
}

function ConfigurationDialog({ trials }: { trials: Row[] }): JSX.Element {
  const { configurations } = useScene();
  const id = trials[0].configuration;
  const mean = configurations.find((row) => row.id === id && row.kind === "configuration");
  const shown = trials.slice(0, MOST_TRIALS);
  return (
    <Dialog
      id="configuration"
      title={`Configuration ${shortId(id)}`}
      closed={{ configuration: "" }}
      tools={<CurveMenu id="configuration-curve" label="Curves of" />}
    >
      <Values row={mean ?? trials[0]} kind="parameter" />
      {mean && <Values row={mean} kind="metric" />}
      {mean && (
        <p class="notes">
          Means over {mean.repeats}
          {mean.lost && ` (${mean.lost})`}.
        </p>
      )}
      {mean && <CommandOf row={mean} />}
      <Curves rows={shown} />
      <SideBySide rows={shown} isOneConfiguration />
      {shown.length < trials.length && (
        <p class="notes">
          The filter configuration={shortId(id)} lists all {trials.length} trials.
        </p>
      )}
    </Dialog>
  );
}

export function Dialogs(): JSX.Element {
  const { view, trials, ticked } = useScene();
  const [trial] = useMemo(() => rowsWithIds(trials, view.trial ? [view.trial] : []), [trials, view.trial]);
  const grouped = useMemo(
    () => (view.configuration ? trials.filter(({ configuration }) => configuration === view.configuration) : []),
    [trials, view.configuration],
  );
  return (
    <>
      {view.compare && ticked.length > 0 && (
        <Dialog
          id="comparison"
          title="Side by side"
          closed={{ compare: false }}
          tools={<CurveMenu id="compared-curve" label="Curves of" />}
        >
          <Curves rows={ticked} />
          <SideBySide rows={ticked} />
        </Dialog>
      )}
      {grouped.length > 0 && <ConfigurationDialog trials={grouped} />}
      {trial && <TrialDialog trial={trial} />}
    </>
  );
}
