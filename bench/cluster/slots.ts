// How busy one coordinator keeps a large fleet of sleeping trials, and what each part spends on a trial. "Busy" is the
// time that the trials sleep, over the slots times the whole of `sweep run`, its start and end included. Linux only.
//   node dist/bench/cluster/slots.js [--slots 500] [--workers 4] [--seconds 10] [--rounds 20] [--methods random,bayes]
import { parseArgs } from "node:util";
import { outputOf, type Started, startSweep, until } from "../fleet/support.js";
import { launchRedis } from "../redis-server.js";
import { folderWith, printHeader, printRow } from "../support.js";
import { cpuMs, watchProcess } from "./usage.js";

const text = (value: string): { type: "string"; default: string } => ({ type: "string", default: value });
const { values: flags } = parseArgs({
  options: {
    slots: text("500"),
    workers: text("4"),
    seconds: text("10"),
    rounds: text("20"),
    methods: text("random,bayes"),
  },
});
const [slots, seconds, rounds, workerCount] = [flags.slots, flags.seconds, flags.rounds, flags.workers].map(Number);
const trials = slots * rounds;

const redis = await launchRedis();
const redisPid = Number(/process_id:(\d+)/.exec(String(await redis.call("INFO", "server")))?.[1]);
const env = { REDIS_URL: redis.url, SWEEP_CACHE: folderWith() };
const workerFlags = ["--allow-commands", "--device", "cpu", "--concurrency", `${slots / workerCount}`];
const workers: Started[] = [];
while (workers.length < workerCount) {
  const worker = startSweep(["worker", ...workerFlags], folderWith(), env);
  await until(
    "a worker",
    () => worker.stderr.includes("worker ready") || (worker.child.exitCode !== null && outputOf(worker).then(Boolean)),
  );
  workers.push(worker);
}
const spent = (): number[] => [cpuMs(redisPid), workers.reduce((sum, { child }) => sum + cpuMs(child.pid), 0)];

async function measure(method: string): Promise<void> {
  const folder = folderWith({
    "trial.sh": `sleep ${seconds}; echo "{\\"loss\\": \${1#--x=}}"\n`,
    "sweep.json": JSON.stringify({
      method,
      run_cap: trials,
      metric: { name: "loss", goal: "minimize" },
      command: ["sh", "trial.sh", "${args}"],
      parameters: { x: { min: 0, max: 1, distribution: "uniform" } },
    }),
  });
  const [before, startedAt] = [spent(), performance.now()];
  const run = startSweep(["run", "sweep.json"], folder, env);
  const coordinator = watchProcess(run.child);
  const printed = await outputOf(run);
  const wall = (performance.now() - startedAt) / 1000;
  if (!printed.replaceAll(",", "").includes(`${trials} completed`)) throw new Error(printed);
  const each = [coordinator.cpuMs, ...spent().map((ms, index) => ms - before[index])].map((ms) => ms / trials);
  const busy = `${((100 * rounds * seconds) / wall).toFixed(1)}%`;
  printRow([method, busy, ...each.map((ms) => ms.toFixed(1)), Math.round(coordinator.peakMb)]);
}

console.log(`${trials} trials of ${seconds} s on ${slots} slots in ${workers.length} workers`);
printHeader(["method", "busy", "coordinator, CPU ms a trial", "Redis", "workers", "coordinator's peak MB"]);
for (const method of flags.methods.split(",")) await measure(method);
for (const { child } of workers) child.kill("SIGTERM");
await Promise.all(workers.map(({ done }) => done));
await redis.stop();
