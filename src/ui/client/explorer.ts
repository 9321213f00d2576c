// The views that share one filter and one metric: the table, the parallel coordinates and the learning curves.
import { distinct } from "../../report/collections.js";
import { count } from "../../report/wording.js";
import type { TrialList, TrialSummary } from "../api.js";
import { type Axis, axisOf } from "./axes.js";
import { byId, html, setOptions } from "./dom.js";
import { Feed } from "./fetching.js";
import { type Field, factField, metricField, namesIn, parameterField, sortBy, varyingFields } from "./fields.js";
import { parseFilter } from "./filter.js";
import { ParallelCoordinates } from "./parallel.js";
import { drawTable, type Sorting } from "./table.js";

const PAGE_ROWS = 50;
const MOST_CURVES = 8;
const MOST_METRIC_COLUMNS = 6;

export class Explorer {
  private list: TrialList = { goals: [], stepMetrics: [], trials: [] };
  private columns: Field[] = [];
  private searchable: Field[] = [];
  private axes: Axis[] = [];
  private shown: TrialSummary[] = [];
  private chosenMetric: string | undefined;
  private chosenSorting: Sorting | undefined;
  private page = 0;
  private readonly ticked = new Set<string>();
  private readonly curves = new Feed("/api/curves");
  private readonly parallel = new ParallelCoordinates(() => this.refilter());
  private readonly filter = byId<HTMLInputElement>("filter");
  private readonly metrics = byId<HTMLSelectElement>("metric");

  /** `onChange` is called when the curves need drawing again. */
  constructor(private readonly onChange: () => void) {
    this.filter.oninput = () => this.refilter();
    this.metrics.onchange = () => {
      this.chosenMetric = this.metrics.value;
      this.setTrials(this.list);
      onChange();
    };
    byId("clear").onclick = () => {
      this.filter.value = "";
      this.parallel.clear();
      this.ticked.clear();
      this.refilter();
    };
    byId("previous").onclick = () => this.turnPage(-1);
    byId("next").onclick = () => this.turnPage(1);
    byId("trials").addEventListener("click", ({ target }) => this.act((target as HTMLElement).dataset));
    addEventListener("resize", () => this.draw());
  }

  get trials(): TrialSummary[] {
    return this.list.trials;
  }

  setTrials(list: TrialList): void {
    this.list = list;
    const { trials, goals, stepMetrics } = list;
    const reported = namesIn(trials, "metrics");
    const selecting = goals.map(({ name }) => name);
    const metrics = distinct([...selecting, ...reported, ...stepMetrics]);
    const firstReported = metrics.find((name) => reported.includes(name));
    setOptions(this.metrics, metrics, this.chosenMetric ?? firstReported ?? metrics[0] ?? "");

    const metric = this.metrics.value;
    const varying = varyingFields(trials);
    const experiment = trials.some((trial) => trial.experiment !== trials[0].experiment)
      ? [factField("experiment")]
      : [];
    const scores = distinct([metric, ...(metrics.length <= MOST_METRIC_COLUMNS ? metrics : selecting)]).filter(Boolean);
    this.columns = [
      factField("id"),
      ...experiment,
      factField("state"),
      ...scores.map(metricField),
      ...varying,
      ...(["seed", "seconds", "worker"] as const).map(factField),
    ];
    this.searchable = [
      ...namesIn(trials, "params").map(parameterField),
      ...metrics.map(metricField),
      ...(["id", "experiment", "state", "seed", "seconds", "attempts", "worker", "device", "error"] as const).map(
        factField,
      ),
    ];
    const inputs = [...experiment, ...varying];
    this.axes = [...(inputs.length > 0 ? inputs : [factField("seed")]), metricField(metric)].map((field) =>
      axisOf(field, trials),
    );
    this.draw();
  }

  /** The ticked trials or, with none ticked, those that are running and then the top of the table. */
  async drawCurves(): Promise<void> {
    const metric = this.metrics.value;
    const running = this.shown.filter(({ state }) => state === "running");
    const scored = this.shown.filter(({ metrics }) => metric in metrics);
    const automatic = [...running, ...(scored.length > 0 ? scored : this.shown).slice(0, MOST_CURVES)].map(
      ({ id }) => id,
    );
    const ids = this.ticked.size > 0 ? [...this.ticked].slice(-MOST_CURVES) : distinct(automatic).slice(0, MOST_CURVES);
    byId("curves-note").textContent =
      this.ticked.size > 0
        ? `the last ${count(ids.length, "trial")} ticked`
        : "running trials, then the top of the table";

    const frame = byId("curves");
    const drawing = await this.curves.next([
      ["metric", metric],
      ["width", `${frame.clientWidth}`],
      ...ids.map((id) => ["trial", id]),
    ]);
    if (drawing === undefined) return;
    frame.replaceChildren(
      drawing === ""
        ? html("p", { class: "soft" }, "These trials have no steps with this metric.")
        : new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement,
    );
  }

  private get lowIsBest(): boolean {
    const metric = this.metrics.value;
    const goal = this.list.goals.find(({ name }) => name === metric)?.goal;
    return goal === undefined ? /loss|err/i.test(metric) : goal === "minimize";
  }

  private get sorting(): Sorting {
    return this.chosenSorting ?? { key: metricField(this.metrics.value).key, descending: !this.lowIsBest };
  }

  private act({ sort, tick }: DOMStringMap): void {
    if (sort !== undefined) {
      this.chosenSorting = { key: sort, descending: sort === this.sorting.key && !this.sorting.descending };
      this.refilter();
    } else if (tick !== undefined) {
      if (!this.ticked.delete(tick)) this.ticked.add(tick);
      this.onChange();
    }
  }

  private turnPage(by: number): void {
    this.page += by;
    this.drawPage();
  }

  private refilter(): void {
    this.page = 0;
    this.draw();
    this.onChange();
  }

  private draw(): void {
    const tests = [...parseFilter(this.filter.value, this.searchable), ...this.parallel.tests(this.axes)];
    const kept = this.trials.filter((trial) => tests.every((test) => test(trial)));
    const field = this.columns.find(({ key }) => key === this.sorting.key);
    this.shown = field ? sortBy(kept, field, this.sorting.descending) : kept;
    this.drawPage();
    this.parallel.draw(this.shown, this.axes, this.lowIsBest);
  }

  private drawPage(): void {
    const { length } = this.shown;
    const last = Math.max(0, Math.ceil(length / PAGE_ROWS) - 1);
    this.page = Math.min(this.page, last);
    const start = this.page * PAGE_ROWS;
    const rows = this.shown.slice(start, start + PAGE_ROWS);
    const range = last > 0 ? `${start + 1}–${start + rows.length} of ` : "";
    const filtered = length < this.trials.length ? `, filtered from ${this.trials.length.toLocaleString("en-US")}` : "";
    byId("shown").textContent = `${range}${count(length, "trial")}${filtered}`;
    byId<HTMLButtonElement>("previous").disabled = this.page === 0;
    byId<HTMLButtonElement>("next").disabled = this.page === last;
    drawTable(rows, this.columns, this.sorting, this.ticked);
  }
}
