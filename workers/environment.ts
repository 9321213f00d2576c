// The environment and the share of the processor that a trial gets.
import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { parseRedisUrl } from "../src/queue/redis/url.js";

const REDIS_VARIABLES = /^REDIS(CLI)?_(URL|PASSWORD|AUTH)$/;

/** The worker's own environment, less whatever would let a trial reach the queue. */
export function inheritedEnvironment(redisUrl: string | undefined): NodeJS.ProcessEnv {
  const { hosts = [], password = "" } = redisUrl ? parseRedisUrl(redisUrl) : {};
  const leadsToRedis = (name: string, value = ""): boolean =>
    REDIS_VARIABLES.test(name) ||
    (/rediss?(\+sentinel)?:\/\//.test(value) && hosts.some((host) => value.includes(host))) ||
    (value !== "" && [password, encodeURIComponent(password)].includes(value));
  return Object.fromEntries(Object.entries(process.env).filter(([name, value]) => !leadsToRedis(name, value)));
}

/** The memory that this process may use, within a container's limit. */
export function usableMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || totalmem());
}

/** The cores that this process may use, within a container's quota. */
export function usableCores(): number {
  try {
    const [quota, period] = readFileSync("/sys/fs/cgroup/cpu.max", "utf8").split(" ").map(Number);
    if (quota > 0) return Math.min(availableParallelism(), Math.ceil(quota / period));
  } catch {}
  return availableParallelism();
}
