// Learning curves: one line for each trial, or the mean of each configuration.
import { chartOf, type Series } from "../../report/figures/chart.js";
import { curveNotes, overSteps, withAncestors } from "../../report/figures/curves.js";
import type { Frame } from "../../report/figures/style.js";
import { count } from "../../report/wording.js";
import { choiceOf } from "../../scoring/selection.js";
import type { TrialRecord } from "../../store/records.js";
import type { Request } from "../reading.js";
import { splitterOf } from "../view/differences.js";
import { factField, formatterOf, inputsOf } from "../view/fields.js";
import { type Row, rowsWithIds, shortId, trialRows } from "../view/rows.js";
import { MOST_CURVES } from "../view/view.js";
import type { Drawn, FigureRequest } from "./drawer.js";

const LONGEST_SETTINGS = 40;
/** On a screen the legend stands beside the plot, and gets a character of settings for this many pixels of width. */
const PIXELS_A_CHARACTER = 30;

const lastPart = (name: string): string => name.slice(name.lastIndexOf(".") + 1);

/** Each row's id, with the settings in which the rows differ if those are short. */
export function labelsOf(rows: Row[], { screenWidth }: Frame): string[] {
  const inputs = inputsOf(rows);
  const repeats = [factField("seed"), factField("fold")].filter(({ of }) =>
    rows.some((row) => of(row) !== of(rows[0])),
  );
  const printers = [...inputs, ...repeats].map((field) => {
    const format = formatterOf(field, rows);
    const split = splitterOf(rows.map((row) => format(field.of(row))));
    const isPlain = inputs.filter(({ name }) => lastPart(name) === lastPart(field.name)).length === 1;
    const prefix = field.key === "fact:experiment" ? "" : `${isPlain ? lastPart(field.name) : field.name}=`;
    return (row: Row) => (field.of(row) === undefined ? [] : prefix + split(format(field.of(row))).join(""));
  });
  const settings = rows.map((row) => printers.flatMap((print) => print(row)).join(" "));
  const areShort = settings.every(
    ({ length }) => length <= (screenWidth ? screenWidth / PIXELS_A_CHARACTER : LONGEST_SETTINGS),
  );
  return rows.map(({ id, experiment, state }, at) => {
    const about = areShort ? settings[at] : inputs[0]?.key === "fact:experiment" && experiment;
    return [shortId(id), about, state !== "completed" && `(${state})`].filter(Boolean).join(" ");
  });
}

/** The trials that a request names by the start of their ids. They may be another sweep's. */
export function namedTrials({ store, reading, query }: Request): Row[] {
  return query.getAll("trial").map((prefix) => {
    const [listed] = reading.find(prefix) ? rowsWithIds(reading.rows.trials(), [prefix]) : [];
    if (listed) return listed;
    const trial = store.trial(prefix);
    return trialRows({ experiments: [], trials: [{ ...trial, configuration: trial.id }] })[0];
  });
}

function trialsOf({ store, reading }: Request, { kind, id }: Row): TrialRecord[] {
  const place = reading.find(id);
  if (!place) return [store.trial(id)];
  const { experiment, configuration } = place;
  const counted = (): TrialRecord[] => choiceOf(experiment, configuration)?.trials ?? configuration.trials;
  const trials = kind === "trial" ? configuration.trials.filter((trial) => trial.id === id) : counted();
  return withAncestors(experiment, { configuration, trials })
    .filter(({ seed, fold }) => trials.some((trial) => trial.seed === seed && trial.fold === fold))
    .map((trial) => ({ ...trial, steps: store.trials.steps(trial.id) }));
}

export function curvesFigure(request: FigureRequest): Drawn {
  const { reading, query, view, frame } = request;
  const ids = query.getAll("configuration");
  const means = ids.length > 0 ? rowsWithIds(reading.rows.configurations(), ids) : [];
  const asked = [...namedTrials(request), ...means];
  const rows = asked.slice(0, MOST_CURVES);
  const series = labelsOf(rows, frame)
    .map((label, index): Series => ({ ...overSteps(trialsOf(request, rows[index]), view.metric), index, label }))
    .filter(({ points, tails, gaps }) => points.length > 0 || tails?.length || gaps?.length);
  if (series.length === 0) return { notes: [`There are no steps with ${view.metric || "a metric"} to draw.`] };
  const lacking = rows.length - series.length;
  const notes = [
    means.length > 0 && "Each line is a mean, in a band from the lowest to the highest trial.",
    ...curveNotes(series),
    rows.some(({ generation }) => generation) && "A member's line starts with its ancestors' steps.",
    lacking > 0 && `Left out: ${count(lacking, "row")} with no steps of ${view.metric}.`,
    rows.length < asked.length && `The first ${MOST_CURVES} of ${asked.length} are drawn.`,
  ];
  return {
    chart: chartOf({ ...frame, kind: "steps", series, xTitle: "step", yTitle: view.metric }),
    notes: notes.filter((note) => note !== false),
  };
}
