// The bar at the top: the sweep, how far it has come, and the choices that hold for the whole page.
import type { ComponentChildren, JSX } from "preact";
import { count, formatDuration } from "../../report/wording.js";
import type { SweepStatus } from "../../store/status.js";
import type { Overview } from "../api.js";
import { DEFAULT_VIEW, type View, writeView } from "../view/view.js";
import { go } from "./address.js";
import { Menu } from "./controls.js";
import { ended } from "./progress.js";
import { goalOf, useScene } from "./scene.js";

const TABS: [View["tab"], string][] = [
  ["results", "Results"],
  ["changes", "Changes"],
  ["resources", "Resources"],
];

function headlineOf({ state, trials, seconds_left }: SweepStatus): string {
  const left = seconds_left ? `, about ${formatDuration(seconds_left)} left` : "";
  return `${state}: ${ended(trials).toLocaleString("en-US")} of ${count(trials.total, "trial")} ended${left}`;
}

export function Header({ overview, children }: { overview: Overview; children?: ComponentChildren }): JSX.Element {
  const { sweeps, status } = overview;
  const choose = (sweep: string): void => go({ ...DEFAULT_VIEW, sweep });
  return (
    <header>
      <h1>sweep</h1>
      {status && <Menu id="sweep" label="Sweep" value={status.sweep} options={sweeps} onChoose={choose} />}
      <span id="headline" title={status ? headlineOf(status) : undefined}>
        {status && headlineOf(status)}
      </span>
      {children}
    </header>
  );
}

function openTab(tab: View["tab"]): void {
  go({ tab });
  scrollTo(0, 0);
}

export function Choices(): JSX.Element {
  const { view, experiments, metrics, goals } = useScene();
  const guessed = goals.some(({ name }) => name === view.metric) ? undefined : goalOf([], view.metric);
  const goalOption = (goal: typeof view.goal, text: string): [typeof goal, string] => [
    goal,
    goal === guessed ? `${text} (a guess)` : text,
  ];
  const resorted = { sort: "", order: "", page: 1 } as const;
  const brushes = view.brushes.filter(([key]) => !key.startsWith("metric:"));
  return (
    <div class="choices">
      <nav>
        {TABS.map(([tab, text]) => (
          <button key={tab} type="button" aria-current={tab === view.tab} onClick={() => openTab(tab)}>
            {text}
          </button>
        ))}
        <a id="report" href={`/report?${writeView({ sweep: view.sweep, at: view.at })}`} target="_blank" rel="noopener">
          Report
        </a>
      </nav>
      {experiments.length > 1 && (
        <Menu
          id="experiment"
          label="Experiment"
          value={view.experiment}
          options={[["", "all experiments"], ...experiments.map(({ name }) => name)]}
          onChoose={(experiment) => go({ experiment, metric: "", goal: "", brushes: [], ticks: [], ...resorted })}
        />
      )}
      <Menu
        id="metric"
        label="Metric"
        value={view.metric}
        options={metrics}
        onChoose={(metric) => go({ metric, goal: "", curve: "", brushes, ...resorted })}
      />
      <Menu
        id="goal"
        label="Which values are better"
        value={view.goal}
        options={[goalOption("minimize", "lower is better"), goalOption("maximize", "higher is better")]}
        onChoose={(goal) => go({ metric: view.metric, goal, ...resorted })}
      />
    </div>
  );
}
