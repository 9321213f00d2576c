// The headline, the progress bars and the workers.

import { count, formatDuration, formatSetting } from "../../report/wording.js";
import type { RunningTrial, SweepStatus, TrialCounts } from "../../store/status.js";
import { groupBy } from "../../support/collections.js";
import type { Row } from "../api.js";
import { byId, fill, html, trialButton } from "./dom.js";

const STATES = ["completed", "pruned", "failed", "cancelled", "running", "queued"] as const;

const ended = ({ total, queued, running }: TrialCounts): number => total - queued - running;

function bar(counts: TrialCounts): HTMLElement {
  const parts = STATES.filter((state) => counts[state] > 0).map((state) =>
    html("div", { class: state, style: `flex: ${counts[state]}`, title: `${counts[state]} ${state}` }),
  );
  return html("div", { class: "bar" }, ...parts);
}

export function drawProgress({ state, trials, experiments, seconds_left }: SweepStatus): void {
  const left = seconds_left ? `, about ${formatDuration(seconds_left)} left` : "";
  byId("headline").textContent =
    `${state}: ${ended(trials).toLocaleString("en-US")} of ${count(trials.total, "trial")} ended${left}`;
  const counts = STATES.filter((name) => trials[name] > 0).map((name) =>
    html("span", { class: `state ${name}` }, `${trials[name].toLocaleString("en-US")} ${name}`),
  );
  const each = (experiments.length > 1 ? experiments : []).flatMap(({ name, trials: own }) => [
    html("span", {}, name),
    bar(own),
    html("span", { class: "soft number" }, own.total === 0 ? "not run" : `${ended(own)} / ${own.total}`),
  ]);
  const reasons = experiments.flatMap(({ name, waiting }) =>
    waiting ? html("p", { class: "waiting" }, `${name}: ${waiting}`) : [],
  );
  fill(
    byId("progress"),
    bar(trials),
    html("div", { class: "counts" }, ...counts),
    ...reasons,
    html("div", { class: "experiments" }, ...each),
  );
}

function activity({ id, step, steps, value }: RunningTrial): HTMLElement {
  const progress = step === null ? "starting" : `step ${step}${steps === null ? "" : ` of ${steps}`}`;
  return html("div", {}, trialButton(id), ` ${progress}${value === null ? "" : `, ${formatSetting(value)}`}`);
}

/** Workers that are connected, then those that ran trials and have gone. */
export function drawWorkers({ workers, running }: SweepStatus, trials: Row[]): void {
  const finished = groupBy(
    trials.filter(({ state, worker }) => worker !== undefined && state !== "running" && state !== "queued"),
    ({ worker }) => worker as string,
  );
  const names = new Set([
    ...workers.map(({ name }) => name),
    ...running.flatMap(({ worker }) => worker ?? []),
    ...finished.keys(),
  ]);
  const rows = [...names].map((name) => {
    const connected = workers.find((worker) => worker.name === name);
    const done = finished.get(name) ?? [];
    const now = running.filter(({ worker }) => worker === name).map(activity);
    return html(
      "tr",
      {},
      html("td", {}, name),
      html("td", {}, connected?.device ?? done.findLast(({ device }) => device)?.device ?? ""),
      html("td", { class: "number" }, done.length.toLocaleString("en-US")),
      html(
        "td",
        {},
        ...(now.length > 0 ? now : [html("span", { class: "soft" }, connected ? "idle" : "not connected")]),
      ),
    );
  });
  const headings = ["Worker", "Device", "Trials", "Now"].map((name) =>
    html("th", name === "Trials" ? { class: "number" } : {}, name),
  );
  fill(
    byId("workers"),
    rows.length > 0
      ? html("table", {}, html("thead", {}, html("tr", {}, ...headings)), html("tbody", {}, ...rows))
      : html("p", { class: "soft" }, "No worker has taken a trial."),
  );
}
