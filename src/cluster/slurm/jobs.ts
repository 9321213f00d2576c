// Keeps as many worker jobs in Slurm as a sweep's waiting trials can use. Slurm's own list, searched by job name, is the
// only record of them, so a coordinator that comes back finds them and one that is killed in mid-submission loses none.

import type { WorkerInfo } from "../../queue/queue.js";
import { InputError, messageOf } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { lastLines } from "../files.js";
import { cancel, hasEnded, type Job, listJobs, SlurmAway, submit, summarize } from "./commands.js";
import { LongTrials, OUTLASTED_JOBS } from "./long-trials.js";
import { type JobContext, type JobKind, logFile } from "./script.js";

/** Rounds of replacements that may come to nothing before there are no more. */
const MOST_FAILED_STARTS = 3;
/** A worker that has had trials for this long has started well, however it ends. */
const PROVEN_MS = 30_000;
const SUBMIT_AGAIN_MS = 60_000;
const TAKEN_AWAY = ["CANCELLED", "PREEMPTED", "NODE_FAIL"];
const CRASHED = ["FAILED", "OUT_OF_MEMORY", "BOOT_FAIL"];

interface KindStatus {
  /** Its trials that no worker has. */
  waiting: number;
  failedStarts: number;
  /** What came of the last job that did not start well. */
  lastFailure?: string;
  refusal?: { message: string; at: number };
}

interface SubmittedJob {
  kind: JobKind;
  /** Those of its kind when it was submitted. Jobs that were submitted together make one failed start. */
  failedStarts: number;
  busySince?: number;
  proven?: boolean;
}

export class Jobs {
  /** Those that have not ended, as of the last round. */
  private active: Job[] = [];
  private readonly kinds: Map<JobKind, KindStatus>;
  private readonly submitted = new Map<string, SubmittedJob>();
  private queued = new Map<JobKind, string[]>();
  /** By job id, the trials that its worker is running. Workers outside Slurm are under "". */
  private running = new Map<string, string[]>();
  private readonly longTrials = new LongTrials();
  private hasAdopted = false;
  private summary?: string;

  constructor(
    kinds: JobKind[],
    private readonly most: number,
    private readonly context: JobContext,
    private readonly notify: (message: string) => void,
  ) {
    this.kinds = new Map(kinds.map((kind) => [kind, { waiting: 0, failedStarts: 0 }]));
  }

  /** Takes the trials of each kind that are in the queue. True if it is worth asking Slurm at once. */
  observe(queued: Map<JobKind, string[]>, workers: WorkerInfo[]): boolean {
    const before = [...this.running.keys()].sort().join();
    const running = new Map<string, string[]>();
    for (const { job = "", trials } of workers) running.set(job, [...(running.get(job) ?? []), ...trials]);
    [this.queued, this.running] = [queued, running];
    this.countWaiting();
    const long = this.longTrials.find(running);
    if (long) {
      this.notify(
        `Trial ${long.slice(0, 12)} has outlasted ${OUTLASTED_JOBS} Slurm jobs. ` +
          "Unless its program saves checkpoints, it starts over in each, and needs a longer --time.",
      );
    }
    for (const [id, job] of this.submitted) {
      if (!this.load(id) || job.proven) continue;
      job.busySince ??= performance.now();
      job.proven = performance.now() - job.busySince > PROVEN_MS;
      if (job.proven) this.statusOf(job.kind).failedStarts = 0;
    }
    const hasRoom = this.active.length < this.most;
    return before !== [...this.running.keys()].sort().join() || (hasRoom && this.neediest() !== undefined);
  }

  /** One round. Gives whether anything has changed, and throws when trials wait for jobs that will never come. */
  async adjust(): Promise<boolean> {
    const listed = await listJobs(this.context.name);
    this.active = listed.filter((job) => !hasEnded(job));
    for (const [id, job] of this.submitted) {
      if (this.active.some((other) => other.id === id)) continue;
      this.submitted.delete(id);
      this.review(id, job, listed.find((other) => other.id === id)?.state ?? "ENDED");
    }
    if (!this.hasAdopted) await this.adopt();
    if (this.active.length >= this.most && this.neediest()) await this.makeRoom();
    for (let kind = this.neediest(); kind && this.active.length < this.most; kind = this.neediest()) {
      await this.add(kind);
    }
    this.giveUpIfStuck();
    const summary = summarize(this.active);
    if (summary === this.summary) return false;
    this.summary = summary;
    if (summary) this.notify(`Slurm: ${summary}`);
    return true;
  }

  private load(job: string): number {
    return this.running.get(job)?.length ?? 0;
  }

  private countWaiting(): void {
    const running = new Set([...this.running.values()].flat());
    for (const [kind, status] of this.kinds) {
      status.waiting = this.queued.get(kind)?.filter((trial) => !running.has(trial)).length ?? 0;
    }
  }

  private statusOf(kind: JobKind): KindStatus {
    return this.kinds.get(kind) as KindStatus;
  }

  private activeOf(kind: JobKind): Job[] {
    return this.active.filter(({ name }) => name === kind.name);
  }

  /** Of the kinds that could use another job and may have one, that with the fewest. */
  private neediest(): JobKind | undefined {
    const needy = [...this.kinds].filter(([kind, { waiting, failedStarts, refusal }]) => {
      const jobs = this.activeOf(kind).filter(({ state }) => state !== "COMPLETING");
      const spare = jobs.reduce((sum, { id }) => sum + Math.max(0, kind.slots - this.load(id)), 0);
      // After a failed start one job at a time is tried, so that a broken set-up does not flood the cluster.
      const isTrying = failedStarts > 0 && jobs.some(({ id }) => this.submitted.get(id)?.failedStarts === failedStarts);
      const isResting = refusal !== undefined && performance.now() - refusal.at < SUBMIT_AGAIN_MS;
      return waiting > spare && failedStarts < MOST_FAILED_STARTS && !isTrying && !isResting;
    });
    return needy.map(([kind]) => kind).sort((a, b) => this.activeOf(a).length - this.activeOf(b).length)[0];
  }

  private async adopt(): Promise<void> {
    const names = [...this.kinds.keys()].map(({ name }) => name);
    const kept = this.active
      .filter(({ name, state }) => names.includes(name) && state !== "COMPLETING")
      .sort((a, b) => Number(b.state === "RUNNING") - Number(a.state === "RUNNING"))
      .slice(0, this.most);
    const outdated = this.active.filter((job) => !kept.includes(job) && job.state !== "COMPLETING");
    await cancel(outdated);
    this.hasAdopted = true;
    // Their successors are submitted in this round, which is the only one of a run that detaches.
    this.active = kept;
    for (const { id } of outdated) this.running.delete(id);
    this.countWaiting();
    if (kept.length > 0) this.notify(`Adopted Slurm jobs: ${kept.map(({ id }) => id).join(", ")}`);
    if (outdated.length > 0) {
      this.notify(`Cancelled Slurm jobs that had other settings: ${outdated.map(({ id }) => id).join(", ")}`);
    }
  }

  /** A place in Slurm's queue is worth keeping, so a job that is not needed goes only when another is. */
  private async makeRoom(): Promise<void> {
    const idle = [...this.kinds].flatMap(([kind, { waiting }]) => (waiting > 0 ? [] : this.activeOf(kind)));
    await cancel(idle.filter(({ id, state }) => state !== "COMPLETING" && !this.load(id)));
  }

  private async add(kind: JobKind): Promise<void> {
    const status = this.statusOf(kind);
    try {
      const id = await submit(kind);
      this.submitted.set(id, { kind, failedStarts: status.failedStarts });
      this.active.push({ id, name: kind.name, state: "PENDING", reason: "None" });
      status.refusal = undefined;
    } catch (error) {
      if (error instanceof SlurmAway) throw error;
      const message = `Slurm refused a worker's job:\n${messageOf(error)}`;
      // With jobs in the queue the cause may be a limit on their number, which passes.
      if (this.active.length === 0) throw new InputError(message);
      if (status.refusal?.message !== message) this.notify(warning(message));
      status.refusal = { message, at: performance.now() };
    }
  }

  private review(id: string, job: SubmittedJob, state: string): void {
    const status = this.statusOf(job.kind);
    if (TAKEN_AWAY.includes(state)) return;
    const crashed = CRASHED.includes(state) && !job.proven;
    if (!crashed && job.busySince !== undefined) status.failedStarts = 0;
    // One that never had a trial is a failed start only while trials wait and none of its fellows takes them.
    else if (crashed || (status.waiting > 0 && !this.activeOf(job.kind).some(({ id }) => this.load(id)))) {
      if (job.failedStarts !== status.failedStarts) return;
      status.failedStarts++;
      const ending = `job ${id} ${crashed ? "died at start-up" : "ended without running a trial"} (${state}).`;
      status.lastFailure = `${ending} ${lastLines(logFile(this.context, id))}`;
      const sequel = status.failedStarts < MOST_FAILED_STARTS ? "" : " It is not replaced.";
      this.notify(warning(`Slurm ${ending}${sequel} Its log is ${logFile(this.context, id)}`));
    }
  }

  private giveUpIfStuck(): void {
    if (this.active.length > 0) return;
    for (const status of this.kinds.values()) {
      status.refusal = undefined;
      if (status.waiting === 0 || status.failedStarts < MOST_FAILED_STARTS) continue;
      throw new InputError(
        `Slurm's workers failed ${MOST_FAILED_STARTS} times in a row, so no more are submitted. ` +
          `Fix the cause and run again. The last time, ${status.lastFailure}`,
      );
    }
  }
}
