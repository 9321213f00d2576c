// The dashboard in the browser: finds the sweep that the address names, and keeps its results up to date.
import { type JSX, render } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { SweepStatus } from "../../store/status.js";
import type { ListedConfiguration, Overview, TrialList } from "../api.js";
import { configurationRows, trialRows } from "../view/rows.js";
import { DEFAULT_VIEW, writeView } from "../view/view.js";
import { chosen, go, settle } from "./address.js";
import { Changes } from "./changes.js";
import { Dialogs } from "./dialogs.js";
import { Choices, Header } from "./header.js";
import { ConnectionNotice, Tip } from "./popovers.js";
import { beat, keepUpdating, useAnswer } from "./requests.js";
import { Resources } from "./resources.js";
import { ResultsTab } from "./results.js";
import { type Results, routeOf, SceneContext, useSceneOf } from "./scene.js";

const TABS = { results: ResultsTab, changes: Changes, resources: Resources };

function Page({ overview, results, isBusy }: { overview: Overview; results: Results; isBusy: boolean }): JSX.Element {
  const scene = useSceneOf(results, chosen.value);
  const { tab, at } = scene.view;
  const Tab = TABS[tab];
  return (
    <SceneContext.Provider value={scene}>
      <Header overview={overview}>
        <Choices />
      </Header>
      <main aria-busy={isBusy}>
        {overview.notice && <p class="banner">{overview.notice}</p>}
        {at && (
          <p class="banner" id="earlier">
            These are the results of version {at}.{" "}
            <button type="button" onClick={() => go({ at: "" })}>
              Show the latest
            </button>
          </p>
        )}
        <Tab />
      </main>
      <Dialogs />
    </SceneContext.Provider>
  );
}

function Sweep(props: { overview: Overview; status: SweepStatus; revision: string }): JSX.Element {
  const { overview, status, revision } = props;
  const view = chosen.value;
  const source = { view, revision };
  const list = useAnswer<TrialList>(routeOf(source, "trials", [["fields", "experiments,trials"]]));
  const isGrouped = view.rows === "configurations" || view.configuration !== "";
  const groups = useAnswer<ListedConfiguration[]>(isGrouped ? routeOf(source, "configurations") : undefined);
  const steps = useAnswer<TrialList>(routeOf(source, "trials", [["fields", "stepMetrics"]]), { isSlow: true });
  const trials = useMemo(() => list.value && trialRows(list.value), [list.value]);
  const configurations = useMemo(() => configurationRows(groups.value ?? []), [groups.value]);

  if (list.value && trials) {
    const { experiments } = list.value;
    const stepMetrics = steps.value?.stepMetrics ?? [];
    // The trials stay in sight until their configurations have come.
    const grouped = groups.value ? configurations : view.rows === "configurations" ? trials : [];
    const results = { status, revision, experiments, stepMetrics, trials, configurations: grouped };
    const isBusy = list.isStale || steps.isStale || (isGrouped && groups.isStale);
    return <Page overview={overview} results={results} isBusy={isBusy} />;
  }
  return (
    <>
      <Header overview={overview} />
      <main>
        <p class="banner">
          {list.error ?? "Reading the results…"}{" "}
          {list.error && view.at && (
            <button type="button" onClick={() => go({ at: "" })}>
              Show the latest
            </button>
          )}
        </p>
      </main>
    </>
  );
}

function NoSweep({ overview }: { overview: Overview }): JSX.Element {
  const { sweep } = chosen.value;
  const { sweeps } = overview;
  return (
    <>
      <Header overview={overview} />
      <main>
        <p class="banner" id="absent">
          {sweep ? `There is no sweep named "${sweep}" here. ` : "No sweep yet. "}
          {sweeps.length > 0 ? "Open one of these: " : "This page shows the first that sweep run starts."}
          {sweeps.map((name) => (
            <button key={name} type="button" onClick={() => go({ ...DEFAULT_VIEW, sweep: name })}>
              {name}
            </button>
          ))}
        </p>
      </main>
    </>
  );
}

function Dashboard(): JSX.Element | null {
  const { sweep, at } = chosen.value;
  const asked = useAnswer<Overview>(`/api/overview?${writeView({ sweep })}`, { renewal: beat.value });
  const { value: overview, error, isStale } = asked;
  const shown = overview?.status?.sweep;
  useEffect(() => {
    document.title = shown ? `${shown} · sweep` : "sweep";
    // Once shown, a sweep stays, even when a later one starts.
    if (shown && !isStale && !sweep) settle({ sweep: shown });
    // The first sweep that starts is the one to show, whatever the address named.
    if (overview?.sweeps.length === 0 && !isStale && sweep) settle(DEFAULT_VIEW);
  }, [overview, shown, sweep, isStale]);

  if (error) return <p class="banner">{error}</p>;
  if (!overview) return null;
  const { status, revision = "" } = overview;
  if (!status) return isStale ? null : <NoSweep overview={overview} />;
  if (shown !== sweep) return <Header overview={overview} />;
  return <Sweep key={`${at} ${sweep}`} overview={overview} status={status} revision={revision} />;
}

render(
  <>
    <Dashboard />
    <ConnectionNotice />
    <Tip />
  </>,
  document.body,
);
keepUpdating();
