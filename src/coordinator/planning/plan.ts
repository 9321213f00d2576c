// Turns the searches' proposals into trials, and tells the searches what the store knows of each, old or new.
// It touches no queue, and writes only in `save`, which a dry run leaves out.

import type { Decision, Proposal, Verdict } from "../../search/search.js";
import { isFinished } from "../../store/lifecycle.js";
import type { StoredTrial } from "../../store/trials.js";
import { suggestion } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import type { Params, PreparedTrial } from "../../task/task.js";
import { formatFiles, oneLine } from "../format.js";
import { metricOf, paramsFor, prepare } from "./experiments.js";
import type { Circumstances } from "./identity.js";
import type { PlanContext, ResumedSearch } from "./resume.js";
import { Stages } from "./stages.js";
import type { Entry, PlannedTrial, Study } from "./study.js";

/** The seed in the id of a trial whose seed is among its parameters: the same as if no sweep took that one as a seed. */
const DEFAULT_SEED = 1;
/** Shared, since a large grid would otherwise hold an empty object for each trial. */
const ORDINARY: Circumstances = {};

function entryOf(study: Study, { configuration, seed, fold }: Proposal): Entry | undefined {
  return study.byConfiguration[configuration]?.find(({ proposal }) => proposal.seed === seed && proposal.fold === fold);
}

/** A paused trial can still make steps, and even finish, before its worker hears of it. */
function isOpen({ verdict }: Entry): boolean {
  return !verdict || verdict.state === "paused";
}

function nothingUnsaved(): { trials: PlannedTrial[]; entries: Entry[]; marked: Entry[]; retried: Set<string> } {
  return { trials: [], entries: [], marked: [], retried: new Set() };
}

export class Plan {
  readonly studies: Study[];
  readonly trials = new Map<string, PlannedTrial>();
  /** The trials that a search is waiting for. */
  readonly wanted = new Map<string, PlannedTrial>();
  /** Called when a trial joins or leaves `wanted`. */
  onChange: (trial: PlannedTrial) => void = () => {};
  /** Called for a verdict that this run had to wait for. */
  onVerdict: (entry: Entry, stored?: StoredTrial) => void = () => {};
  /** Why experiments were given up. */
  readonly halts: string[] = [];
  private readonly stages: Stages;
  /** Doubted trials that have ended, and foreign ones that run or stop. A search hears only of what has been checked. */
  private readonly unchecked = new Set<PlannedTrial>();
  private unsaved = nothingUnsaved();

  constructor(
    readonly context: PlanContext,
    searches: ResumedSearch[],
  ) {
    this.studies = searches.map((search) => {
      return {
        ...search,
        entries: [],
        byConfiguration: [],
        open: 0,
        stage: search.experiment.after ? "waiting" : "searching",
      };
    });
    this.stages = new Stages(context, this.studies);
  }

  get isDone(): boolean {
    return this.wanted.size + this.unchecked.size === 0;
  }

  /** Asks until the searches have nothing to add. Room goes to the one with the fewest trials out. */
  async extend(capacity: number): Promise<void> {
    const { reuse, store } = this.context;
    for (const trial of this.unchecked) {
      const holds = store.trials.find(trial.id)?.owner ? await reuse.holdsSoFar(trial.id) : false;
      if (holds === false) await this.check(trial);
      else if (holds) for (const entry of trial.entries.filter(isOpen)) this.observe(entry);
    }
    for (let asking = true; asking; ) {
      asking = false;
      for (const study of this.studies.toSorted((a, b) => a.open - b.open)) {
        if (study.stage === "waiting" && this.stages.isDue(study)) {
          const obstacle = await this.stages.open(study);
          if (obstacle) this.halt(study, `${study.experiment.name} cannot start, because ${obstacle}.`);
          else study.stage = "searching";
          asking = true;
        }
        if (study.stage === "searching" && (await this.advance(study, capacity))) asking = true;
      }
    }
  }

  /** Takes a change that any coordinator has stored. */
  absorb(stored: StoredTrial): void {
    const trial = this.trials.get(stored.id);
    const { doubted, foreign } = this.context.reuse;
    if (trial && (isFinished(stored) ? doubted : foreign).has(trial.id)) {
      if (stored.state !== "queued") this.unchecked.add(trial);
      return;
    }
    for (const entry of trial?.entries ?? []) {
      if (!isOpen(entry)) continue;
      if (isFinished(stored)) this.conclude(entry, stored);
      else this.observe(entry);
    }
  }

  /** Wants no trial any more. */
  abandon(reason: "cancelled" | "deferred"): void {
    const { store, spec } = this.context;
    store.database.write(() => {
      for (const { name } of spec.experiments) store.sweeps.cancel(spec.name, name, reason);
    });
    this.unchecked.clear();
    for (const trial of [...this.wanted.values()]) {
      this.wanted.delete(trial.id);
      this.onChange(trial);
    }
  }

  /** Gives an experiment up. Its unfinished trials are wanted no longer, unless another experiment has them. */
  halt(study: Study, reason: string): void {
    study.stage = "halted";
    this.halts.push(reason);
    for (const entry of study.entries) if (!entry.verdict) this.settle(entry, { state: "cancelled", value: null });
  }

  save(): void {
    const { store, spec } = this.context;
    const { trials, entries, marked, retried } = this.unsaved;
    if (entries.length + marked.length === 0) return;
    store.database.write(() => {
      store.trials.add(trials);
      this.context.reuse.save();
      for (const id of retried) store.trials.reset(id);
      for (const entry of entries) store.sweeps.add(spec.name, entry);
      for (const entry of marked) store.sweeps.mark(spec.name, entry);
    });
    this.unsaved = nothingUnsaved();
  }

  /** If the trial read something that has changed, a new one takes its place. */
  private async check(trial: PlannedTrial): Promise<void> {
    const { reuse, store, notify } = this.context;
    const open = trial.entries.filter(({ verdict }) => !verdict);
    const replacement = await reuse.replacement(trial.id);
    if (!replacement) for (const entry of open) this.tellStopped(entry);
    this.unchecked.delete(trial);
    if (!replacement) return this.absorb(store.trials.find(trial.id) as StoredTrial);
    for (const entry of open) entry.stopped = undefined;
    const { id, reasons } = replacement;
    notify(`Trial ${trial.id} began before the edit to ${formatFiles(reasons)}, and read that, so it runs again.`);
    const fresh: PlannedTrial = { ...trial, id, trainingId: id, origin: "new" };
    for (const entry of trial.entries)
      this.unsaved.entries.push(
        Object.assign(entry, { trial: id, planned: fresh, observed: undefined, reports: undefined }),
      );
    this.unsaved.trials.push(fresh);
    this.trials.delete(trial.id);
    this.trials.set(id, fresh);
    if (this.wanted.delete(trial.id)) this.onChange(trial);
    if (open.length === 0) return;
    this.wanted.set(id, fresh);
    this.onChange(fresh);
  }

  /** True if the study has new trials, or has just ended. */
  private async advance(study: Study, capacity: number): Promise<boolean> {
    // A search that others wait for must be asked even when the workers are busy, or its end would not be seen.
    const hasRoom = this.wanted.size < capacity || (study.open === 0 && this.stages.isAwaited(study));
    const proposals = await study.search.ask(hasRoom && !this.context.retryFailed ? 1 : 0);
    if (proposals.length > 0) await this.admit(study, proposals);
    else if (hasRoom && study.open === 0) this.end(study);
    return proposals.length > 0 || study.stage !== "searching";
  }

  private end(study: Study): void {
    const { entries, experiment, search } = study;
    const has = (state: Verdict["state"]): boolean => entries.some(({ verdict }) => verdict?.state === state);
    study.stage = "over";
    if (!search.steps || has("completed") || !has("paused") || this.context.retryFailed) return;
    const name = experiment.name === "default" ? this.context.spec.name : experiment.name;
    const mend = "Raise budget.steps to three trainings or more, and the same trials go on.";
    this.halt(study, `${name} has no winner, because no trial reached its end in ${search.steps.limit} steps. ${mend}`);
  }

  private async admit(study: Study, proposals: Proposal[]): Promise<void> {
    const { store, usesRedis, reuse } = this.context;
    const entries: Entry[] = [];
    let previous: { params: Params; prepared: PreparedTrial } | undefined;
    for (const proposal of proposals) {
      const paused = entryOf(study, proposal);
      if (paused) {
        if (paused.stopped === "paused") entries.push(this.resume(paused));
        continue;
      }
      const params = paramsFor(study.experiment, proposal.params, proposal.seed);
      if (previous?.params !== params) {
        previous = {
          params,
          prepared: this.stages.withInputs(study, await prepare(study.task, study.experiment, params)),
        };
      }
      entries.push(await this.enter(study, proposal, params, previous.prepared));
    }
    store.database.read(() => {
      const working = store.runs.list().flatMap(({ id, alive }) => (alive || usesRedis ? [id] : []));
      const found = entries.map((entry) => {
        const stored = this.lookUp(entry, working);
        // One that has ended since it was doubted is left to `absorb`, which checks it.
        return stored && isFinished(stored) && reuse.doubted.has(stored.id) ? undefined : stored;
      });
      // Whole curves go first, so that early stopping judges the partial ones by all that is known.
      for (const [index, stored] of found.entries()) {
        if (stored?.state === "completed" && !study.pruned.has(stored.id)) this.conclude(entries[index], stored);
      }
      for (const [index, entry] of entries.entries()) this.place(entry, found[index]);
    });
  }

  private resume(entry: Entry): Entry {
    if (entry.verdict) entry.study.open++;
    entry.verdict = undefined;
    this.mark(entry, undefined);
    return entry;
  }

  private circumstancesOf(study: Study, proposal: Proposal): Circumstances {
    const { fold, lineage } = proposal;
    if (fold === undefined && !lineage) return ORDINARY;
    return {
      fold: fold === undefined ? undefined : { index: fold, count: study.experiment.folds as number },
      segment: lineage?.segment,
      parent:
        lineage?.parent === undefined
          ? undefined
          : entryOf(study, { ...proposal, configuration: lineage.parent })?.trial,
    };
  }

  private async enter(study: Study, proposal: Proposal, given: Params, prepared: PreparedTrial): Promise<Entry> {
    const { task } = study;
    const { seed, fold } = proposal;
    const { name: experiment, seedParameter, resources } = study.experiment;
    const metric = metricOf(task, study.experiment, given);
    const circumstances = this.circumstancesOf(study, proposal);
    const { id, trainingId } = await this.context.reuse.identify({
      task,
      prepared,
      seed: seedParameter ? DEFAULT_SEED : seed,
      metric,
      circumstances,
    });
    const params = this.context.paths.hide(given);
    const { sources, git, steps } = prepared;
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
      fold,
      git,
      expectedSteps: circumstances.segment?.until ?? steps,
      prepared,
      circumstances,
      resources,
      origin: "new",
      entries: [],
    };
    const entry: Entry = {
      experiment,
      position: study.entries.length,
      trial: id,
      params,
      seed,
      planned,
      study,
      proposal,
    };
    if (proposal.lineage) {
      const { member, generation } = proposal.lineage;
      entry.lineage = { member, generation, parent: circumstances.parent };
    }
    if (!known) this.trials.set(id, planned);
    // A pushed-to array keeps room to spare, which adds up over a large grid.
    planned.entries = planned.entries.concat(entry);
    const siblings = study.byConfiguration[proposal.configuration];
    if (siblings) siblings.push(entry);
    else study.byConfiguration[proposal.configuration] = [entry];
    study.entries.push(entry);
    study.open++;
    this.unsaved.entries.push(entry);
    return entry;
  }

  /** Undefined for a trial that starts from nothing. */
  private lookUp(entry: Entry, working: number[]): StoredTrial | undefined {
    const trial = entry.planned;
    const stored = this.context.store.trials.find(trial.id);
    if (trial.entries[0] !== entry || entry.observed !== undefined)
      return this.unsaved.retried.has(trial.id) ? undefined : stored;
    const { retryFailed, rerun } = this.context;
    if (stored?.owner === null && (rerun.has(trial.id) || (stored.state === "failed" && retryFailed))) {
      this.unsaved.retried.add(trial.id);
      return undefined;
    }
    if (!stored) this.unsaved.trials.push(trial);
    if (stored?.state === "completed") trial.origin = "reused";
    else if (stored?.state === "failed") trial.origin = "failed";
    else if (stored?.owner && working.includes(stored.owner)) trial.origin = "underway";
    else if (retryFailed) trial.origin = "skipped";
    return stored;
  }

  private place(entry: Entry, stored: StoredTrial | undefined): void {
    if (entry.verdict) return;
    const trial = entry.planned;
    if (!this.context.reuse.foreign.has(trial.id)) this.recall(entry, stored);
    if (entry.verdict || trial.origin === "skipped" || this.wanted.has(trial.id)) return;
    if (trial.origin === "pruned" || trial.origin === "reused") trial.origin = "new";
    this.wanted.set(trial.id, trial);
    this.onChange(trial);
  }

  private recall(entry: Entry, stored: StoredTrial | undefined): void {
    if (entry.study.pruned.has(entry.trial)) this.prune(entry);
    else if (stored?.state === "failed") this.conclude(entry, stored);
    else if (stored) this.observe(entry);
  }

  /** Shows the search the steps that it has not seen, and pauses or prunes what it says. */
  private observe(entry: Entry): void {
    const { spec, store } = this.context;
    const { metric } = entry.planned;
    const { earlyStopping, budget } = spec;
    if (!(earlyStopping || budget?.steps) || !metric) return;
    const repeated = store.trials.find(entry.trial)?.repeatedSteps ?? 0;
    // Live, the repeats come before the steps that follow them. Stored ones are judged by the whole curve.
    const isLive = entry.observed !== undefined;
    if (isLive) this.observeRepeats(entry, repeated);
    // W&B's rungs count the times that the metric was logged, whereas its steps count every call of `log`.
    const countsReports =
      entry.planned.prepared.logsToWandb && typeof earlyStopping === "object" && earlyStopping.strict !== undefined;
    for (const { step, metrics } of store.trials.steps(entry.trial, entry.observed)) {
      // The metric may still come for this step, on a later line.
      if (!Object.hasOwn(metrics, metric.name)) continue;
      // Pruning a trial shows the search the rest of its steps.
      if (step <= (entry.observed ?? Number.NEGATIVE_INFINITY)) continue;
      entry.observed = step;
      entry.reports = (entry.reports ?? 0) + 1;
      const { study, proposal, reports } = entry;
      this.carryOut(study, study.search.observe(proposal, countsReports ? reports : step, metrics[metric.name]));
    }
    if (!isLive) this.observeRepeats(entry, repeated);
  }

  private observeRepeats({ study, proposal }: Entry, steps: number): void {
    if (steps > 0) this.carryOut(study, study.search.observeRepeats?.(proposal, steps) ?? []);
  }

  private carryOut(study: Study, decisions: Decision[]): void {
    for (const { proposal, decision } of decisions) {
      const loser = entryOf(study, proposal);
      if (!loser || !isOpen(loser) || loser.stopped === "pruned") continue;
      const stored = this.context.store.trials.find(loser.trial);
      if (stored && isFinished(stored)) continue;
      if (decision === "stop") this.prune(loser);
      else if (!loser.verdict) this.pause(loser);
    }
  }

  private mark(entry: Entry, stopped: Entry["stopped"]): void {
    entry.stopped = stopped;
    this.unsaved.marked.push(entry);
  }

  private pause(entry: Entry): void {
    const trial = entry.planned;
    this.mark(entry, "paused");
    if (!this.wanted.has(trial.id) && trial.origin === "new") trial.origin = "reused";
    this.tellStopped(entry);
  }

  private prune(entry: Entry): void {
    const trial = entry.planned;
    this.mark(entry, "pruned");
    this.observe(entry);
    if (!this.wanted.has(trial.id) && trial.entries.length === 1 && trial.origin !== "reused") trial.origin = "pruned";
    this.tellStopped(entry);
  }

  private tellStopped(entry: Entry): void {
    const { planned: trial, stopped } = entry;
    if (stopped !== "paused" && stopped !== "pruned") return;
    if (this.context.reuse.foreign.has(trial.id)) this.unchecked.add(trial);
    else this.tell(entry, { state: stopped, ...this.scoresOf(entry) });
    this.letGo(trial);
  }

  private conclude(entry: Entry, stored: StoredTrial): void {
    if (entry.stopped === "paused") this.mark(entry, undefined);
    this.observe(entry);
    if (stored.error && stored.state === "completed" && this.context.rerun.has(stored.id))
      this.halts.push(oneLine(`Trial ${stored.id}: ${stored.error}`));
    const choice = this.context.store.trials.choices.of(stored.id);
    if (choice) entry.params = choice.params;
    if (stored.state === "failed") this.tell(entry, { state: "failed", value: null }, stored);
    else this.tell(entry, { state: choice?.pruned ? "pruned" : "completed", ...this.scoresOf(entry) }, stored);
  }

  private scoresOf({ trial, planned: { metric }, study }: Entry): Pick<Verdict, "value" | "values"> {
    const metrics = this.context.store.trials.metrics(trial, metric);
    const scoreOf = (name = ""): number | null => (typeof metrics[name] === "number" ? metrics[name] : null);
    const lacking = study.experiment.objectives?.find(({ name }) => scoreOf(name) === null);
    if (lacking && !study.warned) {
      study.warned = true;
      const advice = Object.hasOwn(metrics, lacking.name) ? "" : suggestion(lacking.name, Object.keys(metrics));
      const fault = `trial ${trial} has no finite "${lacking.name}" at the step where "${metric?.name}" was best`;
      this.context.notify(oneLine(warning(`${fault}, so the search counts it and any like it as failed. ${advice}`)));
    }
    return { value: scoreOf(metric?.name), values: study.experiment.objectives?.map(({ name }) => scoreOf(name)) };
  }

  private tell(entry: Entry, verdict: Verdict, stored?: StoredTrial): void {
    const wasWanted = this.wanted.has(entry.trial) || this.unchecked.has(entry.planned);
    entry.study.search.tell(entry.proposal, { ...verdict, trial: entry.trial, seconds: this.secondsOf(entry) });
    this.settle(entry, verdict);
    if (wasWanted) this.onVerdict(entry, stored);
  }

  /** A trial that is being paused has not yet stored the time of its latest attempt. */
  private secondsOf({ trial }: Entry): number | undefined {
    const { spec, store } = this.context;
    const stored = spec.budget?.seconds ? store.trials.find(trial) : undefined;
    const running = stored?.state === "running" && stored.startedAt ? (Date.now() - stored.startedAt) / 1000 : 0;
    return stored && (stored.seconds ?? 0) + running;
  }

  private settle(entry: Entry, verdict: Verdict): void {
    if (!entry.verdict) entry.study.open--;
    entry.verdict = verdict;
    this.letGo(entry.planned);
  }

  private letGo(trial: PlannedTrial): void {
    const isSettled = trial.entries.every(({ verdict, stopped }) => verdict || stopped);
    if (isSettled && this.wanted.delete(trial.id)) this.onChange(trial);
  }
}
