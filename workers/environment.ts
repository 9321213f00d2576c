// The environment and the share of the processor that a trial gets.
import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { parseRedisUrl } from "../src/queue/redis/url.js";

const BYTES_A_TRIAL = 1.5 * 2 ** 30;
const REDIS_VARIABLES = /^REDIS(CLI)?_(URL|PASSWORD|AUTH)$/;
const NOTIFICATION_VARIABLES = /^SWEEP_(WEBHOOK|NOTIFY_COMMAND)$/;

/** By these, Lightning, Accelerate and DeepSpeed would take a trial for one rank of the job that its worker runs in. */
const RANK_VARIABLES =
  /^(SLURM_(NTASKS\w*|NPROCS|PROCID|LOCALID|NODEID|GTIDS|(STEP_)?TASKS_PER_NODE|STEP_NUM_TASKS)$|PMIX?_(?!MCA)|(OMPI|MV2)_COMM_WORLD_|MPI_LOCAL)/;

/** The worker's own environment, less its rank in a job, the user's webhook, and whatever would let a trial reach the queue. */
export function inheritedEnvironment(redisUrl: string | undefined): NodeJS.ProcessEnv {
  const { hosts = [], password = "" } = redisUrl ? parseRedisUrl(redisUrl) : {};
  const leadsToRedis = (name: string, value = ""): boolean =>
    REDIS_VARIABLES.test(name) ||
    (/rediss?(\+sentinel)?:\/\//.test(value) && hosts.some((host) => value.includes(host))) ||
    (value !== "" && [password, encodeURIComponent(password)].includes(value));
  return Object.fromEntries(
    Object.entries(process.env).filter(
      ([name, value]) => !RANK_VARIABLES.test(name) && !NOTIFICATION_VARIABLES.test(name) && !leadsToRedis(name, value),
    ),
  );
}

/** The memory that this process may use, within a container's limit. */
export function usableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || totalmem());
}

/** The trials at once on a machine without cards: one a core, as far as its memory goes. */
export function defaultSlots(): number {
  return Math.max(1, Math.min(usableCores(), Math.floor(usableMemory() / BYTES_A_TRIAL)));
}

/** The cores that this process may use, within a container's quota. */
export function usableCores(): number {
  try {
    const [quota, period] = readFileSync("/sys/fs/cgroup/cpu.max", "utf8").split(" ").map(Number);
    if (quota > 0) return Math.min(availableParallelism(), Math.ceil(quota / period));
  } catch {}
  return availableParallelism();
}
