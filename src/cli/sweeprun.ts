// The process behind python/sweeprun/. It takes one request as a line of JSON, and answers in lines of JSON. The end of
// its input interrupts a run.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { deserialize, serialize } from "node:v8";
import { gunzipSync, gzipSync } from "node:zlib";
import { oneLine, plural } from "../coordinator/format.js";
import { type BestConfiguration, bestIn } from "../coordinator/manage.js";
import type { RunSummary } from "../coordinator/run.js";
import { framesOf } from "../python/frames.js";
import { functionSweep, type PackedFunction } from "../python/function.js";
import { tracebackOf } from "../python/traceback.js";
import type { SweepRecord } from "../store/records.js";
import { DEFAULT_DIR, withStore } from "../store/store.js";
import { InputError } from "../support/errors.js";
import { onShutdown } from "../support/machine/signals.js";
import { asOverrides, keywordOf, readKeywords } from "./keywords.js";
import { createProgress, type Progress, statusLines } from "./progress.js";
import { followRun } from "./run.js";

const ROWS_A_LINE = 5000;

interface RunRequest {
  keywords: Record<string, string>;
  file?: string;
  function?: PackedFunction;
}

interface Request {
  notebook: boolean;
  run?: RunRequest;
  load?: { name: string | null; dir: string | null };
  /** The `stored` of an earlier answer. */
  report?: string;
}

async function send(event: { event: string } & Record<string, unknown>): Promise<void> {
  if (!process.stdout.write(`${JSON.stringify(event)}\n`)) await once(process.stdout, "drain");
}

/** A line for each trial would bury the cell, so they give way to one output that is redrawn. */
function notebookProgress(): Progress {
  return {
    notify: (message) => void (/^\[\d+\/\d+\] (?!failed)/.test(message) || console.error(message)),
    show: (status) => void send({ event: "progress", text: statusLines(status).join("\n") }),
    close() {},
  };
}

/** Its index, or why there is none. */
function leaderOf(winners: BestConfiguration[], { name, experiments }: SweepRecord): number | string {
  if (winners.length === 0) return `${name} has no best configuration. That takes a metric, and a trial that has it.`;
  const records = experiments.filter((record) => winners.some(({ experiment }) => experiment === record.name));
  const { metric } = records[0];
  const areAlike = records.every((one) => !one.objectives && JSON.stringify(one.metric) === JSON.stringify(metric));
  if (winners.length === 1) return 0;
  if (!metric || !areAlike) return `${name} has several metrics, so no one configuration is best. See \`winners\`.`;
  const losses = winners.map(({ metrics }) => (metric.goal === "minimize" ? 1 : -1) * metrics[metric.name]);
  return losses.indexOf(Math.min(...losses));
}

async function load(name: string | undefined, dir: string): Promise<object> {
  const [results, winners] = await withStore(dir, { readOnly: true }, (store) => {
    return [store.results(name), bestIn(store, name)] as const;
  });
  const frames = framesOf(results.trials);
  for (const [table, frame] of Object.entries(frames)) {
    const rows: unknown[] = [];
    for (const row of frame.rows) {
      if (rows.push(row) === ROWS_A_LINE) await send({ event: "rows", table, rows: rows.splice(0) });
    }
    await send({ event: "rows", table, rows });
  }
  return {
    name: results.sweep.name,
    winners,
    leader: leaderOf(winners, results.sweep),
    trials: { columns: frames.trials.columns },
    curves: { columns: frames.curves.columns },
    // The report is drawn when it is asked for, and by then another run may have changed the sweep.
    stored: gzipSync(serialize({ results, dir }), { level: 1 }).toString("base64"),
  };
}

async function report(stored: string): Promise<object> {
  const { results, dir } = deserialize(gunzipSync(Buffer.from(stored, "base64")));
  const [{ reportPage }, { modulesFolder }] = await Promise.all([
    import("../report/files.js"),
    import("../report/modules.js"),
  ]);
  return { html: await reportPage(results, modulesFolder(results.sweep, dir)) };
}

async function failureOf({ trials, errors, halts }: RunSummary, dir: string): Promise<object | undefined> {
  if (errors.length === 0) return halts.length > 0 ? { message: halts.join("\n"), traceback: "" } : undefined;
  const [{ example, error }] = errors;
  const traceback = await withStore(dir, { readOnly: true }, (store) => tracebackOf(store.logFile(example)));
  const count = `${trials.failed} of ${plural(trials.total, "trial")} failed`;
  const advice = "The error's `results` has the other trials, and retry_failed=True runs the failed ones again.";
  return { message: `${count}. ${advice}\n\nTrial ${example}:\n${traceback || oneLine(error)}`, traceback };
}

async function run(request: RunRequest, notebook: boolean, signal: AbortSignal): Promise<object> {
  const { options, keys } = readKeywords(request.keywords);
  const described = request.function
    ? await functionSweep(request.function, keys)
    : { set: [...(options.set ?? []), ...asOverrides(keys)] };
  const display = notebook ? notebookProgress() : createProgress(process.stderr);
  const { summary, counts } = await followRun(
    { file: request.file ?? "" },
    { ...options, ...described, signal },
    display,
  );
  if (signal.aborted) {
    console.error("Interrupted. Finished trials are stored, and the same call carries on.");
    // A download that the task had begun cannot be called off.
    process.exit();
  }
  if (notebook) await send({ event: "progress", text: counts });
  else console.error(counts);
  const dir = options.dir as string;
  return { ...(await load(summary.sweep, dir)), failure: await failureOf(summary, dir) };
}

function answerTo(request: Request, signal: AbortSignal): Promise<object> {
  if (request.run) return run(request.run, request.notebook, signal);
  if (request.report) return report(request.report);
  return load(request.load?.name ?? undefined, request.load?.dir ?? (process.env.SWEEP_DIR || DEFAULT_DIR));
}

const interruption = new AbortController();
const input = createInterface({ input: process.stdin }).on("close", () => interruption.abort("SIGINT"));
onShutdown((signal) => interruption.abort(signal));
// Python may have been killed, and the run must still wind down.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => interruption.abort("SIGINT"));
const request: Request = JSON.parse((await once(input, "line"))[0]);
try {
  await send({ event: "answer", answer: await answerTo(request, interruption.signal) });
} catch (error) {
  if (!(error instanceof InputError || (error instanceof Error && "syscall" in error))) throw error;
  const keyword = error instanceof InputError ? keywordOf(error, request.run?.keywords ?? {}) : undefined;
  await send({ event: "error", keyword, reason: keyword ? (error as InputError).reason : error.message });
}
