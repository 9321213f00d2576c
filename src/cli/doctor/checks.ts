// The checks of `sweep doctor`. They install nothing and leave nothing behind.
import { existsSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { totalmem } from "node:os";
import { dirname, join, resolve } from "node:path";
import { usableCores } from "../../../workers/environment.js";
import { listGpus } from "../../../workers/gpus.js";
import { explainDiskError } from "../../queue/folder.js";
import { InputError, messageOf } from "../../support/errors.js";
import { cachePath } from "../../support/machine/cache.js";
import { packageVersion } from "../../support/machine/package.js";
import { taskNames } from "../../task/registry.js";
import { describeRuntime } from "../../tensor/install/runtime.js";

const LITTLE_SPACE = 2 ** 30;

export interface Check {
  name: string;
  /** Sweeps run in spite of a `warning`, and not with an `error`. */
  status: "ok" | "warning" | "error";
  /** What was found and, unless all is well, the mend. */
  detail: string;
}

type Finding = Omit<Check, "name">;

const ok = (detail: string): Finding => ({ status: "ok", detail });
const warning = (detail: string): Finding => ({ status: "warning", detail });
const gigabytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(1)} GB`;

function machine(): Finding {
  const found = `sweep ${packageVersion} on Node ${process.versions.node}, ${process.platform}-${process.arch}`;
  if (process.platform === "win32") throw new Error(`${found}. Trials need a POSIX system: use WSL or Docker.`);
  return ok(`${found}, ${usableCores()} cores, ${gigabytes(totalmem())} of memory`);
}

function writable(folder: string, otherwise: string): Finding {
  let nearest = resolve(folder);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  let probe: string | undefined;
  try {
    probe = mkdtempSync(join(nearest, ".doctor-"));
    writeFileSync(join(probe, "probe"), "probe");
  } catch (error) {
    const explained = explainDiskError({ code: (error as NodeJS.ErrnoException).code }, folder);
    throw new Error(
      `${messageOf(explained instanceof InputError ? explained : error)} (${otherwise} sets the folder.)`,
    );
  } finally {
    if (probe) rmSync(probe, { recursive: true });
  }
  const { bavail, bsize } = statfsSync(nearest);
  const found = `${resolve(folder)}, ${gigabytes(bavail * bsize)} free`;
  return bavail * bsize < LITTLE_SPACE ? warning(`${found}. Free some space, or use ${otherwise}.`) : ok(found);
}

async function database(dir: string): Promise<Finding> {
  const { withStore } = await import("../../store/store.js");
  return withStore(dir, { readOnly: true }, (store) => {
    const soundness = store.database.sql<string>("PRAGMA quick_check(1)").pluck().get();
    if (soundness !== "ok") throw new Error(`it is damaged (${soundness}). Restore it from a copy, or move it away.`);
    const names = store.sweepNames();
    return ok(names.length > 0 ? `sound; the latest of its sweeps is ${names[0]}` : "no sweep yet");
  }).catch((error: unknown) => {
    if (!/bindings file|NODE_MODULE_VERSION/.test(messageOf(error))) throw error;
    throw new Error("SQLite is not built for this version of Node. Run `npm rebuild better-sqlite3`.");
  });
}

async function runtime(): Promise<Finding> {
  const { backend, detail } = await describeRuntime();
  if (backend === "wasm") return warning(detail);
  return backend === "tensorflow" ? ok(`native TensorFlow: ${detail}`) : warning(`TensorFlow is ${backend}. ${detail}`);
}

async function gpus(): Promise<Finding> {
  try {
    const cards = (await listGpus()).map(({ uuid, name }) => `${name} (${uuid})`);
    return ok(cards.join(", ") || "none that nvidia-smi lists and CUDA_VISIBLE_DEVICES allows, so trials use the CPU");
  } catch (error) {
    return warning(`trials will use the CPU until the driver is mended: ${messageOf(error).replace(/\s+/g, " ")}`);
  }
}

async function fleet(url: string | undefined): Promise<Check[]> {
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

export async function examine({ dir, redis }: { dir: string; redis?: string }): Promise<Check[]> {
  const checks: Record<string, () => Finding | Promise<Finding | Check[]>> = {
    machine,
    folder: () => writable(dir, "--dir"),
    database: () => database(dir),
    cache: () => writable(cachePath(), "SWEEP_CACHE"),
    runtime,
    gpu: gpus,
    redis: () => fleet(redis),
  };
  const run = async ([name, check]: [string, (typeof checks)[string]]): Promise<Check[]> => {
    try {
      const found = await check();
      return Array.isArray(found) ? found : [{ name, ...found }];
    } catch (error) {
      return [{ name, status: "error", detail: messageOf(error) }];
    }
  };
  return (await Promise.all(Object.entries(checks).map(run))).flat();
}
