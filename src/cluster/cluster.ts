// `sweep run --cluster`: workers that a run starts and stops on other machines.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SweepSpec } from "../spec/spec.js";
import { type Store, withStore } from "../store/store.js";
import { sha256 } from "../support/hash.js";
import type { Cluster, RunContext } from "./options.js";
import { cancellingSlurmJobs, describeScripts, SlurmCluster, slurmCapacity } from "./slurm/cluster.js";
import { SshCluster, sshCapacity, sshRedis } from "./ssh/cluster.js";

export { describeJobs } from "./slurm/cluster.js";

/** Another sweep's workers have been set up for that sweep, so they must not take this one's trials. */
function keepApart({ name, experiments }: SweepSpec): void {
  for (const experiment of experiments)
    experiment.resources = { ...experiment.resources, group: sha256(name).slice(0, 12) };
}

/** It adds to the resources of the sweep's experiments, so it comes before their trials are planned. */
export function openCluster(spec: SweepSpec, store: Store, options: RunContext): Promise<Cluster> {
  keepApart(spec);
  return (options.cluster === "ssh" ? SshCluster : SlurmCluster).open(spec, store, options);
}

export function clusterCapacity(spec: SweepSpec, options: RunContext): number {
  return options.cluster === "ssh" ? sshCapacity(options) : slurmCapacity(spec, options);
}

/** The batch scripts that a run would submit. */
export async function describeCluster(spec: SweepSpec, options: RunContext): Promise<string | undefined> {
  keepApart(spec);
  return options.cluster === "slurm" ? describeScripts(spec, options) : undefined;
}

/** Gives `work` the Redis that holds the sweep's trials, and then ends what a coordinator that has gone left running. */
export function cancellingJobs<T>(
  sweep: string,
  options: { dir: string; redis?: string; notify(message: string): void },
  work: (redis: string | undefined) => Promise<T>,
): Promise<T> {
  const { dir, notify } = options;
  return cancellingSlurmJobs(sweep, options, async (redis) => {
    const ownRedis = !redis && existsSync(join(dir, "ssh")) ? sshRedis(dir, notify) : undefined;
    if (!ownRedis?.exists) return work(redis);
    try {
      return await work(await ownRedis.provide());
    } finally {
      await withStore(dir, { readOnly: true }, (store) => ownRedis.release(store));
    }
  });
}
