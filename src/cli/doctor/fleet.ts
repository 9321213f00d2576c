// The checks of Redis and its workers.
import { oneLine } from "../../coordinator/format.js";
import { describeTroubles, tasksTaken } from "../../queue/profile.js";
import type { Connection } from "../../queue/redis/connection.js";
import { describeRedis } from "../../queue/redis/url.js";
import { taskNames } from "../../task/registry.js";
import { type Check, type Finding, gigabytes, ok, warning } from "./finding.js";

async function permissions(redis: Connection): Promise<Finding> {
  const { missingRules } = await import("../../queue/redis/permissions.js");
  const missing = await missingRules(redis);
  if (!missing) return ok("not checked, which needs Redis 7");
  if (missing.length === 0) return ok("its user may do all that sweep needs");
  // Without the keys, every command that names one is refused.
  const keys = missing.filter((rule) => rule.startsWith("~"));
  const rules = missing.length > 20 && keys.length > 0 ? keys : missing;
  return { status: "error", detail: `its user may not do all that sweep needs. Add to its ACL: ${rules.join(" ")}` };
}

async function workers(redis: Connection): Promise<Finding> {
  const { heartbeats } = await import("../../queue/redis/presence.js");
  const all = await heartbeats(redis);
  const shared = all.filter(({ database }) => database === undefined);
  if (all.length === 0) {
    return warning("none of this version is connected. Start one: sweep worker --redis URL [--allow-commands]");
  }
  const places = (await taskNames(true)).map((task) => {
    const able = shared.filter((worker) => tasksTaken(worker, worker.tasks).includes(task));
    return `${able.flatMap(({ slots }) => slots).length} of ${task}`;
  });
  const reserved = all.length > shared.length ? `, and ${all.length - shared.length} for one sweep folder alone` : "";
  const found = `${shared.length} connected${reserved}; trials at once: ${places.join(", ")}`;
  const troubles = all.flatMap(({ name, troubles }) => {
    const trouble = describeTroubles(troubles);
    return trouble ? [`Worker ${name}: ${oneLine(trouble)}`] : [];
  });
  return troubles.length > 0 ? warning([`${found}.`, ...troubles].join(" ")) : ok(found);
}

export async function fleet(url: string | undefined): Promise<Check[]> {
  if (!url) return [{ name: "redis", ...ok("none given (--redis or REDIS_URL), so trials run on this machine") }];
  const { Connection } = await import("../../queue/redis/connection.js");
  const redis = await Connection.open(url, () => {});
  try {
    const { version, budget, risks, isReplica } = redis.server;
    const server = `version ${version} at ${describeRedis(url)}, where files may take ${gigabytes(budget)}`;
    if (isReplica) throw new Error(`${server}, is a replica, which takes no trial. Name its master, or its sentinels.`);
    const checks = [
      { name: "redis", ...(risks.length > 0 ? warning([`${server}.`, ...risks].join(" ")) : ok(server)) },
      { name: "acl", ...(await permissions(redis)) },
    ];
    return checks[1].status === "error" ? checks : [...checks, { name: "workers", ...(await workers(redis)) }];
  } finally {
    redis.close();
  }
}
