// Everything that the dashboard serves, by path. No route writes, and none makes a file's path out of a request.
import { closeSync, existsSync, fstatSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { FONT_FILE, renderSvg } from "../report/figures/render.js";
import { reportPage } from "../report/files.js";
import { modulesFolder } from "../report/modules.js";
import { isPopulation } from "../scoring/lineage.js";
import { versionOf } from "../store/results.js";
import { type Store, withStore } from "../store/store.js";
import { packageRoot } from "../support/machine/package.js";
import type { Overview, RowKind, RowList, TrialList } from "./api.js";
import { curvesOf, drawFigure, labelOf, widthOf } from "./figures.js";
import { outcomesOf } from "./outcomes.js";
import { pageWith } from "./page.js";
import { type Snapshot, Snapshots } from "./snapshot.js";
import { STYLE } from "./style.js";
import { readView } from "./view/view.js";

export interface Content {
  type: string;
  body: string | Uint8Array;
}

export type Route = (query: URLSearchParams) => Content | Promise<Content>;

const LOG_TAIL_BYTES = 128 * 1024;

/** The page's modules and those that it shares with the server, by the path that serves each. */
function scripts(): Map<string, string> {
  const built = join(packageRoot, "dist", "src");
  const own = ["ui/client", "ui/view"].flatMap((folder) =>
    readdirSync(join(built, folder)).flatMap((name) => (name.endsWith(".js") ? `${folder}/${name}` : [])),
  );
  const shared = [
    "support/collections.js",
    "report/scale.js",
    "report/wording.js",
    "support/errors.js",
    "support/json.js",
  ];
  const files = [...own, ...shared].map((path) => [`/js/${path}`, join(built, path)]);
  files.push(["/js/levenshtein.js", createRequire(import.meta.url).resolve("fastest-levenshtein/esm/mod.js")]);
  return new Map(files.map(([path, file]) => [path, readFileSync(file, "utf8")]));
}

function overview(store: Store, name: string | undefined): Overview {
  const sweeps = store.sweepNames();
  if (sweeps.length === 0) return { sweeps, status: null };
  return { sweeps, status: store.status(name), version: versionOf(store, name) };
}

function rowList(snapshot: Snapshot, kind: RowKind): RowList {
  const experiments = [...snapshot.context.study.values()].map((experiment) => {
    const { name, metric, objectives } = experiment;
    return { name, metric, objectives, isPopulation: isPopulation(experiment) };
  });
  return { experiments, rows: snapshot.rows(kind) };
}

function trialList({ results }: Snapshot, stepMetrics: string[]): TrialList {
  const goals = new Map(results.sweep.experiments.flatMap(({ metric }) => (metric ? [[metric.name, metric]] : [])));
  const trials = results.trials.map((trial) => {
    const { id, experiment, params, seed, fold, lineage, state, attempts, metrics, worker, seconds, error } = trial;
    const device = trial.runtime?.device;
    return { id, experiment, params, seed, fold, lineage, state, attempts, metrics, worker, seconds, error, device };
  });
  return { goals: [...goals.values()], stepMetrics, trials };
}

function logTail(store: Store, trial: string): string {
  const { id } = store.trial(trial);
  if (!existsSync(store.logFile(id))) return "";
  const file = openSync(store.logFile(id), "r");
  try {
    const start = Math.max(0, fstatSync(file).size - LOG_TAIL_BYTES);
    const bytes = Buffer.alloc(LOG_TAIL_BYTES);
    const text = bytes.toString("utf8", 0, readSync(file, bytes, 0, bytes.length, start));
    const opening = start > 0 ? `[The end of the log. sweep logs ${id} prints all of it.]\n` : "";
    return opening + stripVTControlCharacters(text);
  } finally {
    closeSync(file);
  }
}

/** Empty where none of the trials has reported the metric. */
async function trialCurves(store: Store, query: URLSearchParams): Promise<string> {
  const trials = query.getAll("trial").map((prefix) => store.trial(prefix));
  const groups = trials.map((trial) => ({ label: labelOf(trial), trials: [trial] }));
  const { chart } = curvesOf(groups, query.get("metric") ?? "", widthOf(query));
  return chart ? renderSvg(chart) : "";
}

function report(store: Store, sweep: string | undefined): Promise<string> {
  const results = store.results(sweep);
  return reportPage(results, modulesFolder(results.sweep, store.dir));
}

export function routesFor(dir: string): Map<string, Route> {
  const snapshots = new Snapshots();
  const modules = scripts();
  const fixed =
    (type: string, body: Content["body"]): Route =>
    () => ({ type, body });
  // Opening the store for each request picks up a database that is made, or replaced, while the page is open.
  const reading =
    (
      type: string,
      answer: (store: Store, sweep: string | undefined, query: URLSearchParams) => string | Promise<string>,
    ): Route =>
    (query) =>
      withStore(dir, { readOnly: true }, async (store) => ({
        type,
        body: await answer(store, query.get("sweep") || undefined, query),
      }));
  const fromResults = (answer: (snapshot: Snapshot, store: Store, query: URLSearchParams) => unknown): Route =>
    reading("application/json", async (store, sweep, query) =>
      JSON.stringify(await answer(snapshots.of(store, sweep, query.get("version") ?? undefined), store, query)),
    );
  return new Map<string, Route>([
    ["/", fixed("text/html", pageWith([...modules.keys()]))],
    ["/figures.ttf", fixed("font/ttf", readFileSync(FONT_FILE))],
    ["/style.css", fixed("text/css", STYLE)],
    ...[...modules].map(([path, body]): [string, Route] => [path, fixed("text/javascript", body)]),
    ["/report", reading("text/html", report)],
    ["/api/overview", reading("application/json", (store, sweep) => JSON.stringify(overview(store, sweep)))],
    ["/api/log", reading("text/plain", (store, _, query) => logTail(store, query.get("trial") ?? ""))],
    ["/api/curves", reading("image/svg+xml", (store, _, query) => trialCurves(store, query))],
    ["/api/trials", fromResults((snapshot, store) => trialList(snapshot, snapshots.stepMetrics(store, snapshot)))],
    ["/api/step-metrics", fromResults((snapshot, store) => snapshots.stepMetrics(store, snapshot))],
    ["/api/rows", fromResults((snapshot, _, query) => rowList(snapshot, readView(query).rows))],
    ["/api/best", fromResults(({ context }) => outcomesOf(context))],
    ["/api/figure", fromResults((snapshot, store, query) => drawFigure(store, snapshot, query))],
  ]);
}
