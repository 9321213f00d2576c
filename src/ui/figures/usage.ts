// Where the hours went: what trials used of their machines, and what each worker ran when.
import { chartOf, type Series } from "../../report/figures/chart.js";
import { timeUnit } from "../../report/figures/history.js";
import { distinctLabels, inHouseStyle, tooltips } from "../../report/figures/style.js";
import { count, formatDuration } from "../../report/wording.js";
import { distinct, extentOf, groupBy, own } from "../../support/collections.js";
import { InputError } from "../../support/errors.js";
import type { AttemptUsage, UsageSample } from "../../task/usage.js";
import type { Resource } from "../api.js";
import { MOST_CURVES } from "../view/view.js";
import { labelsOf, namedTrials } from "./curves.js";
import type { Drawn, FigureRequest } from "./drawer.js";

const MOST_WORKERS = 60;
/** With more attempts than this, neighbours that ended alike are drawn as one. */
const MOST_BARS = 1500;
const BAR_PIXELS = 18;

const RESOURCES: Record<Resource, { title: string; unit: number }> = {
  cpu: { title: "CPU (cores)", unit: 1 },
  memory: { title: "memory (GB)", unit: 2 ** 30 },
  cardBusy: { title: "card busy (%)", unit: 0.01 },
  cardMemory: { title: "card memory (GB)", unit: 2 ** 30 },
};

const INTERRUPTED = "interrupted";
const STATE_COLOURS: Record<string, string> = {
  completed: "#0072b2",
  pruned: "#56b4e9",
  paused: "#cc79a7",
  failed: "#d55e00",
  running: "#e69f00",
  [INTERRUPTED]: "#777777",
};

/** A trial's attempts follow each other, without the waits between them. */
function samplesOf(attempts: AttemptUsage[]): UsageSample[] {
  let spent = 0;
  return attempts.flatMap(({ seconds, samples }) => {
    const start = spent;
    spent += seconds;
    return samples.map((sample) => ({ ...sample, t: start + sample.t }));
  });
}

export function usageFigure(request: FigureRequest): Drawn {
  const { store, query, frame } = request;
  const resource = (query.get("resource") ?? "cpu") as Resource;
  const { title, unit } = own(RESOURCES, resource) ?? {};
  if (!title || !unit) throw new InputError(`resource must be one of ${Object.keys(RESOURCES).join(", ")}.`);
  const rows = namedTrials(request).slice(0, MOST_CURVES);
  const measured = rows.map(({ id }) =>
    samplesOf(store.usage.of(id)).filter((sample) => sample[resource] !== undefined),
  );
  const { name: timeName, seconds: time } = timeUnit(extentOf(measured.flat().map(({ t }) => t))[1]);
  const series = labelsOf(rows, frame).flatMap((label, index): Series[] => {
    const points = measured[index].map((sample) => {
      const y = Number(sample[resource]) / unit;
      return { x: sample.t / time, y, low: y, high: y };
    });
    return points.length === 0 ? [] : [{ form: points.length > 1 ? "line" : "dots", points, index, label }];
  });
  if (series.length === 0) return { notes: ["Nothing was measured. That takes an attempt of a second or more."] };
  const plot = { series, xTitle: `running time (${timeName})`, yTitle: title, withoutLegend: rows.length === 1 };
  return { chart: chartOf({ ...frame, ...plot, kind: "steps" }), notes: [] };
}

interface Bar {
  worker: string;
  trial: string;
  state: string;
  /** In seconds since 1970. */
  start: number;
  end: number;
}

function joined(bars: Bar[], gap: number): Bar[] {
  return [...groupBy(bars, ({ worker, state }) => `${state} ${worker}`).values()].flatMap((alike) => {
    const runs: Bar[] = [];
    for (const bar of alike) {
      const last = runs.at(-1);
      if (last && bar.start - last.end < gap) Object.assign(last, { trial: "", end: Math.max(last.end, bar.end) });
      else runs.push({ ...bar });
    }
    return runs;
  });
}

/** Takes out the long stretches in which nothing ran, such as the night between two runs. */
function withoutBreaks(bars: Bar[]): { bars: Bar[]; skipped: number } {
  const gaps = new Map<Bar, number>();
  let reached = bars[0].start;
  for (const bar of bars) {
    gaps.set(bar, Math.max(0, bar.start - reached));
    reached = Math.max(reached, bar.end);
  }
  const active = reached - bars[0].start - [...gaps.values()].reduce((sum, gap) => sum + gap, 0);
  let skipped = 0;
  const moved = [...gaps].map(([bar, gap]) => {
    if (gap > active) skipped += gap - active / 50;
    return { ...bar, start: bar.start - bars[0].start - skipped, end: bar.end - bars[0].start - skipped };
  });
  return { bars: moved, skipped };
}

export function timelineFigure({ store, reading, view, frame }: FigureRequest): Drawn {
  const { sweep, trials } = reading.results;
  const chosen = trials.filter(({ experiment }) => experiment === (view.experiment || experiment));
  const states = new Map(chosen.map(({ id, state }) => [id, state]));
  const attempts = view.at
    ? [...states.keys()]
        .flatMap((trial) => store.usage.of(trial).map((attempt) => ({ ...attempt, trial })))
        .sort((a, b) => a.startedAt - b.startedAt)
    : store.usage.timeline(sweep.name).filter(({ trial }) => states.has(trial));
  if (attempts.length === 0) return { notes: ["No attempt has been measured here. An imported trial has no times."] };
  const lasts = new Map(attempts.map((attempt) => [attempt.trial, attempt]));
  const { bars: all, skipped } = withoutBreaks(
    attempts.map((attempt): Bar => {
      const { trial, worker, startedAt, seconds } = attempt;
      const state = lasts.get(trial) === attempt ? (states.get(trial) as string) : INTERRUPTED;
      return {
        worker,
        trial,
        state: state in STATE_COLOURS ? state : INTERRUPTED,
        start: startedAt / 1000,
        end: startedAt / 1000 + seconds,
      };
    }),
  );
  const names = distinct(all.map(({ worker }) => worker)).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const workers = names.slice(0, MOST_WORKERS);
  // A saved figure may be published, so it names no host.
  const labels = frame.screenWidth ? distinctLabels(workers) : workers.map((_, at) => `worker-${at + 1}`);
  const span = extentOf(all.map(({ end }) => end))[1];
  const drawn = all.filter(({ worker }) => workers.includes(worker));
  const { name: timeName, seconds: time } = timeUnit(span);
  const values = (drawn.length > MOST_BARS ? joined(drawn, span / 300) : drawn).map((bar) => ({
    ...bar,
    worker: labels[workers.indexOf(bar.worker)],
    start: bar.start / time,
    end: bar.end / time,
    unit: timeName,
    ...(frame.screenWidth && {
      tip: `${bar.trial || "several trials"}\n${bar.state}, ${formatDuration(bar.end - bar.start)}`,
    }),
  }));
  const domain = Object.keys(STATE_COLOURS).filter((state) => values.some((bar) => bar.state === state));
  const chart = inHouseStyle(frame, {
    height: Math.max(3, workers.length) * BAR_PIXELS,
    data: { values },
    mark: { type: "bar", stroke: "white", strokeWidth: drawn.length > MOST_BARS ? 0 : 0.5 },
    encoding: {
      x: {
        field: "start",
        type: "quantitative",
        scale: { nice: false },
        axis: { title: `time (${timeName})`, tickCount: 6 },
      },
      x2: { field: "end" },
      y: { field: "worker", type: "nominal", scale: { domain: labels }, axis: { title: null, labelLimit: 240 } },
      color: {
        field: "state",
        scale: { domain, range: domain.map((state) => STATE_COLOURS[state]) },
        legend: { title: null },
      },
      ...tooltips(frame),
    },
  });
  const notes = [
    "Each bar is one attempt at a trial.",
    skipped > 0 && `Left out: ${formatDuration(skipped)} in which nothing ran.`,
    names.length > workers.length && `Left out: ${count(names.length - workers.length, "worker")}.`,
  ];
  return { chart, notes: notes.filter((note) => note !== false) };
}
