// The checks of `sweep doctor`. They install nothing and leave nothing behind.

import { existsSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { totalmem } from "node:os";
import { dirname, join, resolve } from "node:path";
import { usableCores } from "../../../workers/environment.js";
import { chooseJournal, networkFileSystem } from "../../store/journal.js";
import { InputError, messageOf } from "../../support/errors.js";
import { explainDiskError } from "../../support/files/disk.js";
import { cachePath } from "../../support/machine/cache.js";
import { packageVersion } from "../../support/machine/package.js";
import { gpus, runtime } from "./compute.js";
import { type Check, type Finding, gigabytes, ok, warning } from "./finding.js";
import { fleet } from "./fleet.js";

const LITTLE_SPACE = 2 ** 30;

function machine(): Finding {
  const found = `sweep ${packageVersion} on Node ${process.versions.node}, ${process.platform}-${process.arch}`;
  if (process.platform === "win32") throw new Error(`${found}. Trials need a POSIX system: use WSL or Docker.`);
  return ok(`${found}, ${usableCores()} cores, ${gigabytes(totalmem())} of memory`);
}

/** The folder itself, or the one that it would be made in. */
function nearestFolder(folder: string): string {
  return existsSync(folder) ? resolve(folder) : nearestFolder(dirname(resolve(folder)));
}

function writable(folder: string, otherwise: string): Finding {
  const nearest = nearestFolder(folder);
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
    const found = names.length > 0 ? `sound; the latest of its sweeps is ${names[0]}` : "no sweep yet";
    const folder = nearestFolder(dir);
    const journal = chooseJournal(folder, names.length > 0 ? store.database.journal : undefined);
    const network = networkFileSystem(folder);
    const mode = `${found}; journal mode: ${journal === "wal" ? "WAL" : "rollback"}${network ? `, on ${network}` : ""}`;
    return network && journal === "wal" ? warning(`${mode}, where WAL is not safe. Unset SWEEP_JOURNAL.`) : ok(mode);
  });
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
