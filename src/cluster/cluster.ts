// `sweep run --cluster slurm`: a run's Redis and worker jobs, from before its queue opens until after it has closed.
import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { WorkerInfo } from "../queue/queue.js";
import { describeRedis } from "../queue/redis/url.js";
import { resourcesKey } from "../queue/resources.js";
import type { SweepSpec } from "../spec/spec.js";
import { type Store, withStore } from "../store/store.js";
import { messageOf } from "../support/errors.js";
import { explainDiskError } from "../support/files/disk.js";
import { sha256 } from "../support/hash.js";
import { findProgram } from "../support/machine/programs.js";
import { Waker } from "../support/waiting.js";
import type { Resources } from "../task/task.js";
import { writePrivately } from "./files.js";
import { Jobs } from "./jobs.js";
import { OwnRedis } from "./own-redis.js";
import { type Home, type JobKind, jobKind } from "./script.js";
import { type RunContext, readSettings, type Settings } from "./settings.js";
import { cancel, hasEnded, isAway, type Job, listJobs, summarize } from "./slurm.js";

/** Slurm's controller serves a whole site, so it is asked less and less often while nothing changes. */
const [SOONEST_LOOK_MS, LATEST_LOOK_MS] = [1000, 30_000];
const LEAVE_MS = 120_000;

type Notify = (message: string) => void;

/** What a sweep keeps in Slurm and in its folder's slurm/. */
class Site {
  readonly ownRedis: OwnRedis;
  readonly home: Omit<Home, "address">;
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
    this.home = { name, databaseId, folder, urlFile: join(folder, `${own}.url`) };
    this.ownRedis = new OwnRedis(join(folder, "redis"), notify);
  }

  async jobs(tag = this.home.name): Promise<Job[]> {
    return (await listJobs(tag)).filter((job) => !hasEnded(job));
  }

  async isShared(): Promise<boolean> {
    return (await this.jobs(this.tag)).some(({ name }) => !name.startsWith(this.home.name));
  }

  /** Waits until they have left the queue, since they need Redis to hand their trials back. */
  async cancelJobs(): Promise<void> {
    const deadline = performance.now() + LEAVE_MS;
    for (let jobs = await this.jobs(), rest = 200; jobs.length > 0; jobs = await this.jobs(), rest *= 1.5) {
      await cancel(jobs.filter(({ state }) => state !== "COMPLETING"));
      if (performance.now() > deadline) return this.notify(`warning: Slurm still lists ${summarize(jobs)}`);
      await sleep(Math.min(rest, 5000));
    }
    rmSync(this.home.urlFile, { force: true });
  }

  /** The last to need the folder's own Redis stops it. Its data stays for as long as it holds trials. */
  async releaseRedis(store: Store): Promise<void> {
    const runs = store.runs.list().filter(({ queue }) => queue === "redis");
    if (!this.ownRedis.exists || runs.some(({ alive }) => alive) || (await this.jobs(this.tag)).length > 0) return;
    await this.ownRedis.stop({ keepData: runs.length > 0 });
  }
}

function kindsOf({ experiments }: SweepSpec, settings: Settings, home: Home): Map<string, JobKind> {
  return new Map(experiments.map(({ resources }) => [resourcesKey(resources), jobKind(resources, settings, home)]));
}

function capacityOf(kinds: Map<string, JobKind>, { workers }: Settings): number {
  return workers * Math.max(...[...kinds.values()].map(({ slots }) => slots));
}

export class Cluster {
  /** The trials that can run at once when all jobs have started. */
  readonly capacity: number;
  private readonly failure = new AbortController();
  /** Aborted with an InputError when trials wait for workers that will never come. */
  readonly failed: AbortSignal = this.failure.signal;
  private readonly kinds: Map<string, JobKind>;
  private readonly jobs: Jobs;
  private readonly waker = new Waker();
  private readonly notify: Notify;
  private steering?: Promise<void>;
  private readonly closing = new AbortController();

  private constructor(
    readonly redis: string,
    private readonly site: Site,
    private readonly store: Store,
    private readonly spec: SweepSpec,
    settings: Settings,
    private readonly options: RunContext,
  ) {
    const home = { ...site.home, address: describeRedis(redis) };
    this.notify = options.notify ?? (() => {});
    this.kinds = kindsOf(spec, settings, home);
    this.capacity = capacityOf(this.kinds, settings);
    this.jobs = new Jobs([...this.kinds.values()], settings.workers, home, this.notify);
  }

  static async open(spec: SweepSpec, store: Store, options: RunContext): Promise<Cluster> {
    const settings = readSettings(spec, options);
    const site = new Site(store.dir, store.id, spec.name, options.notify);
    // Without Slurm, this fails before anything has been started.
    if (await site.isShared()) {
      options.notify?.(
        "warning: another sweep of this folder has jobs in Slurm, and the two take each other's trials where their " +
          "resources are equal. If they need different set-up lines or environments, give each its own --dir.",
      );
    }
    try {
      mkdirSync(site.home.folder, { recursive: true });
      const redis = options.redis || (await site.ownRedis.provide(settings.host));
      return new Cluster(redis, site, store, spec, settings, options);
    } catch (error) {
      throw explainDiskError(error, site.home.folder);
    }
  }

  /** Takes the sweep's trials that are in the queue, and the connected workers. From here on the jobs are this run's. */
  steer(trials: Iterable<{ id: string; resources?: Resources }>, workers: WorkerInfo[]): void {
    const queued = new Map([...this.kinds.values()].map((kind) => [kind, [] as string[]]));
    for (const { id, resources } of trials) queued.get(this.kinds.get(resourcesKey(resources)) as JobKind)?.push(id);
    if (this.jobs.observe(queued, workers)) this.waker.wake();
    this.steering ??= this.keepUp().catch((error) =>
      this.failure.abort(explainDiskError(error, this.site.home.folder)),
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
      if (this.steering && !leavesJobs) await this.site.cancelJobs();
      await this.site.releaseRedis(this.store);
      const left = summarize(await this.site.jobs());
      if (left) this.notify(`Slurm: ${left}. The same command adopts them, and ${stopIt} stops them.`);
    } catch (error) {
      this.notify(`warning: jobs may be left in Slurm, which ${stopIt} stops: ${messageOf(error)}`);
    }
    if (detach) this.failed.throwIfAborted();
  }

  private async keepUp(): Promise<void> {
    const { signal } = this.closing;
    writePrivately(this.site.home.urlFile, this.redis);
    let [rest, isWaiting] = [SOONEST_LOOK_MS, false];
    do {
      const rings = this.waker.count;
      if (!this.options.redis) await this.site.ownRedis.revive(this.redis);
      try {
        rest = (await this.jobs.adjust()) ? SOONEST_LOOK_MS : Math.min(1.5 * rest, LATEST_LOOK_MS);
        isWaiting = false;
      } catch (error) {
        // Ctrl-C also ends a command of Slurm's that is under way.
        if (this.options.signal?.aborted) return;
        if (!isAway(error) || this.options.detach) throw error;
        if (!isWaiting) this.notify(`warning: waiting for Slurm: ${messageOf(error)}`);
        isWaiting = true;
      }
      await sleep(SOONEST_LOOK_MS, undefined, { signal }).catch(() => {});
      if (!signal.aborted) await this.waker.wait(rest - SOONEST_LOOK_MS, rings);
    } while (!signal.aborted);
  }
}

function plannedKinds(spec: SweepSpec, options: RunContext): Map<string, JobKind> {
  const { home } = new Site(options.dir ?? ".sweep", "FOLDER_ID", spec.name);
  return kindsOf(spec, readSettings(spec, options), { ...home, address: "" });
}

export function clusterCapacity(spec: SweepSpec, options: RunContext): number {
  return capacityOf(plannedKinds(spec, options), readSettings(spec, options));
}

/** The batch scripts that a run would submit, one for each set of resources. */
export function describeCluster(spec: SweepSpec, options: RunContext): string {
  return [...plannedKinds(spec, options).values()].map(({ script }) => script).join("\n");
}

function hasUsedSlurm(dir: string): boolean {
  return existsSync(join(dir, "slurm")) && findProgram("squeue") !== undefined;
}

/** A line on a sweep's jobs, if it has any. */
export async function describeJobs(store: Store, sweep: string): Promise<string | undefined> {
  if (!hasUsedSlurm(store.dir)) return undefined;
  const summary = await new Site(store.dir, store.id, sweep).jobs().then(summarize, messageOf);
  return summary && `Slurm: ${summary}`;
}

/** Gives `work` the Redis that holds the sweep's trials, and then ends what a coordinator that has gone left running. */
export async function cancellingJobs<T>(
  sweep: string,
  { dir, redis, notify }: { dir: string; redis?: string; notify: Notify },
  work: (redis: string | undefined) => Promise<T>,
): Promise<T> {
  if (!hasUsedSlurm(dir)) return work(redis);
  const site = await withStore(dir, { readOnly: true }, ({ id }) => new Site(dir, id, sweep, notify));
  try {
    const result = await work(redis ?? (site.ownRedis.exists ? await site.ownRedis.provide() : undefined));
    await site.cancelJobs();
    return result;
  } finally {
    await withStore(dir, { readOnly: true }, (store) => site.releaseRedis(store));
  }
}
