// Gives each request the stored trial whose reads still match, or else a new one, and tells when a new version begins.
import { relative } from "node:path";
import type { Project, Taken } from "../../project/project.js";
import type { Reads } from "../../project/reads.js";
import type { SweepSpec } from "../../spec/spec.js";
import { isFinished, OWNED } from "../../store/lifecycle.js";
import type { Candidate, Origin } from "../../store/provenance.js";
import type { Store } from "../../store/store.js";
import type { VersionSource } from "../../store/versions.js";
import { InputError } from "../../support/errors.js";
import type { Json } from "../../support/json.js";
import { stagesNamed } from "../../task/command/macros.js";
import { isOutdated } from "../../task/command/outdated.js";
import type { InputFile, Metric, PreparedTrial, Task } from "../../task/task.js";
import { formatFiles, plural } from "../format.js";
import { type Circumstances, type Identity, identify, shortHash } from "./identity.js";
import { readsOfWholeProject, taskAsReleased, trialAsReleased } from "./release.js";
import { Staleness } from "./staleness.js";

interface Sweep {
  spec: SweepSpec;
  project?: Project;
  sampler?: { digest: string };
}

export interface Request {
  task: Task;
  prepared: PreparedTrial;
  seed: number;
  metric: Metric | undefined;
  circumstances: Circumstances;
}

export class Reuse {
  /** The sweep's members that no longer hold. */
  readonly stale = new Set<string>();
  /** Whether the store may have trials, or searches, under the ids of an earlier release. */
  readonly hasRelease: boolean;
  /** Unfinished trials, with their requests. What they read is known only once they end. */
  readonly doubted = new Map<string, string>();
  /** Those of them that are under way since before an edit, so that even their steps may be stale. */
  readonly foreign = new Set<string>();
  private readonly ids = new Map<string, string>();
  /** By file, the stored trials that this run would have reused but for it. */
  private readonly lost = new Map<string, string[]>();
  private readonly changed = new Set<string>();
  private readonly inputs: NonNullable<VersionSource["inputs"]> = {};
  private readonly staleness?: Staleness;
  private unsaved: Origin[] = [];
  private tie?: { trials: Set<string>; reads: Reads };
  private guessed: string[] = [];

  static async open(sweep: Sweep, store: Store): Promise<Reuse> {
    const reuse = new Reuse(sweep, store, await sweep.project?.taken());
    const untied = sweep.project && reuse.hasRelease ? store.provenance.untied() : [];
    if (sweep.project && untied.length > 0)
      reuse.tie = { trials: new Set(untied), reads: await readsOfWholeProject(sweep.project) };
    return reuse;
  }

  private constructor(
    private readonly sweep: Sweep,
    private readonly store: Store,
    private readonly taken: Taken | undefined,
  ) {
    this.hasRelease = sweep.sampler !== undefined || (taken !== undefined && store.provenance.hasEarlierRelease());
    this.staleness = sweep.project && taken && new Staleness(store, sweep.project, taken);
  }

  /** Takes a few of an experiment's trials, which between them have all its inputs. */
  consider(experiment: string, probes: PreparedTrial[]): void {
    const { directory } = this.sweep.spec;
    const inputs = [...new Set(probes.map(({ inputs }) => inputs))].flatMap((inputs) =>
      inputs.filter(({ derived }) => !derived),
    );
    const entryOf = ({ path, sha256 }: InputFile): [string, string] => [relative(directory, path), sha256];
    this.inputs[experiment] = Object.fromEntries(inputs.map(entryOf));
    this.guessed = [...new Set([...this.guessed, ...probes.flatMap(({ guess }) => guess?.files ?? [])])];
  }

  /** Finds which of the sweep's members an edit has made stale. The `later` experiments ask for theirs only as results come in. */
  async reviewMembers(later: string[]): Promise<void> {
    const { store, staleness } = this;
    const { name } = this.sweep.spec;
    const before = store.versions.groundOf(name).inputs ?? {};
    const now: Record<string, string> = Object.assign({}, ...Object.values(this.inputs));
    const editsOf = (inputs = {}): string[] =>
      Object.entries(inputs).flatMap(([path, sha256]) => (now[path] && now[path] !== sha256 ? path : []));
    const edited = new Map(Object.entries(before).map(([experiment, inputs]) => [experiment, editsOf(inputs)]));
    for (const { trial, experiment } of store.versions.members(name)) {
      const stored = staleness && store.provenance.find(trial);
      const edits = edited.get(experiment) ?? [];
      const reasons = stored && edits.length === 0 ? await staleness.reasons(stored, this.guessed) : edits;
      const state = reasons.length > 0 && store.trials.find(trial)?.state;
      if (!state || state === "failed") continue;
      this.stale.add(trial);
      for (const file of reasons) this.changed.add(file);
      if (later.includes(experiment) || (edits.length > 0 && experiment in this.inputs)) this.lost.set(trial, reasons);
    }
    this.passOn(store.versions.members(name));
  }

  /** A stage that was built on a stale winner is stale too, even if this run leaves it out. */
  private passOn(members: { trial: string; experiment: string }[]): void {
    const { allExperiments, task: common } = this.sweep.spec;
    const spoilt = new Set(members.flatMap(({ trial, experiment }) => (this.stale.has(trial) ? experiment : [])));
    for (const earlier of spoilt) {
      for (const { name, task = common, space, carries } of allExperiments) {
        if (![...stagesNamed(task, space as Json), ...(carries?.from ?? [])].includes(earlier)) continue;
        spoilt.add(name);
        for (const { trial, experiment } of members) if (experiment === name) this.stale.add(trial);
      }
    }
  }

  /** Those of a search's earlier trials that still hold. One that never ran goes with the others of its run. */
  async holding<T extends { trial: string }>(remembered: T[]): Promise<T[]> {
    const { staleness, store } = this;
    if (!staleness) return remembered;
    const trials = new Map(remembered.map(({ trial }) => [trial, store.provenance.find(trial)]));
    const [stale, staleSnapshots] = [new Set<string>(), new Set<string | null>()];
    for (const trial of trials.values()) {
      if (!trial || (await staleness.reasons(trial, this.guessed)).length === 0) continue;
      stale.add(trial.id);
      if (trial.state !== "failed") staleSnapshots.add(trial.snapshot);
    }
    const follows = (trial?: Candidate): boolean =>
      trial?.state === "pending" && !trial.isBegun && staleSnapshots.has(trial.snapshot);
    return remembered.filter(({ trial }) => !stale.has(trial) && !follows(trials.get(trial)));
  }

  async identify(asked: Request): Promise<Identity> {
    const { task, prepared, seed, metric, circumstances } = asked;
    const identity = identify(task, prepared, seed, metric, circumstances);
    if (!prepared.guess && !this.sweep.sampler) return identity;
    const id = this.ids.get(identity.id) ?? (await this.answer(identity.id, asked));
    this.ids.set(identity.id, id);
    return prepared.guess ? { id, trainingId: id } : { ...identity, id };
  }

  /** Whether what a running trial has read so far is unchanged. Undefined if it has not said yet. */
  async holdsSoFar(id: string): Promise<boolean | undefined> {
    const { provenance } = this.store;
    const [reads, { snapshot }] = [provenance.readsOf(id), provenance.find(id) as Candidate];
    return reads.length > 0 ? (await this.staleness?.reasonsOf(reads, snapshot))?.length === 0 : undefined;
  }

  /** For a doubted trial that has ended, stopped or read an edit: the id of a new one, if it turns out to be stale. */
  async replacement(id: string): Promise<{ id: string; reasons: string[] } | undefined> {
    const request = this.doubted.get(id) as string;
    this.doubted.delete(id);
    this.foreign.delete(id);
    const reasons = (await this.staleness?.reasons(this.store.provenance.find(id) as Candidate)) ?? [];
    if (reasons.length === 0) return undefined;
    this.ids.set(request, this.newId(request));
    return { id: this.ids.get(request) as string, reasons };
  }

  /** What the user must know before anything is trained. */
  notices(): string[] {
    const { spec } = this.sweep;
    const files = [...new Set([...this.lost.values()].flat())].sort();
    const count = plural(this.lost.size, "stored trial");
    const accept = `If the edit is harmless, \`sweep accept ${this.sweep.project?.sweepFile ? relative(process.cwd(), spec.file) : spec.name}\` keeps them.`;
    const notices = [
      this.tie &&
        `An earlier release stored ${plural(this.tie.trials.size, "trial")} without what they read. They are now tied to ` +
          "the project's files as they are, so an edit to any of those runs them again, unless `sweep accept` keeps them.",
      files.length > 0 &&
        `${formatFiles(files)} ${files.length === 1 ? "has" : "have"} changed, which costs ${count}. ` +
          `\`sweep history\` keeps their results.${this.staleness ? ` ${accept}` : ""}`,
      files.length > 0 &&
        this.staleness?.metUntraced &&
        "What some of them read could not be traced, so every file of the project counts.",
    ];
    return notices.filter((notice) => typeof notice === "string");
  }

  /** Within the write that replaces the sweep's members, and before that. */
  beginRun(): void {
    const { store, taken, tie } = this;
    const { spec, project } = this.sweep;
    const snapshot = taken?.content.sha256;
    if (this.stale.size > 0) {
      const isOurs = (experiment: string): boolean => spec.experiments.some(({ name }) => name === experiment);
      const other = store.runs
        .list()
        .find(
          ({ alive, sweep, experiments }) =>
            alive && sweep === spec.name && experiments.length > 0 && !experiments.some(isOurs),
        );
      if (other) {
        throw new InputError(
          `${formatFiles([...this.changed])} changed while process ${other.pid} is running ${spec.name}, and one sweep cannot ` +
            "have two versions at once. Let that run end, or give this one another --name.",
        );
      }
      store.versions.begin(spec.name, [...this.changed].sort(), this.stale);
    }
    const before = store.versions.groundOf(spec.name);
    const kept = Object.entries(before.inputs ?? {}).filter(([experiment]) =>
      store.sweeps.hasMembers(spec.name, experiment),
    );
    const inputs = Object.entries({ ...Object.fromEntries(kept), ...this.inputs }).filter(
      ([, files]) => Object.keys(files).length > 0,
    );
    const place = project && {
      snapshot,
      origin: relative(project.sweepFolder, project.origin),
      start: project.start,
      shared: project.shared,
    };
    store.versions.setGround(spec.name, { ...before, ...place, inputs: Object.fromEntries(inputs) });
    if (!tie) return;
    for (const id of tie.trials) store.provenance.note({ id, request: null, sweep: null, snapshot: snapshot ?? null });
    store.provenance.addReads([...tie.trials], tie.reads);
  }

  /** Within the write that adds the trials. */
  save(): void {
    const known = (origin: Origin): boolean => this.store.trials.find(origin.id) !== undefined;
    for (const origin of this.unsaved.filter(known)) this.store.provenance.note(origin);
    this.unsaved = this.unsaved.filter((origin) => !known(origin));
  }

  private async answer(request: string, asked: Request): Promise<string> {
    const { store, staleness } = this;
    const { guess } = asked.prepared;
    const candidates = store.provenance.answering(request);
    const released = candidates.length === 0 && this.hasRelease ? await this.releasedId(asked) : undefined;
    if (released) {
      this.note(released, request, null);
      const tied = store.provenance.find(released);
      if (!tied || !guess) return released;
      candidates.push(tied);
    }
    if (!guess || !staleness) return candidates[0]?.id ?? request;
    let nearest: [string, string[]] | undefined;
    for (const trial of candidates) {
      const reasons = await staleness.reasons(trial, guess.files);
      if (reasons.length > 0) {
        if (trial.state !== "failed") nearest ??= [trial.id, reasons];
        continue;
      }
      if (staleness.isUntouched(trial)) {
        // An earlier version, or another sweep, still has it among results of the old files.
        if (this.stale.size > 0 || (await staleness.isLeftBehind(trial, guess.files))) continue;
        this.note(trial.id, request);
      } else if (!isFinished(trial)) this.doubted.set(trial.id, request);
      if (OWNED.includes(trial.state) && (await staleness.isFromEarlier(trial))) this.foreign.add(trial.id);
      return trial.id;
    }
    if (nearest) this.lost.set(...nearest);
    return this.newId(request);
  }

  private async releasedId({ task, prepared, seed, metric, circumstances }: Request): Promise<string | undefined> {
    const sampler = this.sweep.sampler?.digest;
    // The release knew no other summary.
    const named = metric?.summary === "best" ? { ...metric, summary: undefined } : metric;
    for (const released of await trialAsReleased(prepared)) {
      const { id } = identify(taskAsReleased(task), released, seed, named, { ...circumstances, sampler });
      if (!this.store.trials.find(id)) continue;
      const trial = this.store.trial(id);
      const code = prepared.guess?.python.map(({ text }) => text);
      return code && isOutdated({ ...trial, result: trial, metric, training: released.training }, code)
        ? undefined
        : id;
    }
    return undefined;
  }

  /** The same project gives the same ids on every machine. Linked data is not in its digest, so an id may be taken. */
  private newId(request: string): string {
    for (let count = 0; ; count++) {
      const id = shortHash(`${request}${this.taken?.digest}${count}`);
      if (this.store.trials.find(id)) continue;
      this.note(id, request);
      return id;
    }
  }

  private note(id: string, request: string, snapshot = this.taken?.content.sha256 ?? null): void {
    this.unsaved.push({ id, request, sweep: this.sweep.spec.name, snapshot });
  }
}
