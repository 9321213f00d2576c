// The environment and the share of the processor that a trial gets.
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

const REDIS_VARIABLES = /^REDIS(CLI)?_(URL|PASSWORD|AUTH)$/;

/** The worker's own environment, less whatever would let a trial reach the queue. */
export function inheritedEnvironment(redisUrl: string | undefined): NodeJS.ProcessEnv {
  const url = redisUrl ? new URL(redisUrl) : undefined;
  const leadsToRedis = (name: string, value = ""): boolean =>
    REDIS_VARIABLES.test(name) ||
    (url !== undefined && /rediss?:\/\//.test(value) && value.includes(url.host)) ||
    (value !== "" && encodeURIComponent(value) === url?.password) ||
    (value !== "" && value === url?.password);
  return Object.fromEntries(Object.entries(process.env).filter(([name, value]) => !leadsToRedis(name, value)));
}

/** The cores that this process may use, within a container's quota. */
export function usableCores(): number {
  try {
    const [quota, period] = readFileSync("/sys/fs/cgroup/cpu.max", "utf8").split(" ").map(Number);
    if (quota > 0) return Math.min(availableParallelism(), Math.ceil(quota / period));
  } catch {}
  return availableParallelism();
}
