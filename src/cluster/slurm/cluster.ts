// `sweep run --cluster slurm`: a run's Redis and worker jobs, from before its queue opens until after it has closed.

import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { WorkerInfo } from "../../queue/queue.js";
import { describeRedis } from "../../queue/redis/url.js";
import { resourcesKey } from "../../queue/resources.js";
import type { SweepSpec } from "../../spec/spec.js";
import { type Store, withStore } from "../../store/store.js";
import { messageOf } from "../../support/errors.js";
import { explainDiskError } from "../../support/files/disk.js";
import { sha256 } from "../../support/hash.js";
import { findProgram } from "../../support/machine/programs.js";
import { warning } from "../../support/messages.js";
import { Waker } from "../../support/waiting.js";
import { writePrivately } from "../files.js";
import type { Cluster, QueuedTrial, RunContext } from "../options.js";
import { OwnRedis } from "../own-redis.js";
import { cancel, hasEnded, type Job, listJobs, SlurmAway, summarize } from "./commands.js";
import { Jobs } from "./jobs.js";
import { addressForNodes, cardsOfPartition } from "./nodes.js";
import { cardOptions, type JobContext, type JobKind, jobKind } from "./script.js";
import { type JobSettings, lastValue, readSettings } from "./settings.js";

/** Slurm's controller serves a whole site, so it is asked less and less often while nothing changes. */
const [SOONEST_LOOK_MS, LATEST_LOOK_MS] = [1000, 30_000];
const LEAVE_MS = 120_000;

type Notify = (message: string) => void;

/** What a sweep keeps in Slurm and in its folder's slurm/. */
class SweepJobs {
  readonly ownRedis: OwnRedis;
  readonly context: Omit<JobContext, "address">;
  /** In the name of every job of the folder. A copy of the folder has another. */
  private readonly tag: string;

  constructor(
    dir: string,
    databaseId: string,
    sweep: string,
    private readonly notify: Notify = () => {},
  ) {
    const folder = join(existsSync(dir) ? realpathSync(dir) : resolve(dir), "slurm");
    this.tag = `-sweep-${sha256(databaseId + folder).slice(0, 8)}-`;
    const own = sha256(sweep).slice(0, 6);
    const name = `${sweep.replace(/[^\w.-]+/g, "_").slice(0, 32)}${this.tag}${own}-`;
    this.context = { name, databaseId, folder, urlFile: join(folder, `${own}.url`) };
    this.ownRedis = new OwnRedis(join(folder, "redis"), "shared", notify);
  }

  async jobs(tag = this.context.name): Promise<Job[]> {
    return (await listJobs(tag)).filter((job) => !hasEnded(job));
  }

  /** Waits until they have left the queue, since they need Redis to hand their trials back. */
  async cancelJobs(): Promise<void> {
    const deadline = performance.now() + LEAVE_MS;
    for (let jobs = await this.jobs(), rest = 200; jobs.length > 0; jobs = await this.jobs(), rest *= 1.5) {
      await cancel(jobs.filter(({ state }) => state !== "COMPLETING"));
      if (performance.now() > deadline) return this.notify(warning(`Slurm still lists ${summarize(jobs)}`));
      await sleep(Math.min(rest, 5000));
    }
    rmSync(this.context.urlFile, { force: true });
  }

  /** Other sweeps' jobs may still need it. */
  async releaseRedis(store: Store): Promise<void> {
    if (this.ownRedis.exists && (await this.jobs(this.tag)).length === 0) await this.ownRedis.release(store);
  }
}

function kindsOf({ experiments }: SweepSpec, settings: JobSettings, context: JobContext): Map<string, JobKind> {
  return new Map(experiments.map(({ resources }) => [resourcesKey(resources), jobKind(resources, settings, context)]));
}

/** Whoever sends trials to a partition that is there for its cards means them to have one. */
async function settingsFor(spec: SweepSpec, options: RunContext): Promise<JobSettings> {
  const settings = readSettings(spec, options);
  const all = [...settings.defaults, ...settings.options];
  const isOpen = spec.experiments.some(({ resources }) => resources?.gpus === undefined);
  if (!isOpen || settings.device !== "auto" || cardOptions(all).length > 0) return settings;
  const cards = await cardsOfPartition(lastValue(all, "--partition", "-p"));
  if (cards === "meant")
    options.notify?.("Each job asks for a card, since its partition is one for cards. --device cpu asks for none.");
  if (cards === "present")
    options.notify?.("The jobs ask for no card, though their partition has some. --device gpu asks for one.");
  return cards === "meant" ? { ...settings, device: "gpu" } : settings;
}

function capacityOf(kinds: Map<string, JobKind>, { workers }: JobSettings): number {
  return workers * Math.max(...[...kinds.values()].map(({ slots }) => slots));
}

export class SlurmCluster implements Cluster {
  readonly capacity: number;
  private readonly failure = new AbortController();
  readonly failed: AbortSignal = this.failure.signal;
  private readonly kinds: Map<string, JobKind>;
  private readonly jobs: Jobs;
  private readonly waker = new Waker();
  private readonly notify: Notify;
  private steering?: Promise<void>;
  private readonly closing = new AbortController();

  private constructor(
    readonly redis: string,
    private readonly sweepJobs: SweepJobs,
    private readonly store: Store,
    private readonly spec: SweepSpec,
    settings: JobSettings,
    private readonly options: RunContext,
  ) {
    const context = { ...sweepJobs.context, address: describeRedis(redis) };
    this.notify = options.notify ?? (() => {});
    this.kinds = kindsOf(spec, settings, context);
    this.capacity = capacityOf(this.kinds, settings);
    this.jobs = new Jobs([...this.kinds.values()], settings.workers, context, this.notify);
  }

  static async open(spec: SweepSpec, store: Store, options: RunContext): Promise<SlurmCluster> {
    const settings = await settingsFor(spec, options);
    const sweepJobs = new SweepJobs(store.dir, store.id, spec.name, options.notify);
    // Without Slurm, this fails before anything has been started.
    await sweepJobs.jobs();
    try {
      mkdirSync(sweepJobs.context.folder, { recursive: true });
      const redis = options.redis || (await sweepJobs.ownRedis.provide(settings.host ?? (await addressForNodes())));
      return new SlurmCluster(redis, sweepJobs, store, spec, settings, options);
    } catch (error) {
      throw explainDiskError(error, sweepJobs.context.folder);
    }
  }

  /** From the first call on, the jobs are this run's. */
  steer(trials: Iterable<QueuedTrial>, workers: WorkerInfo[]): void {
    const queued = new Map([...this.kinds.values()].map((kind) => [kind, [] as string[]]));
    for (const { id, resources } of trials) queued.get(this.kinds.get(resourcesKey(resources)) as JobKind)?.push(id);
    if (this.jobs.observe(queued, workers)) this.waker.wake();
    this.steering ??= this.keepUp().catch((error) =>
      this.failure.abort(explainDiskError(error, this.sweepJobs.context.folder)),
    );
  }

  /** The jobs go on without a coordinator that has detached or lost its terminal. Otherwise none is left. */
  async close(): Promise<void> {
    const { detach, signal } = this.options;
    const stopIt = `\`sweep cancel ${this.spec.name}\``;
    this.closing.abort();
    this.waker.wake();
    await this.steering;
    const leavesJobs = (detach || signal?.reason === "SIGHUP") && !this.failed.aborted;
    try {
      if (this.steering && !leavesJobs) await this.sweepJobs.cancelJobs();
      await this.sweepJobs.releaseRedis(this.store);
      const left = summarize(await this.sweepJobs.jobs());
      if (left) this.notify(`Slurm: ${left}. The same command adopts them, and ${stopIt} stops them.`);
    } catch (error) {
      this.notify(warning(`jobs may be left in Slurm, which ${stopIt} stops: ${messageOf(error)}`));
    }
    if (detach) this.failed.throwIfAborted();
  }

  private async keepUp(): Promise<void> {
    const { signal } = this.closing;
    writePrivately(this.sweepJobs.context.urlFile, this.redis);
    let [rest, isWaiting] = [SOONEST_LOOK_MS, false];
    do {
      const rings = this.waker.count;
      if (!this.options.redis) await this.sweepJobs.ownRedis.revive(this.redis);
      try {
        rest = (await this.jobs.adjust()) ? SOONEST_LOOK_MS : Math.min(1.5 * rest, LATEST_LOOK_MS);
        isWaiting = false;
      } catch (error) {
        // Ctrl-C also ends a command of Slurm's that is under way.
        if (this.options.signal?.aborted) return;
        if (!(error instanceof SlurmAway) || this.options.detach) throw error;
        if (!isWaiting) this.notify(warning(`waiting for Slurm: ${messageOf(error)}`));
        isWaiting = true;
      }
      await sleep(SOONEST_LOOK_MS, undefined, { signal }).catch(() => {});
      if (!signal.aborted) await this.waker.wait(rest - SOONEST_LOOK_MS, rings);
    } while (!signal.aborted);
  }
}

function plannedKinds(spec: SweepSpec, settings: JobSettings, dir = ".sweep"): Map<string, JobKind> {
  const { context } = new SweepJobs(dir, "FOLDER_ID", spec.name);
  return kindsOf(spec, settings, { ...context, address: "" });
}

export function slurmCapacity(spec: SweepSpec, options: RunContext): number {
  const settings = readSettings(spec, options);
  return capacityOf(plannedKinds(spec, settings, options.dir), settings);
}

/** One for each set of resources. */
export async function describeScripts(spec: SweepSpec, options: RunContext): Promise<string> {
  const kinds = plannedKinds(spec, await settingsFor(spec, options), options.dir);
  return [...kinds.values()].map(({ script }) => script).join("\n");
}

function hasUsedSlurm(dir: string): boolean {
  return existsSync(join(dir, "slurm")) && findProgram("squeue") !== undefined;
}

/** A line on a sweep's jobs, if it has any. */
export async function describeJobs(store: Store, sweep: string): Promise<string | undefined> {
  if (!hasUsedSlurm(store.dir)) return undefined;
  const summary = await new SweepJobs(store.dir, store.id, sweep).jobs().then(summarize, messageOf);
  return summary && `Slurm: ${summary}`;
}

export async function cancellingSlurmJobs<T>(
  sweep: string,
  { dir, redis, notify }: { dir: string; redis?: string; notify: Notify },
  work: (redis: string | undefined) => Promise<T>,
): Promise<T> {
  if (!hasUsedSlurm(dir)) return work(redis);
  const sweepJobs = await withStore(dir, { readOnly: true }, ({ id }) => new SweepJobs(dir, id, sweep, notify));
  try {
    const result = await work(
      redis ?? (sweepJobs.ownRedis.exists ? await sweepJobs.ownRedis.provide(await addressForNodes()) : undefined),
    );
    await sweepJobs.cancelJobs();
    return result;
  } finally {
    await withStore(dir, { readOnly: true }, (store) => sweepJobs.releaseRedis(store));
  }
}
