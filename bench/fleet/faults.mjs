// Runs one sweep without faults and one under a seeded series of them, and compares what the two stored.
//   node bench/fleet/faults.mjs [--trials 200] [--kills 50] [--seed 1] [--json]
// The seed fixes the order and the victims of the faults. The moment of each is up to the machine.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual, parseArgs } from "node:util";
import Sqlite from "better-sqlite3";
import { Random } from "../../dist/src/support/random.js";
import { launchRedis } from "../../test/support/redis-server.mjs";
import { folderWith } from "../support.mjs";
import { outputOf, startSweep, until } from "./support.mjs";

const { values: flags } = parseArgs({
  options: {
    trials: { type: "string", default: "200" },
    kills: { type: "string", default: "50" },
    seed: { type: "string", default: "1" },
    json: { type: "boolean" },
  },
});
const [trials, kills] = [Number(flags.trials), Number(flags.kills)];
const random = new Random("faults", flags.seed);
const STEPS = 6;

function project(last) {
  const folder = folderWith({
    "trial.sh": readFileSync(new URL("faulty-trial.sh", import.meta.url), "utf8"),
    "sweep.json": JSON.stringify({
      name: "faults",
      method: "grid",
      metric: { name: "loss", goal: "minimize" },
      command: ["sh", "trial.sh", "${args}"],
      // Every kill might hit the same trial.
      retries: kills,
      parameters: { x: { values: Array.from({ length: trials }, (_, x) => x) } },
    }),
    events: "",
  });
  const events = (kind) =>
    readFileSync(join(folder, "events"), "utf8")
      .split("\n")
      .filter((line) => line.startsWith(kind))
      .map((line) => line.split(" ").slice(1).map(Number));
  return { folder, events, env: { BOARD: folder, LAST: last, SWEEP_LOCK_SECONDS: "2" } };
}

async function stored({ folder }) {
  const entries = JSON.parse(await outputOf(startSweep(["export", "--format", "json"], folder)));
  return entries.map(({ id, params, state, metrics, steps, error }) => {
    const model = join(folder, ".sweep/models", id, "model");
    return { id, params, state, metrics, steps, error, model: existsSync(model) && readFileSync(model, "utf8") };
  });
}

const calm = project("none");
await outputOf(startSweep(["run", "sweep.json", "--workers", "8", "--device", "cpu"], calm.folder, calm.env));

const faulty = project(`${trials - 1}`);
const redis = await launchRedis({ password: "faults" });
const startCoordinator = () => startSweep(["run", "sweep.json", "--redis", redis.url], faulty.folder);
const startWorker = () => {
  const args = ["worker", "--redis", redis.url, "--allow-commands", "--device", "cpu"];
  return startSweep(args, faulty.folder, { ...faulty.env, SWEEP_CACHE: folderWith() });
};
let coordinator = startCoordinator();
const workers = [startWorker(), startWorker(), startWorker()];

/** The trial processes of this run that are alive, as [x, pid, the worker's pid]. */
function liveTrials() {
  const table = execFileSync("ps", ["-A", "-o", "pid=,args="], { encoding: "utf8" });
  const alive = new Set([...table.matchAll(/^\s*(\d+) sh trial\.sh --x=(\d+)$/gm)].map(([, pid, x]) => `${x} ${pid}`));
  return faulty.events("start").filter(([x, pid]) => alive.has(`${x} ${pid}`));
}

async function killAndWait({ child, done }) {
  child.kill("SIGKILL");
  await done;
}

const FAULTS = {
  async worker() {
    const index = random.below(workers.length);
    await killAndWait(workers[index]);
    workers[index] = startWorker();
  },
  async trial() {
    const place = random.uniform();
    await until("a trial to kill", () => {
      const live = liveTrials();
      try {
        return live.length > 0 && process.kill(live[Math.floor(place * live.length)][1], "SIGKILL");
      } catch {
        return false;
      }
    });
  },
  async coordinator() {
    await killAndWait(coordinator);
    coordinator = startCoordinator();
  },
  redis: () => redis.restart(),
  "redis, with its data": () => redis.restart({ empty: true }),
  /** The worker is stopped in mid-trial, and wakes once another has begun that trial. */
  async freeze() {
    const [worker, x, starts] = await until("a worker to freeze", () => {
      const [x, pid, parent] = liveTrials().at(-1) ?? [];
      const { child } = workers.find(({ child }) => child.pid === parent) ?? {};
      if (!child?.kill("SIGSTOP")) return undefined;
      if (!liveTrials().some(([, live]) => live === pid)) return void child.kill("SIGCONT");
      return [child, x, faulty.events("start").filter(([other]) => other === x).length];
    });
    await until("another worker to take over", () => faulty.events("start").filter(([other]) => other === x)[starts]);
    worker.kill("SIGCONT");
  },
};

/** Waits for `due` trials to end and for all to be connected. Trials pause meanwhile, or they would outrun the faults. */
async function awaitMoment(due) {
  const hold = join(faulty.folder, "hold");
  await until(`${due} trials to end`, () => faulty.events("end").length >= due);
  writeFileSync(hold, "");
  await until("all to be connected", () =>
    [coordinator, ...workers].every(({ stderr }) => /ready|reused/.test(stderr)),
  );
  rmSync(hold);
  await sleep(random.below(200));
}

const kinds = ["worker", "trial", "coordinator", "redis"];
const plan = Array.from({ length: kills - 1 }, (_, index) => kinds[index % kinds.length]);
const faults = random.shuffled([...plan, "redis, with its data", "freeze"]);
const startedAt = performance.now();
for (const [index, fault] of faults.entries()) {
  await awaitMoment(Math.floor(((index + 1) / faults.length) * trials * 0.85));
  await FAULTS[fault]();
}
writeFileSync(join(faulty.folder, "calm"), "");
await until("the sweep to end", () => coordinator.child.exitCode !== null);
await outputOf(coordinator);
const seconds = (performance.now() - startedAt) / 1000;
for (const worker of workers) {
  await until("a worker to be ready", () => worker.stderr.includes("worker ready"));
  worker.child.kill("SIGTERM");
  await outputOf(worker);
}

const [expected, actual] = [await stored(calm), await stored(faulty)];
const differing = actual.filter((trial, index) => !trial.model || !isDeepStrictEqual(trial, expected[index]));
for (const trial of differing) {
  console.error(`expected ${JSON.stringify(expected[actual.indexOf(trial)])}\nbut got  ${JSON.stringify(trial)}`);
}
const sqlite = new Sqlite(join(faulty.folder, ".sweep/results.sqlite"), { readonly: true });
const figures = {
  trials,
  faults: Object.fromEntries(
    Object.keys(FAULTS).map((kind) => [kind, faults.filter((fault) => fault === kind).length]),
  ),
  stored: actual.length,
  distinct: new Set(actual.map(({ id }) => id)).size,
  equalToFaultFree: actual.length - differing.length,
  processesStarted: faulty.events("start").length,
  stepsNeeded: trials * STEPS,
  stepsComputed: faulty.events("step").length,
  orphans: liveTrials().length,
  keysLeftInRedis: await redis.keys(),
  database: sqlite.pragma("integrity_check", { simple: true }),
  seconds: Math.round(seconds),
};
await redis.stop();
if (flags.json) console.log(JSON.stringify(figures));
else for (const [name, value] of Object.entries(figures)) console.log(`${name}: ${JSON.stringify(value)}`);
const allStored = [figures.stored, figures.distinct, figures.equalToFaultFree].every((count) => count === trials);
const clean = figures.orphans === 0 && figures.keysLeftInRedis.length === 0 && figures.database === "ok";
process.exitCode = allStored && clean ? 0 : 1;
