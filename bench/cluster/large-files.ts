// The memory that it takes to move a large checkpoint. One worker saves it and leaves, a second fetches it and makes it
// the trial's output, and the coordinator fetches that. Each peak is compared with that for a file of 1 MB. Linux only.
//   node dist/bench/cluster/large-files.js [--megabytes 5000] [--places folder,bucket]     # needs three times that on disk
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { outputOf, type Started, startSweep, until } from "../fleet/support.js";
import { launchRedis } from "../redis-server.js";
import { folderWith, printHeader, printRow } from "../support.js";
import { launchS3 } from "./s3-server.js";
import { watchProcess } from "./usage.js";

const { values: flags } = parseArgs({
  options: { megabytes: { type: "string", default: "5000" }, places: { type: "string", default: "folder,bucket" } },
});

const TRIAL = `
cd "$SWEEP_CHECKPOINT_DIR"
if [ -e weights ]; then
  mv weights "$SWEEP_OUTPUT_DIR"
  echo '{"step": 2, "loss": 1}'
elif [ -e "$NOTES/saved" ]; then
  echo "the first worker left before it had stored the checkpoint" >&2
  exit 1
else
  truncate -s "\${1#--megabytes=}MB" weights
  trap exit TERM
  touch "$NOTES/saved"
  sleep 1000 & wait
fi`;

type Watched = Started & { usage: { peakMb: number } };

const [redis, s3] = await Promise.all([launchRedis(), launchS3()]);

/** The peaks of the first worker, the second and the coordinator. */
async function peaks(place: string, megabytes: number): Promise<number[]> {
  const sweep = { method: "grid", command: ["sh", "trial.sh", "${args}"], parameters: { megabytes: [megabytes] } };
  const [folder, notes] = [folderWith({ "trial.sh": TRIAL, "sweep.json": JSON.stringify(sweep) }), folderWith()];
  const env = { ...s3.env, REDIS_URL: redis.url, NOTES: notes, SWEEP_CACHE: notes };
  const start = (...args: string[]): Watched => {
    const started = startSweep(args, folder, env);
    return Object.assign(started, { usage: watchProcess(started.child) });
  };
  const startWorker = (): Watched => start("worker", "--allow-commands", "--device", "cpu");
  const leave = (worker: Watched): Promise<string> => {
    worker.child.kill("SIGTERM");
    return outputOf(worker);
  };

  const run = start("run", "sweep.json", "--files", place === "bucket" ? "s3://lab/bench" : join(notes, "files"));
  const first = startWorker();
  await until("the checkpoint", () => existsSync(join(notes, "saved")));
  await leave(first);
  const second = startWorker();
  await outputOf(run);
  await leave(second);
  const [{ id }] = JSON.parse(await outputOf(startSweep(["export", "--format", "json"], folder)));
  if (statSync(join(folder, ".sweep/models", id, "weights")).size !== megabytes * 1e6)
    throw new Error("it is cut short");
  rmSync(join(folder, ".sweep"), { recursive: true });
  return [first, second, run].map(({ usage }) => usage.peakMb);
}

console.log(`Extra peak memory in MB, for ${flags.megabytes} MB`);
printHeader(["--files", "the worker that saves it", "the worker that fetches it", "the coordinator"]);
for (const place of flags.places.split(",")) {
  const small = await peaks(place, 1);
  const large = await peaks(place, Number(flags.megabytes));
  printRow([place, ...large.map((peak, index) => Math.round(peak - small[index]))]);
}
await Promise.all([redis.stop(), s3.stop()]);
