// The checks of Redis and its workers.
import { taskNames } from "../../task/registry.js";
import { type Check, gigabytes, ok, warning } from "./finding.js";

export async function fleet(url: string | undefined): Promise<Check[]> {
  if (!url) return [{ name: "redis", ...ok("none given (--redis or REDIS_URL), so trials run on this machine") }];
  const { Connection } = await import("../../queue/redis/connection.js");
  const { heartbeats } = await import("../../queue/redis/presence.js");
  const { describeRedis } = await import("../../queue/redis/url.js");
  const redis = await Connection.open(url, () => {});
  const workers = await heartbeats(redis).finally(() => redis.close());
  const { version, budget, risks } = redis.server;
  const server = `version ${version} at ${describeRedis(url)}, where files may take ${gigabytes(budget)}`;
  const shared = workers.filter(({ database }) => database === undefined);
  const places = (await taskNames(true)).map((task) => {
    return `${shared.filter(({ tasks }) => tasks.includes(task)).flatMap(({ slots }) => slots).length} of ${task}`;
  });
  const none = "none of this version is connected. Start one: sweep worker --redis URL [--allow-commands]";
  return [
    { name: "redis", ...(risks.length > 0 ? warning([`${server}.`, ...risks].join(" ")) : ok(server)) },
    {
      name: "workers",
      ...(shared.length > 0 ? ok(`${shared.length} connected; trials at once: ${places.join(", ")}`) : warning(none)),
    },
  ];
}
