// What a run can say about a cluster, and what the coordinator needs of one.
import type { WorkerInfo } from "../queue/queue.js";
import type { SlurmSettings } from "../spec/spec.js";
import { InputError, NeedsCoordinatorError } from "../support/errors.js";
import type { DeviceChoice, Resources } from "../task/task.js";

/** The clusters for which each flag has a meaning. */
const FLAGS = {
  partition: ["slurm"],
  account: ["slurm"],
  time: ["slurm"],
  sbatch: ["slurm"],
  host: ["slurm"],
  idleExit: ["slurm"],
  setup: ["slurm", "ssh"],
  hosts: ["ssh"],
};

/** `workers` is the most jobs at once in Slurm, and the trials at once on each host over ssh. */
export interface ClusterOptions extends SlurmSettings {
  cluster?: "slurm" | "ssh";
  /** As `ssh` takes them. */
  hosts?: string[];
}

export interface RunContext extends ClusterOptions {
  dir?: string;
  redis?: string;
  device?: DeviceChoice;
  trialsPerGpu?: number;
  tags?: string[];
  detach?: boolean;
  signal?: AbortSignal;
  notify?(message: string): void;
}

export interface QueuedTrial {
  id: string;
  resources?: Resources;
}

/** A run's Redis and its workers elsewhere, from before its queue opens until after it has closed. */
export interface Cluster {
  readonly redis: string;
  /** The trials that can run at once when all workers have started. */
  readonly capacity: number;
  /** Aborted with an InputError when trials wait for workers that will never come. */
  readonly failed: AbortSignal;
  /** Takes the sweep's trials that are in the queue, and the connected workers. */
  steer(trials: Iterable<QueuedTrial>, workers: WorkerInfo[]): void;
  close(): Promise<void>;
}

export function refuseClusterConflicts(options: RunContext): void {
  const { cluster, workers, hosts = [], detach } = options;
  for (const [flag, clusters] of Object.entries(FLAGS)) {
    if (options[flag as keyof typeof FLAGS] === undefined || clusters.includes(cluster ?? "")) continue;
    throw new InputError(`--${flag === "idleExit" ? "idle-exit" : flag} needs --cluster ${clusters.join(" or ")}.`);
  }
  if (cluster && workers === 0) throw new InputError("with --cluster, --workers must be 1 or more.");
  if (cluster !== "ssh") return;
  if (hosts.length === 0) throw new InputError("--cluster ssh needs the hosts, as in --hosts a,b.");
  const odd = hosts.find((host, index) => /^-|^$|[\s\p{Cc}]/u.test(host) || hosts.indexOf(host) < index);
  if (odd !== undefined) throw new InputError(`--hosts must name each host once, as ssh takes it, and has "${odd}".`);
  if (detach) throw new NeedsCoordinatorError("the workers on the hosts end with their coordinator. Leave out detach.");
}
