// Runs one sweep without faults and one under a seeded series of them, and compares what the two stored.
//   node dist/bench/fleet/faults.js [--faults 1000] [--seed 1] [--files] [--logs DIR] [--json]
// The seed fixes the plan and the length of the faults. Their moments are up to the machine, and they overlap.
// It needs Linux, `ip`, `ss` and `nft`, and either root or user namespaces.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual, parseArgs } from "node:util";
import Sqlite from "better-sqlite3";
import type { TrialRecord } from "../../src/store/records.js";
import { sha256 } from "../../src/support/hash.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { Random } from "../../src/support/random.js";
import { folderWith } from "../support.js";
import { DISK_MEGABYTES, FAULTS, LOCK_MS, planFaults, processes, sleepLocks } from "./fault-kinds.js";
import { addHost, isolate, mountSmallDisk, startRouter } from "./network.js";
import { type Service, startRedisPair, startSweepOn } from "./services.js";
import { outputOf, startSweep, until } from "./support.js";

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

const [WORKERS, SLOTS, STEPS] = [5, 2, 6];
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

const plan = planFaults(Number(flags.faults), random);
const trials = plan.length;
const hostilities = [...FATAL, ...SURVIVABLE];
const hostile = new Map(
  [...plan.keys()]
    .filter((x) => plan[x] === "hostile trial")
    .map((x, index) => [x, hostilities[index % hostilities.length]]),
);

interface Project {
  folder: string;
  board: string;
  events(kind: string): string[];
  letEnd(x: number): void;
  /** Lets the trials up to this one end. */
  openGate(last: number): void;
}

function project(): Project {
  const folder = folderWith({
    "trial.sh": readFileSync(join(packageRoot, "bench/fleet/faulty-trial.sh"), "utf8"),
    // With no `exec`, as people write them.
    "wrapper.sh": 'sh trial.sh "$@"\nexit $?\n',
    "sweep.json": JSON.stringify({
      name: "faults",
      method: "grid",
      metric: { name: "loss", goal: "minimize" },
      command: ["sh", "wrapper.sh", "${args}"],
      // A kill looks like a crash, and several may hit one trial.
      retries: 8,
      parameters: { x: { values: [...plan.keys()] } },
    }),
  });
  // Outside the project, of which each trial has a copy of its own.
  const board = folderWith({
    events: "",
    ...Object.fromEntries([...hostile].map(([x, kind]) => [`hostile-${x}`, `${kind}\n`])),
  });
  const events = (kind: string): string[] =>
    readFileSync(join(board, "events"), "utf8").match(new RegExp(`^${kind} \\d+`, "gm")) ?? [];
  // A file each, since a trial that had read a file which later changed would rightly run again.
  const letEnd = (x: number): void => {
    if (!existsSync(join(board, `open-${x}`))) writeFileSync(join(board, `open-${x}`), "");
  };
  let opened = 0;
  const openGate = (last: number): void => {
    while (opened <= last) letEnd(opened++);
  };
  return { folder, board, events, letEnd, openGate };
}

type Compared = Pick<TrialRecord, "id" | "params" | "state"> & { hasReason?: boolean; output?: Record<string, string> };

/** A failed trial's curve and error depend on where it failed. */
async function stored({ folder }: Project): Promise<Compared[]> {
  const entries: TrialRecord[] = JSON.parse(await outputOf(startSweep(["export", "--format", "json"], folder)));
  return entries.map(({ id, params, state, metrics, steps, error }) => {
    if (state !== "completed") return { id, params, state, hasReason: Boolean(error) };
    const path = join(folder, ".sweep/models", id);
    const files = existsSync(path) ? readdirSync(path).filter((name) => name !== "pipe") : [];
    const output = Object.fromEntries(files.map((name) => [name, sha256(readFileSync(join(path, name)))]));
    return { id, params, state, metrics, steps, output };
  });
}

const calm = project();
calm.openGate(trials);
await startSweep(["run", "sweep.json", "--workers", "4", "--device", "cpu"], calm.folder, { BOARD: calm.board }).done;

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
const workers: Service[] = [];
while (workers.length < WORKERS) {
  const [host, cache] = [await addHost(`worker-${workers.length + 1}`), folderWith()];
  mountSmallDisk(cache, DISK_MEGABYTES);
  const env = { ...shared, SWEEP_CACHE: cache, BOARD: faulty.board, HOST: host.name, PAUSE: "0.4" };
  const args = ["worker", "--allow-commands", "--device", "cpu", "--concurrency", `${SLOTS}`];
  workers.push(startSweepOn(host, args, { cwd: cache, env, ready: /worker ready/, logs }));
}

const VICTIMS = { worker: workers, coordinator: [coordinator], redis: [{ isUp: true }], nobody: [{ isUp: true }] };
/** Each victim suffers one fault at a time. */
const suffering = new Map<object, Promise<unknown>>();
let workersThatStopped = 0;

function strike(victim: object, harm: Promise<unknown>): void {
  suffering.set(
    victim,
    harm.finally(() => suffering.delete(victim)),
  );
}

/** Restarts the workers that have stopped taking trials, as their message asks, once their machines are well again. */
function tendWorkers(): void {
  for (const worker of workers) {
    if (suffering.has(worker) || !worker.process.stderr.includes("has stopped taking")) continue;
    workersThatStopped++;
    strike(worker, worker.restart("SIGTERM"));
  }
}

/** Waits for a victim that is well, and for the sweep to have got far enough. */
async function dealFault(index: number, place: number, luck: number): Promise<void> {
  const [, target = "nobody", deal] = FAULTS[plan[index]];
  const since = performance.now();
  await until(`fault ${index + 1}, ${plan[index]}`, () => {
    tendWorkers();
    const isSweepBehind = new Set(faulty.events("end")).size < index - 2 * WORKERS * SLOTS;
    // Trials that were handed back start late, so all slots may hold trials that wait at the gate.
    if (isSweepBehind && performance.now() - since > 5000) {
      const started = faulty.events("start").map((event) => Number(event.split(" ")[1]));
      for (const x of new Set(started)) if (x < trials - 1) faulty.letEnd(x);
    }
    const well = VICTIMS[target].filter((victim) => victim.isUp && !suffering.has(victim));
    if (well.length === 0 || isSweepBehind) return false;
    const victim = well[Math.floor(place * well.length)] as Service;
    const line = `${new Date().toISOString()} ${index + 1} ${plan[index]} ${victim.host?.name ?? ""}\n`;
    if (logs) appendFileSync(join(logs, "faults.log"), line);
    strike(
      victim,
      Promise.resolve(deal?.(victim, { luck, redis, board: faulty.board })).then(
        () => target === "redis" && redis.settled(),
      ),
    );
    return true;
  });
}

await until("all to be connected", () => [coordinator, ...workers].every(({ isUp }) => isUp));
const startedAt = performance.now();
const due = new Set<Promise<unknown>>();
for (const [index, kind] of plan.entries()) {
  faulty.openGate(Math.min(index + WORKERS * SLOTS, trials - 2));
  if (kind === "hostile trial") continue;
  await sleep(random.below(500));
  const dealing: Promise<unknown> = dealFault(index, random.uniform(), random.uniform()).then(() =>
    due.delete(dealing),
  );
  due.add(dealing);
  if (due.size >= MOST_DUE) await Promise.race(due);
}
await Promise.all(due);
await Promise.all(suffering.values());
// Redis needs this long to notice that a killed coordinator's half-open link is dead.
await sleepLocks(2);
coordinator.mayEnd = (status) => status !== null && status < 2;
faulty.openGate(trials);
await until("the sweep to end", () => {
  tendWorkers();
  return coordinator.mayEnd?.(coordinator.process.child.exitCode);
});
const seconds = (performance.now() - startedAt) / 1000;
await Promise.all(suffering.values());
await until("the workers", () => workers.every(({ isUp }) => isUp));
await Promise.all(workers.map((worker) => worker.stop("SIGTERM")));
const keysLeft = await redis.call<string[]>("KEYS", "*");
for (const { keeper } of [coordinator.host, ...workers.map(({ host }) => host), ...redis.hosts])
  keeper.child.kill("SIGKILL");
await Promise.all(redis.services.map((service) => service.stop("SIGKILL")));

const [expected, actual] = [await stored(calm), await stored(faulty)];
const isRight = (trial: Compared, index: number): unknown =>
  isDeepStrictEqual(trial, expected[index]) &&
  (FATAL.includes(hostile.get(Number(trial.params.x)) ?? "")
    ? trial.state === "failed" && trial.hasReason
    : trial.output?.model);
const differing = actual.filter((trial, index) => !isRight(trial, index));
for (const trial of differing) {
  console.error(`expected ${JSON.stringify(expected[actual.indexOf(trial)])}\nbut got  ${JSON.stringify(trial)}`);
}
const sqlite = new Sqlite(join(faulty.folder, ".sweep/results.sqlite"), { readonly: true });
const leftovers = {
  crashes: [coordinator, ...workers].flatMap(({ crashes }) => crashes),
  processesLeft: processes().map(({ command }) => command),
  keysLeft,
  filesLeft: [largeFiles, ...workers.map(({ options }) => join(options.cwd, "scratch"))].flatMap((folder) =>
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
