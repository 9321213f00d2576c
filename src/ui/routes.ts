// Everything that the dashboard serves, by path. No route writes.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { FONT_FILE } from "../report/figures/render.js";
import { DARK_FIGURES } from "../report/figures/style.js";
import { reportPage } from "../report/files.js";
import { modulesFolder } from "../report/modules.js";
import { versionOf } from "../store/results.js";
import type { SweepStatus } from "../store/status.js";
import { type Store, withStore } from "../store/store.js";
import { packageRoot } from "../support/machine/package.js";
import type { Overview, RunCommand, TrialList } from "./api.js";
import { commandFor } from "./command.js";
import { type Content, json } from "./content.js";
import { DRAWERS, drawFigure } from "./figures/draw.js";
import { logTail, outputFile, outputFiles } from "./files.js";
import { outcomesOf } from "./outcomes.js";
import { Readings, type Request } from "./reading.js";
import { useOf } from "./resources.js";
import { differenceOf, listVersions, versionIn } from "./versions.js";

export type Route = (query: URLSearchParams) => Content | Promise<Content>;

/** What is known of the workers of a detached sweep, or why nothing is. */
export interface Fleet {
  workers?: SweepStatus["workers"];
  problem?: string;
}

export interface Source {
  dir: string;
  /** What a request that names no sweep is about, in place of the latest. */
  first?: string;
  fleet: Fleet;
}

function pageFiles(): [path: string, content: Content][] {
  const built = (name: string): string => readFileSync(join(packageRoot, "dist/src/ui/client", name), "utf8");
  const style = `${built("style.css")}@media (prefers-color-scheme: dark) {\n${DARK_FIGURES}\n}\n`;
  return [
    ["/", { type: "text/html", body: built("index.html") }],
    ["/main.js", { type: "text/javascript", body: built("main.js") }],
    ["/style.css", { type: "text/css", body: style }],
    ["/figures.ttf", { type: "font/ttf", body: readFileSync(FONT_FILE) }],
  ];
}

function overview(store: Store, name: string | undefined, { workers, problem }: Fleet): Overview {
  const sweeps = store.sweepNames();
  if (!sweeps.includes(name ?? sweeps[0])) return { sweeps, status: null };
  const status = store.status(name, workers);
  const isBehind = status.state === "detached" && problem !== undefined;
  const notice = isBehind ? `This sweep has no coordinator, and may have gone on since. ${problem}` : undefined;
  return { sweeps, status, revision: versionOf(store, name), notice };
}

/** `fields` names the keys that are wanted, since the step metrics take long to find. */
function trialList({ store, reading, query }: Request, readings: Readings): Partial<TrialList> {
  const { experiments } = reading.results.sweep;
  const parts: { [Key in keyof TrialList]: () => TrialList[Key] } = {
    goals: () => [...new Map(experiments.flatMap(({ metric }) => (metric ? [[metric.name, metric]] : []))).values()],
    stepMetrics: () => readings.stepMetrics(store, reading),
    experiments: () =>
      experiments.map(({ name, metric, objectives, seed_parameter }) => ({ name, metric, objectives, seed_parameter })),
    trials: reading.trials,
  };
  const wanted = query.get("fields")?.split(",") ?? Object.keys(parts);
  return Object.fromEntries(
    Object.entries(parts).flatMap(([key, read]) => (wanted.includes(key) ? [[key, read()]] : [])),
  );
}

function command(request: Request): RunCommand | null {
  const { store, reading, query } = request;
  const prefix = query.get("trial");
  const id = prefix ? store.trial(prefix).id : (query.get("configuration") ?? "");
  const place = reading.get(id);
  return commandFor(
    request,
    place,
    place.configuration.trials.find((trial) => trial.id === id),
  );
}

async function report(store: Store, query: URLSearchParams, sweep?: string): Promise<Content> {
  const results = store.results(sweep, { at: versionIn(query, "at") });
  return { type: "text/html", body: await reportPage(results, modulesFolder(results.sweep, store.dir)) };
}

export function routesFor({ dir, first, fleet }: Source): Map<string, Route> {
  const readings = new Readings();
  // Opening the store for each request picks up a database that is made, or replaced, while the page is open.
  const fromStore =
    (answer: (store: Store, query: URLSearchParams, sweep?: string) => Content | Promise<Content>): Route =>
    (query) =>
      withStore(dir, { readOnly: true }, (store) => answer(store, query, query.get("sweep") || first));
  const fromResults = (answer: (request: Request) => Content | Promise<Content>): Route =>
    fromStore((store, query, sweep) => {
      const reading = readings.of(store, sweep, versionIn(query, "at"), query.get("revision") || undefined);
      return answer({ store, reading, query });
    });
  const trialOf = (query: URLSearchParams): string => query.get("trial") ?? "";
  const routes: Record<string, Route> = {
    overview: fromStore((store, _, sweep) => json(overview(store, sweep, fleet))),
    trials: fromResults((request) => json(trialList(request, readings))),
    configurations: fromResults(({ reading }) => json(reading.configurations())),
    best: fromResults((request) => json(outcomesOf(request))),
    command: fromResults((request) => json(command(request))),
    versions: fromResults((request) => json(listVersions(request))),
    difference: fromResults((request) => json(differenceOf(request))),
    resources: fromStore((store, query) => json(query.getAll("trial").map((id) => useOf(store, store.trial(id).id)))),
    log: fromStore((store, query) => ({ type: "text/plain", body: logTail(store, trialOf(query)) })),
    files: fromStore((store, query) =>
      json(Object.fromEntries(query.getAll("trial").map((id) => [id, outputFiles(store, id)]))),
    ),
    file: fromStore((store, query) => outputFile(store, trialOf(query), query.get("path") ?? "")),
  };
  for (const [name, draw] of Object.entries(DRAWERS))
    routes[name] = fromResults((request) => drawFigure(draw, request));
  return new Map<string, Route>([
    ...pageFiles().map(([path, content]): [string, Route] => [path, () => content]),
    ...Object.entries(routes).map(([name, route]): [string, Route] => [`/api/${name}`, route]),
    ["/report", fromStore(report)],
  ]);
}
