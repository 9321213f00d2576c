// What a trial costs with this checkout and with another, such as the last release: a random search over a trivial
// command, one trial at a time, start-up included. The two take turns, and the medians are printed. Linux only.
//   node bench/fleet/compare.mjs OTHER_CHECKOUT [--trials 2000] [--repeats 3]
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { launchRedis } from "../../test/support/redis-server.mjs";
import { folderWith, median, printHeader, printRow } from "../support.mjs";
import { MAIN, outputOf, start, trivialSweep, until } from "./support.mjs";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { trials: { type: "string", default: "2000" }, repeats: { type: "string", default: "3" } },
});
const trials = Number(flags.trials);
const MAINS = [resolve(positionals[0], "dist/src/cli/main.js"), MAIN];
const TICK_MS = 10;

/** With that of the children that have ended. */
function processorMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return TICK_MS * fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

async function measure(main, args, servers = []) {
  const folder = trivialSweep(trials);
  const now = () => [performance.now(), ["self", ...servers].reduce((sum, pid) => sum + processorMs(pid), 0)];
  const before = now();
  const printed = await outputOf(start(process.execPath, [main, "run", "sweep.json", ...args], folder));
  if (!printed.replaceAll(",", "").includes(`${trials} completed`)) throw new Error(printed);
  return now().map((value, index) => (value - before[index]) / trials);
}

const QUEUES = {
  local: (main) => measure(main, ["--workers", "1", "--device", "cpu"]),
  async BullMQ(main) {
    const redis = await launchRedis();
    const args = [main, "worker", "--redis", redis.url, "--allow-commands", "--device", "cpu"];
    const worker = start(process.execPath, args, folderWith(), { SWEEP_CACHE: folderWith() });
    await until("the worker", () => worker.stderr.includes("worker ready"));
    const [, redisPid] = /process_id:(\d+)/.exec(await redis.call("INFO", "server"));
    const cost = await measure(main, ["--redis", redis.url], [worker.child.pid, redisPid]);
    worker.child.kill("SIGTERM");
    await worker.done;
    await redis.stop();
    return cost;
  },
};

printHeader(["queue", "ms a trial", "the other", "this", "change"]);
for (const [queue, run] of Object.entries(QUEUES)) {
  const costs = MAINS.map(() => []);
  for (let repeat = 0; repeat < Number(flags.repeats); repeat++) {
    for (const [index, main] of MAINS.entries()) costs[index].push(await run(main));
  }
  for (const [index, kind] of ["elapsed", "processor"].entries()) {
    const [other, own] = costs.map((runs) => median(runs.map((cost) => cost[index])));
    printRow([queue, kind, other.toFixed(2), own.toFixed(2), `${(100 * (own / other - 1)).toFixed(0)}%`]);
  }
}
