// The least that a Redis user must be allowed: what sweep, its scripts and BullMQ's scripts ask for.
import type { Connection } from "./connection.js";
import { ALIVE, NEWS, PROTOCOL, QUEUES } from "./names.js";

/** Commands by the arguments of a well-formed call, which Redis needs to judge one. `KEY` stands for a key. */
const CALLS: [args: string, commands: string][] = [
  ["", "info ping time"],
  ["0", "select"],
  ["0 0", "eval evalsha"],
  ["KEY", "del exists get hgetall hkeys hlen hrandfield hvals incr llen pttl scard smembers unlink zcard zpopmin"],
  ["KEY 0", "hdel hexists hget hmget lpos lpush pexpire rpush sadd set srem"],
  ["KEY 0 0", "hincrby hmset hset hsetnx lrange lrem xrange zadd zrange zrangebyscore"],
  ["KEY 0 0 0", "xadd xtrim"],
  ["KEY KEY", "rpoplpush"],
  ["STREAMS KEY 0", "xread"],
  [`${NEWS} 0`, "publish"],
  [`${NEWS} ${ALIVE}0`, "subscribe"],
  ["", "pubsub|numsub"],
];
const KEYS = { "~sweep:*": QUEUES, "~bull:sweep-*": `bull:sweep-${PROTOCOL}-0:wait` };
const CHANNELS = "&sweep:*";

const COMMANDS = CALLS.flatMap(([args, commands]) => commands.split(" ").map((command) => ({ command, args })));

/** As `ACL SETUSER` takes them. */
export const LEAST_RULES = [...Object.keys(KEYS), CHANNELS, ...COMMANDS.map(({ command }) => `+${command}`).sort()];

/**
 * The rules of which this connection's user lacks some. A refusal does not say whether the command or its key is to
 * blame, so both are named. Undefined for a Redis before 7, which cannot be asked.
 */
export async function missingRules(redis: Connection): Promise<string[] | undefined> {
  const probes = [
    ...Object.entries(KEYS).map(([rule, key]) => ({ rules: [rule], call: `get ${key}` })),
    ...COMMANDS.map(({ command, args }) => ({
      rules: [`+${command}`, ...(args.includes(NEWS) ? [CHANNELS] : [])],
      call: `${command.replace("|", " ")} ${args.replaceAll("KEY", QUEUES)}`,
    })),
  ];
  const allowed = await redis.run<number[] | null>("anyone/permissions", ["", ...probes.map(({ call }) => call)]);
  return allowed ? [...new Set(probes.flatMap(({ rules }, index) => (allowed[index] ? [] : rules)))] : undefined;
}
