// The dashboard in the browser: turns the reader's actions into a view, asks the server for news, and draws both.
import type { Drawing, Outcome, Overview, RowKind, RowList } from "../api.js";
import { type View, writeView } from "../view/view.js";
import { Address } from "./address.js";
import { copyCommand, drawBest } from "./best.js";
import { drawComparison, tickedRows } from "./comparison.js";
import { byId, setOptions } from "./dom.js";
import { Feed, Resource, showProblem, showUpToDate } from "./fetching.js";
import { describeCurves, PANELS, tipAt } from "./figures.js";
import { drawProgress, drawWorkers } from "./overview.js";
import { ParallelCoordinates } from "./parallel.js";
import { type Listing, listingOf, type Scene, sceneOf } from "./scene.js";
import { drawTable, lastPage } from "./table.js";
import { TrialDialog } from "./trial-dialog.js";

/** The pause between two updates. It grows with their cost, to leave the machine to its trials. */
const PAUSE = { least: 1500, most: 10_000, timesCost: 3 };

const address = new Address(draw);
const overviews = new Feed("/api/overview");
const trialDialog = new TrialDialog();
const parallel = new ParallelCoordinates((key, brush) => {
  const others = address.view.brushes.filter(([brushed]) => brushed !== key);
  address.go({ brushes: brush ? [...others, brush] : others, page: 1 });
});
const filter = byId<HTMLInputElement>("filter");

let overview: Overview = { sweeps: [], status: null };
let listing: (Listing & { experiment: string }) | undefined;
let scene: Scene | undefined;

/** Every request names the version of the results, so a new version makes each wanted again. */
function resource<T>(
  path: string,
  value: T,
  query: () => URLSearchParams | undefined | false,
  onChange: (value: T) => void,
): Resource<T> {
  const versioned = (): URLSearchParams | undefined => {
    const wanted = overview.version && query();
    return wanted ? new URLSearchParams([...wanted, ["version", overview.version as string]]) : undefined;
  };
  return new Resource(path, value, versioned, onChange);
}

const ofSweep = (rows?: RowKind): URLSearchParams => writeView({ sweep: address.view.sweep, rows: rows ?? "trials" });
const lists: Record<RowKind, Resource<RowList | undefined>> = {
  trials: resource<RowList | undefined>("/api/rows", undefined, ofSweep, () => {
    draw();
    drawStatus();
  }),
  configurations: resource<RowList | undefined>(
    "/api/rows",
    undefined,
    () => address.view.rows === "configurations" && ofSweep("configurations"),
    draw,
  ),
};
const best = resource<Outcome[]>("/api/best", [], ofSweep, drawOutcomes);
const drawings = PANELS.map((panel) =>
  resource<Drawing>(
    "/api/figure",
    { notes: [] },
    () => scene && panel.query(scene),
    (drawing) => panel.draw(drawing),
  ),
);
// Reading every step is slow, and only adds to a menu, so it waits for the figures.
const stepMetrics = resource<string[]>("/api/step-metrics", [], ofSweep, draw);

function drawControls(shown: Scene): void {
  const { view, list, metrics, abscissas, isGuessed, problems } = shown;
  const named = (names: string[]): [string, string][] => names.map((name) => [name, name]);
  const guess = (goal: string): string => (isGuessed && goal === view.goal ? " (a guess)" : "");
  setOptions(
    "experiment",
    [["", "all experiments"], ...named(list.experiments.map(({ name }) => name))],
    view.experiment,
  );
  byId("experiment").hidden = list.experiments.length < 2 && !view.experiment;
  setOptions("metric", named(metrics), view.metric);
  setOptions(
    "goal",
    [
      ["minimize", `lower is better${guess("minimize")}`],
      ["maximize", `higher is better${guess("maximize")}`],
    ],
    view.goal,
  );
  setOptions(
    "x",
    abscissas.map(({ key, name }) => [key, name]),
    view.x,
  );
  byId<HTMLSelectElement>("against").value = view.against;
  byId<HTMLSelectElement>("rows").value = view.rows;
  if (filter.value !== view.filter) filter.value = view.filter;
  byId("filter-problem").hidden = problems.length === 0;
  byId("filter-problem").textContent = problems.join(" ");
  byId("curves-note").textContent = describeCurves(shown);
  const ticked = tickedRows(shown).length;
  byId<HTMLButtonElement>("compare").disabled = ticked < 2;
  byId("compare").textContent = ticked < 2 ? "Tick rows to compare" : `Compare ${ticked}`;
}

function drawDialogs(shown: Scene): void {
  const { open } = shown.view;
  const trials = lists.trials.value?.rows ?? [];
  const trial = open ? trials.find(({ id }) => id === open) : undefined;
  if (trial) trialDialog.draw(trial, trials);
  if (open === "compare") drawComparison(shown);
  for (const [id, isOpen] of Object.entries({ trial: trial !== undefined, comparison: open === "compare" })) {
    const dialog = byId<HTMLDialogElement>(id);
    if (dialog.open !== isOpen) dialog[isOpen ? "showModal" : "close"]();
  }
}

function draw(): void {
  const { view } = address;
  const list = lists[view.rows].value;
  if (!list) return void load().catch(showProblem);
  if (listing?.list !== list || listing.experiment !== view.experiment)
    listing = { ...listingOf(list, view), experiment: view.experiment };
  scene = sceneOf(listing, view, stepMetrics.value);
  drawControls(scene);
  drawOutcomes();
  for (const panel of PANELS) panel.place(scene);
  // The server draws the figures while the page draws the rest.
  load().catch(showProblem);
  drawTable(scene);
  // Its lines are slow to paint, so the table goes first.
  requestAnimationFrame(() => setTimeout(() => scene && parallel.draw(scene)));
  drawDialogs(scene);
  trialDialog.followLog().catch(showProblem);
}

function drawOutcomes(): void {
  drawBest(best.value.filter(({ experiment }) => experiment === (address.view.experiment || experiment)));
}

function drawStatus(): void {
  if (!overview.status) return;
  drawProgress(overview.status);
  drawWorkers(overview.status, lists.trials.value?.rows ?? []);
}

async function load(): Promise<void> {
  await Promise.all([...Object.values(lists), best, ...drawings].map((each) => each.update()));
}

async function refresh(): Promise<void> {
  const news = await overviews.next({ sweep: address.view.sweep });
  if (news !== undefined) overview = JSON.parse(news);
  const { status, sweeps } = overview;
  for (const part of document.querySelectorAll<HTMLElement>("[data-needs-sweep]")) part.hidden = !status;
  if (!status) {
    byId("headline").textContent = "No sweep yet. This page shows the first that sweep run starts.";
    return;
  }
  const { sweep } = status;
  address.settleOn(sweep);
  document.title = `${sweep} · sweep`;
  byId<HTMLAnchorElement>("report").search = `${writeView({ sweep })}`;
  setOptions(
    "sweep",
    sweeps.map((name) => [name, name]),
    sweep,
  );
  if (news !== undefined) drawStatus();
  await Promise.all([load(), trialDialog.followLog()]);
  // The figures could not be asked for until the rows had come.
  await load();
  await stepMetrics.update();
}

async function poll(): Promise<void> {
  const start = performance.now();
  if (!document.hidden) await refresh().then(showUpToDate, showProblem);
  const cost = performance.now() - start;
  setTimeout(poll, Math.min(PAUSE.most, Math.max(PAUSE.least, PAUSE.timesCost * cost)));
}

/** What else a choice in each menu takes back. */
const RESETS: Record<string, Partial<View>> = {
  metric: { goal: "", sort: "", order: "", page: 1 },
  goal: { sort: "", order: "", page: 1 },
  experiment: { metric: "", goal: "", brushes: [], ticks: [], page: 1 },
  rows: { ticks: [], page: 1 },
};

function changeAfterClick(target: HTMLElement, { view }: Scene): Partial<View> | undefined {
  const { trial, configuration, sort, tick, close } = target.dataset;
  const dot = tipAt(target)?.split("\n")[0];
  if (trial) return { open: trial };
  if (dot && lists.trials.value?.rows.some(({ id }) => id === dot)) return { open: dot };
  if (close !== undefined) return { open: "" };
  if (configuration)
    return {
      ...RESETS.rows,
      rows: "trials",
      filter: `configuration=${configuration.slice(0, 8)}`,
      brushes: [],
      open: "",
    };
  if (sort)
    return { sort, order: sort === view.sort && view.order === "ascending" ? "descending" : "ascending", page: 1 };
  if (tick)
    return { ticks: view.ticks.includes(tick) ? view.ticks.filter((id) => id !== tick) : [...view.ticks, tick] };
  if (target.id === "clear") return { filter: "", brushes: [], ticks: [], page: 1 };
  if (target.id === "compare") return { open: "compare" };
  return undefined;
}

document.addEventListener("click", (event) => {
  const target = event.target as HTMLElement;
  if (target.dataset.copy) copyCommand(target, target.dataset.copy).catch(showProblem);
  const change = scene && changeAfterClick(target, scene);
  if (change) address.go(change);
});
for (const [id, by] of Object.entries({ previous: -1, next: 1 })) {
  byId(id).onclick = () => scene && address.go({ page: Math.min(scene.view.page, lastPage(scene)) + by });
}
for (const menu of document.querySelectorAll<HTMLSelectElement>("[data-view]")) {
  const part = menu.dataset.view as string;
  menu.onchange = () => address.go({ ...RESETS[part], [part]: menu.value });
}
for (const dialog of document.querySelectorAll("dialog")) dialog.oncancel = () => address.go({ open: "" });
filter.oninput = () => address.go({ filter: filter.value, page: 1 }, { isTyping: true });
byId("sweep").onchange = ({ target }) => {
  location.search = `${writeView({ sweep: (target as HTMLSelectElement).value })}`;
};
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;

poll();
