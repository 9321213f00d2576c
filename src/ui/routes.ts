// Everything that the dashboard serves, by path. No route writes, and none makes a file's path out of a request.
import { closeSync, existsSync, fstatSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { chartOf } from "../report/figures/chart.js";
import { overSteps } from "../report/figures/points.js";
import { renderSvg } from "../report/figures/render.js";
import { reportPage } from "../report/files.js";
import { type Store, withStore } from "../store/store.js";
import { packageRoot } from "../support/machine/package.js";
import type { Overview } from "./api.js";
import { PAGE } from "./page.js";
import { STYLE } from "./style.js";
import { TrialLister } from "./trial-list.js";

export interface Content {
  type: string;
  body: string;
}

export type Route = (query: URLSearchParams) => Content | Promise<Content>;

const LOG_TAIL_BYTES = 128 * 1024;
const MOST_CURVES = 8;

const json = (value: unknown): Content => ({ type: "application/json", body: JSON.stringify(value) });

/** The page's modules, and those that it shares with the report. */
function scripts(): [string, Route][] {
  const built = join(packageRoot, "dist", "src");
  const own = readdirSync(join(built, "ui", "client")).filter((name) => name.endsWith(".js"));
  const paths = [
    ...own.map((name) => `ui/client/${name}`),
    "report/scale.js",
    "report/collections.js",
    "report/wording.js",
    "support/json.js",
  ];
  return paths.map((path) => {
    const body = readFileSync(join(built, path), "utf8");
    return [`/js/${path}`, () => ({ type: "text/javascript", body })];
  });
}

function overview(store: Store, name: string | undefined): Overview {
  const sweeps = store.sweepNames();
  return { sweeps, status: sweeps.length > 0 ? store.status(name) : null };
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
async function curves(store: Store, query: URLSearchParams): Promise<string> {
  const metric = query.get("metric") ?? "";
  const series = query
    .getAll("trial")
    .slice(0, MOST_CURVES)
    .map((prefix, index) => {
      const trial = store.trial(prefix);
      const experiment = trial.experiment === "default" ? "" : ` ${trial.experiment}`;
      return { ...overSteps([trial], metric), index, label: `${trial.id.slice(0, 8)}${experiment}` };
    })
    .filter(({ points }) => points.length > 0);
  const width = Math.min(2000, Math.max(480, Number(query.get("width")) || 0));
  return series.length === 0
    ? ""
    : renderSvg(chartOf({ kind: "steps", series, xTitle: "step", yTitle: metric, screenWidth: width }));
}

export function routesFor(dir: string): Map<string, Route> {
  const lister = new TrialLister();
  // Opening the store for each request picks up a database that is made, or replaced, while the page is open.
  const reading =
    (answer: (store: Store, sweep: string | undefined, query: URLSearchParams) => Content | Promise<Content>): Route =>
    (query) =>
      withStore(dir, { readOnly: true }, (store) => answer(store, query.get("sweep") || undefined, query));
  return new Map<string, Route>([
    ["/", () => ({ type: "text/html", body: PAGE })],
    ["/style.css", () => ({ type: "text/css", body: STYLE })],
    ...scripts(),
    ["/report", reading(async (store, sweep) => ({ type: "text/html", body: await reportPage(store.results(sweep)) }))],
    ["/api/overview", reading((store, sweep) => json(overview(store, sweep)))],
    ["/api/trials", reading((store, sweep) => json(lister.read(store, sweep)))],
    [
      "/api/log",
      reading((store, _, query) => ({ type: "text/plain", body: logTail(store, query.get("trial") ?? "") })),
    ],
    ["/api/curves", reading(async (store, _, query) => ({ type: "image/svg+xml", body: await curves(store, query) }))],
  ]);
}
