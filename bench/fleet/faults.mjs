// Runs one sweep without faults and one under a seeded series of them, and compares what the two stored.
//   node bench/fleet/faults.mjs [--faults 1000] [--seed 1] [--files] [--logs DIR] [--json]
// The seed fixes the plan and the length of the faults. Their moments are up to the machine, and they overlap.
// It needs Linux, `ip`, `ss` and `nft`, and either root or user namespaces.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual, parseArgs } from "node:util";
import Sqlite from "better-sqlite3";
import { Random } from "../../dist/src/support/random.js";
import { folderWith } from "../support.mjs";
import { addHost, isolate, mountSmallDisk, startRouter } from "./network.mjs";
import { startRedisPair, startSweepOn } from "./services.mjs";
import { outputOf, startSweep, until } from "./support.mjs";

const { values: flags } = parseArgs({
  options: {
    faults: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    files: { type: "boolean" },
    logs: { type: "string" },
    json: { type: "boolean" },
  },
});
isolate();

const [WORKERS, SLOTS, STEPS, LOCK_MS, DISK_MEGABYTES] = [5, 2, 6, 3000, 4];
/** Faults that wait for their victims, while later ones go ahead. */
const MOST_DUE = 4;
const SURVIVABLE = [
  "leaves-a-daemon",
  "writes-many-files",
  "leaves-a-pipe",
  "prints-deep-json",
  "floods-its-log",
  "ignores-sigterm",
];
const FATAL = ["always-crashes", "spoils-its-output"];
const random = new Random("faults", flags.seed);

const sleepLocks = (locks) => sleep(locks * LOCK_MS);
const restart = (signal) => (service) => service.restart(signal);

async function freeze(service, luck) {
  service.signal("SIGSTOP");
  await sleepLocks(0.2 + 2 * luck);
  service.signal("SIGCONT");
}

async function partition({ host }, luck) {
  host.cutOff();
  await sleepLocks(0.2 + 2 * luck);
  host.join();
}

/** All of its links, or one of them. */
async function halfOpen({ host }, luck) {
  const ports = await until("a link", () => {
    const open = host.ports();
    return open.length > 0 && open;
  });
  host.silence(luck < 0.5 ? ports : [ports[Math.floor((2 * luck - 1) * ports.length)]]);
  await sleepLocks(1);
}

/** The file breaks a machine for as long as it is there. */
async function withFile(luck, file, content) {
  try {
    writeFileSync(file, content);
  } catch (error) {
    if (error.code !== "ENOSPC") throw error;
  }
  await sleepLocks(1 + 2 * luck);
  rmSync(file);
}

async function failOver(takeAway, bringBack) {
  const old = await redis.master();
  await takeAway(old);
  await until("the sentinel to promote the replica", async () => (await redis.master()) !== old);
  bringBack(old);
}

async function killTrial(_nobody, luck) {
  await until("a trial to kill", () => {
    const live = processes().filter(({ command }) => command.startsWith("sh trial.sh"));
    try {
      return live.length > 0 && process.kill(live[Math.floor(luck * live.length)].pid, "SIGKILL");
    } catch {
      return false;
    }
  });
}

/** Each has its number in a thousand, whom it may strike, and what it does. */
const FAULTS = {
  "trial killed": [220, "nobody", killTrial],
  "worker killed": [110, "worker", restart("SIGKILL")],
  "worker told to stop": [40, "worker", restart("SIGTERM")],
  "worker frozen": [110, "worker", freeze],
  "worker cut off": [110, "worker", partition],
  "worker's links half open": [90, "worker", halfOpen],
  "worker's disk full": [
    60,
    "worker",
    (worker, luck) => withFile(luck, join(worker.env.SWEEP_CACHE, "filler"), Buffer.alloc(DISK_MEGABYTES * 2 ** 20)),
  ],
  "worker broken": [
    40,
    "worker",
    (worker, luck) => withFile(luck, join(faulty.folder, `broken-${worker.host.name}`), ""),
  ],
  "coordinator killed": [35, "coordinator", restart("SIGKILL")],
  "coordinator frozen": [15, "coordinator", freeze],
  "coordinator cut off": [20, "coordinator", partition],
  "coordinator's links half open": [20, "coordinator", halfOpen],
  "Redis killed": [20, "redis", async () => (await redis.master()).restart("SIGKILL")],
  "Redis emptied": [4, "redis", () => redis.call("FLUSHALL")],
  "failover, master killed": [
    13,
    "redis",
    () =>
      failOver(
        (old) => old.stop("SIGKILL"),
        (old) => old.start(),
      ),
  ],
  "failover, master cut off": [
    13,
    "redis",
    () =>
      failOver(
        ({ host }) => host.cutOff(),
        ({ host }) => host.join(),
      ),
  ],
  "hostile trial": [80],
};

/** Each kind once, and then each in its share. */
function planFaults(count) {
  const shares = Object.entries(FAULTS).flatMap(([kind, [share]]) =>
    Array.from({ length: share }, (_, index) => ({ kind, place: index / share })),
  );
  const order = shares.sort((a, b) => a.place - b.place);
  return random.shuffled(Array.from({ length: count }, (_, index) => order[index % order.length].kind));
}

/** All but this one and its shell, since it has a namespace of processes to itself. */
function processes() {
  return readdirSync("/proc").flatMap((name) => {
    try {
      const pid = Number(name);
      const command = pid > 1 && pid !== process.pid && readFileSync(`/proc/${pid}/cmdline`, "utf8");
      return command ? [{ pid, command: command.replaceAll("\0", " ") }] : [];
    } catch {
      return [];
    }
  });
}

const plan = planFaults(Number(flags.faults));
const trials = plan.length;
const hostilities = [...FATAL, ...SURVIVABLE];
const hostile = new Map(
  [...plan.keys()]
    .filter((x) => plan[x] === "hostile trial")
    .map((x, index) => [x, hostilities[index % hostilities.length]]),
);

function project() {
  const folder = folderWith({
    "trial.sh": readFileSync(new URL("faulty-trial.sh", import.meta.url), "utf8"),
    "sweep.json": JSON.stringify({
      name: "faults",
      method: "grid",
      metric: { name: "loss", goal: "minimize" },
      command: ["sh", "trial.sh", "${args}"],
      // A kill looks like a crash, and several may hit one trial.
      retries: 8,
      parameters: { x: { values: [...plan.keys()] } },
    }),
    events: "",
    gate: `${trials}\n`,
    ...Object.fromEntries([...hostile].map(([x, kind]) => [`hostile-${x}`, `${kind}\n`])),
  });
  const events = (kind) => readFileSync(join(folder, "events"), "utf8").match(new RegExp(`^${kind} \\d+`, "gm")) ?? [];
  const openGate = (last) => {
    writeFileSync(join(folder, "gate.partial"), `${last}\n`);
    renameSync(join(folder, "gate.partial"), join(folder, "gate"));
  };
  return { folder, events, openGate };
}

/** A failed trial's curve and error depend on where it failed. */
async function stored({ folder }) {
  const entries = JSON.parse(await outputOf(startSweep(["export", "--format", "json"], folder)));
  return entries.map(({ id, params, state, metrics, steps, error }) => {
    if (state !== "completed") return { id, params, state, hasReason: Boolean(error) };
    const output = join(folder, ".sweep/models", id);
    const files = existsSync(output) ? readdirSync(output).filter((name) => name !== "pipe") : [];
    return {
      id,
      params,
      state,
      metrics,
      steps,
      files: files.length,
      model: files.includes("model") && readFileSync(join(output, "model"), "utf8"),
    };
  });
}

const calm = project();
await startSweep(["run", "sweep.json", "--workers", "4", "--device", "cpu"], calm.folder, { BOARD: calm.folder }).done;

const faulty = project();
const { logs } = flags;
if (logs) mkdirSync(logs, { recursive: true });
faulty.openGate(0);
await startRouter();
const redis = await startRedisPair(logs);
const shared = { REDIS_URL: redis.url, SWEEP_LOCK_SECONDS: `${LOCK_MS / 1000}`, SWEEP_GRACE_SECONDS: "1" };
const largeFiles = folderWith();
const coordinator = startSweepOn(
  await addHost("coordinator"),
  ["run", "sweep.json", ...(flags.files ? ["--files", largeFiles] : [])],
  {
    cwd: faulty.folder,
    env: { ...shared, SWEEP_CACHE: folderWith() },
    ready: /reused/,
    logs,
  },
);
const workers = [];
while (workers.length < WORKERS) {
  const [host, cache] = [await addHost(`worker-${workers.length + 1}`), folderWith()];
  mountSmallDisk(cache, DISK_MEGABYTES);
  const env = { ...shared, SWEEP_CACHE: cache, BOARD: faulty.folder, HOST: host.name, PAUSE: "0.4" };
  const args = ["worker", "--allow-commands", "--device", "cpu", "--concurrency", `${SLOTS}`];
  workers.push(startSweepOn(host, args, { cwd: cache, env, ready: /worker ready/, logs }));
}

const VICTIMS = { worker: workers, coordinator: [coordinator], redis: [{ isUp: true }], nobody: [{ isUp: true }] };
/** Each victim suffers one fault at a time. */
const suffering = new Map();
let workersThatStopped = 0;

function strike(victim, harm) {
  suffering.set(
    victim,
    harm.finally(() => suffering.delete(victim)),
  );
}

/** Restarts the workers that have stopped taking trials, as their message asks, once their machines are well again. */
function tendWorkers() {
  for (const worker of workers) {
    if (suffering.has(worker) || !worker.process.stderr.includes("has stopped taking")) continue;
    workersThatStopped++;
    strike(worker, worker.restart("SIGTERM"));
  }
}

/** Waits for a victim that is well, and for the sweep to have got far enough. */
async function dealFault(index, place, luck) {
  const [, target, deal] = FAULTS[plan[index]];
  await until(`fault ${index + 1}, ${plan[index]}`, () => {
    tendWorkers();
    const well = VICTIMS[target].filter((victim) => victim.isUp && !suffering.has(victim));
    if (well.length === 0 || new Set(faulty.events("end")).size < index - 2 * WORKERS * SLOTS) return false;
    const victim = well[Math.floor(place * well.length)];
    const line = `${new Date().toISOString()} ${index + 1} ${plan[index]} ${victim.host?.name ?? ""}\n`;
    if (logs) appendFileSync(join(logs, "faults.log"), line);
    strike(
      victim,
      deal(victim, luck).then(() => target === "redis" && redis.settled()),
    );
    return true;
  });
}

await until("all to be connected", () => [coordinator, ...workers].every(({ isUp }) => isUp));
const startedAt = performance.now();
const due = new Set();
for (const [index, kind] of plan.entries()) {
  faulty.openGate(Math.min(index + WORKERS * SLOTS, trials - 2));
  if (kind === "hostile trial") continue;
  await sleep(random.below(500));
  const dealing = dealFault(index, random.uniform(), random.uniform()).then(() => due.delete(dealing));
  due.add(dealing);
  if (due.size >= MOST_DUE) await Promise.race(due);
}
await Promise.all(due);
await Promise.all(suffering.values());
// Redis needs this long to notice that a killed coordinator's half-open link is dead.
await sleepLocks(2);
coordinator.mayEnd = (status) => status < 2;
faulty.openGate(trials);
await until("the sweep to end", () => {
  tendWorkers();
  return coordinator.mayEnd(coordinator.process.child.exitCode ?? 2);
});
const seconds = (performance.now() - startedAt) / 1000;
await Promise.all(suffering.values());
await until("the workers", () => workers.every(({ isUp }) => isUp));
await Promise.all(workers.map((worker) => worker.stop("SIGTERM")));
const keysLeft = await redis.call("KEYS", "*");
for (const { host } of [coordinator, ...workers, ...redis.services]) host.keeper?.child.kill("SIGKILL");
await Promise.all(redis.services.map((service) => service.stop("SIGKILL")));

const [expected, actual] = [await stored(calm), await stored(faulty)];
const isRight = (trial, index) =>
  isDeepStrictEqual(trial, expected[index]) &&
  (FATAL.includes(hostile.get(trial.params.x)) ? trial.state === "failed" && trial.hasReason : trial.model);
const differing = actual.filter((trial, index) => !isRight(trial, index));
for (const trial of differing) {
  console.error(`expected ${JSON.stringify(expected[actual.indexOf(trial)])}\nbut got  ${JSON.stringify(trial)}`);
}
const sqlite = new Sqlite(join(faulty.folder, ".sweep/results.sqlite"), { readonly: true });
const leftovers = {
  crashes: [coordinator, ...workers].flatMap(({ crashes }) => crashes),
  processesLeft: processes().map(({ command }) => command),
  keysLeft,
  filesLeft: [largeFiles, ...workers.map(({ env }) => join(env.SWEEP_CACHE, "scratch"))].flatMap((folder) =>
    readdirSync(folder),
  ),
};
const figures = {
  faults: Object.fromEntries(Object.keys(FAULTS).map((kind) => [kind, plan.filter((fault) => fault === kind).length])),
  trials,
  stored: actual.length,
  distinct: new Set(actual.map(({ id }) => id)).size,
  completed: actual.filter(({ state }) => state === "completed").length,
  equalToFaultFree: actual.length - differing.length,
  processesStarted: faulty.events("start").length,
  stepsNeeded: trials * STEPS,
  stepsComputed: faulty.events("step").length,
  workersThatStopped,
  ...leftovers,
  database: sqlite.pragma("integrity_check", { simple: true }),
  seconds: Math.round(seconds),
};
if (flags.json) console.log(JSON.stringify(figures));
else for (const [name, value] of Object.entries(figures)) console.log(`${name}: ${JSON.stringify(value)}`);
const allStored = [figures.stored, figures.distinct, figures.equalToFaultFree].every((count) => count === trials);
const isClean = Object.values(leftovers).flat().length === 0 && figures.database === "ok";
process.exitCode = allStored && isClean ? 0 : 1;
