// `sweep run --cluster ssh`: a Redis on this machine and a worker on each host, all of which end with this process.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { WorkerInfo } from "../../queue/queue.js";
import { resourcesKey, whyUnrunnable } from "../../queue/resources.js";
import type { SweepSpec } from "../../spec/spec.js";
import type { Store } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { explainDiskError } from "../../support/files/disk.js";
import type { Cluster, QueuedTrial, RunContext } from "../options.js";
import { OwnRedis } from "../own-redis.js";
import { packageBundle } from "./bundles.js";
import { Host } from "./host.js";

/** The run ends when every host has failed this often without ever having worked. */
const TRIES = 2;
const LOOK_AT_REDIS_MS = 2000;

export function sshRedis(dir: string, notify: (message: string) => void): OwnRedis {
  return new OwnRedis(join(dir, "ssh", "redis"), "local", notify);
}

export class SshCluster implements Cluster {
  readonly capacity: number;
  private readonly failure = new AbortController();
  readonly failed: AbortSignal = this.failure.signal;
  private readonly closing = new AbortController();
  private readonly reviving: Promise<void>;
  private hosts?: Host[];

  private constructor(
    readonly redis: string,
    private readonly ownRedis: OwnRedis,
    private readonly store: Store,
    private readonly spec: SweepSpec,
    private readonly options: RunContext,
  ) {
    this.capacity = sshCapacity(options);
    this.reviving = this.keepRedis().catch((error) => this.failure.abort(error));
  }

  static async open(spec: SweepSpec, store: Store, options: RunContext): Promise<SshCluster> {
    const ownRedis = sshRedis(store.dir, options.notify ?? (() => {}));
    try {
      mkdirSync(join(store.dir, "ssh"), { recursive: true });
      return new SshCluster(options.redis || (await ownRedis.provide()), ownRedis, store, spec, options);
    } catch (error) {
      throw explainDiskError(error, join(store.dir, "ssh"));
    }
  }

  steer(queued: Iterable<QueuedTrial>, workers: WorkerInfo[]): void {
    const needs = new Map([...queued].map(({ resources }) => [resourcesKey(resources), resources]));
    if (needs.size === 0) return;
    this.hosts ??= this.startHosts();
    const pools = new Set(workers.map(({ pool }) => pool));
    if (pools.size < this.hosts.length || !this.hosts.every(({ isReady }) => isReady)) return;
    const [lack] = [...needs.values()].flatMap((resources) => whyUnrunnable(workers, resources) ?? []);
    if (lack) this.failure.abort(new InputError(`none of the hosts can run the sweep's trials. ${lack}`));
  }

  async close(): Promise<void> {
    await Promise.all(this.hosts?.map((host) => host.stop()) ?? []);
    this.closing.abort();
    await this.reviving;
    await this.ownRedis.release(this.store);
  }

  /** Another run of this folder may have started it, and then takes it along when it ends. */
  private async keepRedis(): Promise<void> {
    const { signal } = this.closing;
    while (!this.options.redis && (await sleep(LOOK_AT_REDIS_MS, true, { signal }).catch(() => false))) {
      await this.ownRedis.revive(this.redis);
    }
  }

  private startHosts(): Host[] {
    const { spec, store, redis } = this;
    const { hosts = [], setup = [], device = "auto", workers, trialsPerGpu, tags, notify = () => {} } = this.options;
    const onlyResources = spec.experiments.map(({ resources }) => resourcesKey(resources)).join();
    const only = { onlyFolder: store.id, onlyResources };
    const worker = { ...only, redis, allowCommands: true, concurrency: workers, device, trialsPerGpu, tags };
    const sweep = packageBundle(spec.experiments.every(({ task = spec.task }) => task.kind === "command"));
    const shared = { sweep, worker, setup, directory: spec.directory, notify, failed: () => this.giveUpIfHopeless() };
    return hosts.map(
      (name) => new Host(name, { ...shared, log: join(store.dir, "ssh", `${encodeURIComponent(name)}.log`) }),
    );
  }

  private giveUpIfHopeless(): void {
    const hosts = this.hosts ?? [];
    if (hosts.some(({ hasWorked, failures }) => hasWorked || failures.length < TRIES)) return;
    const causes = hosts.map(({ name, failures }) => `${name}: ${failures.at(-1)?.replaceAll("\n", "\n  ")}`);
    const fix = `\`ssh ${hosts[0].name} true\` must work without a question, and so must any --setup line.`;
    this.failure.abort(new InputError([`no worker could be started. ${fix}`, ...causes].join("\n")));
  }
}

/** Until the workers have said how many trials they run. */
export function sshCapacity({ hosts = [], workers = 1 }: RunContext): number {
  return hosts.length * workers;
}
