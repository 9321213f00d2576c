// The dashboard in the browser: asks the server for news, and hands it to each view.
import type { Overview } from "../api.js";
import { byId, setOptions } from "./dom.js";
import { Explorer } from "./explorer.js";
import { Feed } from "./fetching.js";
import { drawProgress, drawWorkers } from "./overview.js";
import { TrialDialog } from "./trial-dialog.js";

const POLL_MILLISECONDS = 1500;

const feeds = { overview: new Feed("/api/overview"), trials: new Feed("/api/trials") };
const explorer = new Explorer(() => explorer.drawCurves().catch(showProblem));
const dialog = new TrialDialog();
const sweeps = byId<HTMLSelectElement>("sweep");
let overview: Overview = { sweeps: [], status: null };
// Once shown, a sweep stays, even when a later one starts.
let sweep = new URLSearchParams(location.search).get("sweep") ?? "";

function showProblem(error?: Error): void {
  byId("problem").hidden = error === undefined;
  byId("problem").textContent = error?.message ?? "";
}

async function refresh(): Promise<void> {
  const news = await feeds.overview.next([["sweep", sweep]]);
  if (news !== undefined) overview = JSON.parse(news);
  const { status } = overview;
  for (const part of [document.querySelector("main") as HTMLElement, sweeps, byId("report")]) part.hidden = !status;
  if (!status) {
    byId("headline").textContent = "No sweep yet. This page shows the first that sweep run starts.";
    return;
  }
  sweep = status.sweep;
  document.title = `${sweep} · sweep`;
  byId<HTMLAnchorElement>("report").search = `${new URLSearchParams({ sweep })}`;
  setOptions(sweeps, overview.sweeps, sweep);
  if (news !== undefined) drawProgress(status);

  const trials = await feeds.trials.next([["sweep", sweep]]);
  if (trials !== undefined) explorer.setTrials(JSON.parse(trials));
  if (news !== undefined || trials !== undefined) drawWorkers(status, explorer.trials);
  await Promise.all([explorer.drawCurves(), dialog.refresh(explorer.trials)]);
}

sweeps.onchange = () => {
  location.search = `${new URLSearchParams({ sweep: sweeps.value })}`;
};

addEventListener("click", ({ target }) => {
  const { trial } = (target as HTMLElement).dataset;
  if (trial === undefined) return;
  dialog.open(trial);
  dialog.refresh(explorer.trials).catch(showProblem);
});

async function poll(): Promise<void> {
  if (!document.hidden) await refresh().then(() => showProblem(), showProblem);
  setTimeout(poll, POLL_MILLISECONDS);
}

poll();
