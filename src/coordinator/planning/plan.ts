// Turns the searches' proposals into trials, and tells the searches what the store knows of each, old or new.
// It touches no queue, and writes only in `save`, which a dry run leaves out.
import type { Proposal, Verdict } from "../../search/search.js";
import type { Member } from "../../store/sweeps.js";
import { isFinished, type NewTrial, type TrialStanding } from "../../store/trials.js";
import type { PreparedTrial } from "../../task/task.js";
import { metricOf, prepare } from "./experiments.js";
import { identify } from "./identity.js";
import type { PlanContext, ResumedSearch } from "./resume.js";

/** How a trial stood when this run first needed it. `skipped` is a missing one that `--retry-failed` passes over. */
export type Origin = "reused" | "new" | "underway" | "pruned" | "failed" | "skipped";

export interface PlannedTrial extends NewTrial {
  trainingId: string;
  prepared: PreparedTrial;
  origin: Origin;
  /** One for each experiment that has the trial. */
  entries: Entry[];
}

export interface Entry extends Member {
  planned: PlannedTrial;
  lane: Lane;
  proposal: Proposal;
  /** The last step that the search has seen. */
  observed?: number;
  verdict?: Verdict;
}

interface Lane extends ResumedSearch {
  entries: Entry[];
  byConfiguration: Entry[][];
  /** Entries without a verdict. */
  open: number;
}

function nothingUnsaved(): { trials: PlannedTrial[]; entries: Entry[]; pruned: Entry[]; retried: Set<string> } {
  return { trials: [], entries: [], pruned: [], retried: new Set() };
}

export class Plan {
  readonly lanes: Lane[];
  readonly trials = new Map<string, PlannedTrial>();
  /** The trials that a search is waiting for. */
  readonly wanted = new Map<string, PlannedTrial>();
  /** Called when a trial joins or leaves `wanted`. */
  onChange: (trial: PlannedTrial) => void = () => {};
  /** Called for a verdict that this run had to wait for. */
  onVerdict: (entry: Entry, standing?: TrialStanding) => void = () => {};
  private unsaved = nothingUnsaved();

  constructor(
    readonly context: PlanContext,
    searches: ResumedSearch[],
  ) {
    this.lanes = searches.map((search) => ({ ...search, entries: [], byConfiguration: [], open: 0 }));
  }

  /** Asks until the searches have nothing to add. Room goes to the one with the fewest trials out. */
  async extend(capacity: number): Promise<void> {
    for (let asking = true; asking; ) {
      asking = false;
      for (const lane of this.lanes.toSorted((a, b) => a.open - b.open)) {
        const proposals = lane.search.ask(this.wanted.size < capacity && !this.context.retryFailed ? 1 : 0);
        if (proposals.length === 0) continue;
        await this.admit(lane, proposals);
        asking = true;
      }
    }
  }

  /** Takes a change that any coordinator has stored. */
  absorb(standing: TrialStanding): void {
    const trial = this.trials.get(standing.id);
    for (const entry of trial?.entries ?? []) {
      if (entry.verdict) continue;
      if (isFinished(standing)) this.conclude(entry, standing);
      else this.observe(entry);
    }
  }

  cancel(): void {
    for (const trial of [...this.wanted.values()]) {
      this.wanted.delete(trial.id);
      this.onChange(trial);
    }
  }

  save(): void {
    const { store, spec } = this.context;
    const { trials, entries, pruned, retried } = this.unsaved;
    if (entries.length + pruned.length === 0) return;
    store.database.write(() => {
      store.trials.add(trials);
      for (const id of retried) store.trials.retry(id);
      for (const entry of entries) store.sweeps.add(spec.name, entry);
      for (const entry of pruned) store.sweeps.prune(spec.name, entry);
    });
    this.unsaved = nothingUnsaved();
  }

  private async admit(lane: Lane, proposals: Proposal[]): Promise<void> {
    const { task, store, usesRedis } = this.context;
    const entries: Entry[] = [];
    let previous: { configuration: number; prepared: PreparedTrial } | undefined;
    for (const proposal of proposals) {
      const { configuration, params } = proposal;
      if (previous?.configuration !== configuration) {
        previous = { configuration, prepared: await prepare(task, lane.experiment, params) };
      }
      entries.push(this.enter(lane, proposal, previous.prepared));
    }
    store.database.read(() => {
      const working = store.runs.list().flatMap(({ id, alive }) => (alive || usesRedis ? [id] : []));
      const standings = entries.map((entry) => this.lookUp(entry, working));
      // Whole curves go first, so that early stopping judges the partial ones by all that is known.
      for (const [index, standing] of standings.entries()) {
        if (standing?.state === "completed" && !lane.pruned.has(standing.id)) this.conclude(entries[index], standing);
      }
      for (const [index, entry] of entries.entries()) this.place(entry, standings[index]);
    });
  }

  private enter(lane: Lane, proposal: Proposal, prepared: PreparedTrial): Entry {
    const { task, paths } = this.context;
    const { seed } = proposal;
    const experiment = lane.experiment.name;
    const metric = metricOf(task, lane.experiment, proposal.params);
    const { id, trainingId } = identify(task, prepared, seed, metric);
    const params = paths.hide(proposal.params);
    const { sources, steps: expectedSteps } = prepared;
    const known = this.trials.get(id);
    const planned: PlannedTrial = known ?? {
      id,
      trainingId,
      task,
      experiment,
      params,
      seed,
      metric,
      sources,
      expectedSteps,
      prepared,
      origin: "new",
      entries: [],
    };
    const entry: Entry = { experiment, position: lane.entries.length, trial: id, params, planned, lane, proposal };
    if (!known) this.trials.set(id, planned);
    // A pushed-to array keeps room to spare, which adds up over a large grid.
    planned.entries = planned.entries.concat(entry);
    const siblings = lane.byConfiguration[proposal.configuration];
    if (siblings) siblings.push(entry);
    else lane.byConfiguration[proposal.configuration] = [entry];
    lane.entries.push(entry);
    lane.open++;
    this.unsaved.entries.push(entry);
    return entry;
  }

  /** Undefined for a trial that starts from nothing. */
  private lookUp(entry: Entry, working: number[]): TrialStanding | undefined {
    const trial = entry.planned;
    const standing = this.context.store.trials.standing(trial.id);
    if (trial.entries[0] !== entry) return this.unsaved.retried.has(trial.id) ? undefined : standing;
    if (standing?.state === "failed" && this.context.retryFailed) {
      this.unsaved.retried.add(trial.id);
      return undefined;
    }
    if (!standing) this.unsaved.trials.push(trial);
    if (standing?.state === "completed") trial.origin = "reused";
    else if (standing?.state === "failed") trial.origin = "failed";
    else if (standing?.owner && working.includes(standing.owner)) trial.origin = "underway";
    else if (this.context.retryFailed) trial.origin = "skipped";
    return standing;
  }

  private place(entry: Entry, standing: TrialStanding | undefined): void {
    if (entry.verdict) return;
    const trial = entry.planned;
    if (entry.lane.pruned.has(trial.id)) this.prune(entry);
    else if (standing?.state === "failed") this.conclude(entry, standing);
    else if (standing) this.observe(entry);
    if (entry.verdict || trial.origin === "skipped" || this.wanted.has(trial.id)) return;
    if (trial.origin === "pruned") trial.origin = "new";
    this.wanted.set(trial.id, trial);
    this.onChange(trial);
  }

  /** Shows the search the steps that it has not seen, and prunes what it says. */
  private observe(entry: Entry): void {
    const { spec, store } = this.context;
    const { metric } = entry.planned;
    if (!spec.earlyStopping || !metric) return;
    for (const { step, metrics } of store.trials.steps(entry.trial, entry.observed)) {
      entry.observed = step;
      if (!Object.hasOwn(metrics, metric.name)) continue;
      for (const { configuration, seed } of entry.lane.search.observe(entry.proposal, step, metrics[metric.name])) {
        const loser = entry.lane.byConfiguration[configuration]?.find(({ proposal }) => proposal.seed === seed);
        if (!loser || loser.verdict || loser.stopped) continue;
        const standing = store.trials.standing(loser.trial);
        if (!standing || !isFinished(standing)) this.prune(loser);
      }
    }
  }

  private prune(entry: Entry): void {
    const trial = entry.planned;
    entry.stopped = "pruned";
    this.observe(entry);
    this.unsaved.pruned.push(entry);
    if (!this.wanted.has(trial.id) && trial.entries.length === 1 && trial.origin !== "reused") trial.origin = "pruned";
    this.tell(entry, { state: "pruned", value: this.context.store.trials.value(trial.id, trial.metric) });
  }

  private conclude(entry: Entry, standing: TrialStanding): void {
    this.observe(entry);
    if (standing.state === "failed") this.tell(entry, { state: "failed", value: null }, standing);
    else {
      const value = this.context.store.trials.value(entry.trial, entry.planned.metric);
      this.tell(entry, { state: "completed", value }, standing);
    }
  }

  private tell(entry: Entry, verdict: Verdict, standing?: TrialStanding): void {
    const trial = entry.planned;
    entry.verdict = verdict;
    entry.lane.open--;
    entry.lane.search.tell(entry.proposal, verdict);
    if (!this.wanted.has(trial.id)) return;
    if (trial.entries.every((other) => other.verdict)) {
      this.wanted.delete(trial.id);
      this.onChange(trial);
    }
    this.onVerdict(entry, standing);
  }
}
