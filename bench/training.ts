// Training and decoding speed beside a PyTorch twin, on OntoGUM, taking turns: on one thread each, or on one card.
// Usage: npm run bench [-- --gpu --model span --rounds 3 --processes 1,2,4,8 --no-compile --cpu-time]
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { cachePath } from "../src/support/machine/cache.js";
import { packageRoot } from "../src/support/machine/package.js";
import { installFromCondaForge } from "../src/support/machine/programs.js";
import type { Params } from "../src/task/task.js";
import { median } from "./support.js";
import type { Answers } from "./training/ours.js";
import { MODELS, ONTOGUM, prepareFolder, trainingEnvironment } from "./training/support.js";

const { values: flags } = parseArgs({
  options: {
    gpu: { type: "boolean", default: false },
    model: { type: "string", multiple: true },
    rounds: { type: "string", default: "3" },
    // How many trials share the device, for its total speed.
    processes: { type: "string" },
    "no-compile": { type: "boolean", default: false },
    // Counts each process's own time, which other work on the machine changes less.
    "cpu-time": { type: "boolean", default: false },
  },
});
const SAMPLED = { sample_below: 0.02 };
const EVERY_NTH_DOCUMENT = 4;
const PROCESS_COUNTS = (flags.processes ?? (flags.gpu ? "1,2,4,8" : "")).split(",").filter(Boolean).map(Number);

async function pythonWithTorch(): Promise<string> {
  const needed = flags.gpu ? "import torch; assert torch.cuda.is_available()" : "import torch";
  if (spawnSync("python", ["-c", needed]).status === 0) return "python";
  if (flags.gpu) {
    console.error("--gpu needs `python` on the PATH, with a PyTorch that finds the card.");
    process.exit(2);
  }
  const prefix = cachePath("tools", "pytorch");
  if (!existsSync(join(prefix, "bin/python"))) await installFromCondaForge(prefix, ["pytorch-cpu"]);
  return join(prefix, "bin/python");
}

const python = await pythonWithTorch();
// The twin gets the allocator's settings too, which it would otherwise lose to.
const ourEnvironment = await trainingEnvironment({ gpu: flags.gpu });
const twinEnvironment = { ...ourEnvironment, LD_PRELOAD: "", MKL_NUM_THREADS: "1" };

/** A process that answers each command with a line of JSON. */
interface Trainer {
  ask<Command extends keyof Answers>(command: Command): Promise<Answers[Command]>;
  end(): Promise<unknown>;
}

/** What the twin finds out as it prepares. `loss` and `gradient` are its differences from ours. */
interface Findings extends Record<"loss" | "gradient" | "operations" | "peak", number> {
  version: string;
  device: string;
  way: object;
  compiling: string;
}

type Sides = Record<string, () => Trainer>;

function start(program: string, script: string, env: NodeJS.ProcessEnv, request: object): Trainer {
  const shared = { gpu: flags.gpu, cpuTime: flags["cpu-time"], passes: flags.gpu ? 3 : 1 };
  const args = [join(packageRoot, script), JSON.stringify({ ...shared, ...request })];
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const closed = once(child, "close");
  const ask: Trainer["ask"] = async (command) => {
    child.stdin.write(`${command}\n`);
    const { value, done } = await lines.next();
    if (done) throw new Error(`${script} ended at "${command}".`);
    return JSON.parse(value);
  };
  return { ask, end: () => child.stdin.end() && closed };
}

async function askOnce<Command extends keyof Answers>(side: Trainer, command: Command): Promise<Answers[Command]> {
  const answer = await side.ask(command);
  await side.end();
  return answer;
}

/** Functions that each start a process of one side, from the same weights, and what the twin found out. */
async function prepareSides(name: string): Promise<{ sides: Sides; found: Findings; ourPeak: number }> {
  const { folder, params } = await prepareFolder({ ...ONTOGUM, ...MODELS[name] });
  const jobFile = join(folder, "job.safetensors");
  const ours = (own: Params): Trainer =>
    start(process.execPath, "dist/bench/training/ours.js", ourEnvironment, {
      folder,
      jobFile,
      everyNth: EVERY_NTH_DOCUMENT,
      params: own,
    });
  const twin = (request: object): Trainer =>
    start(python, "bench/training/twin.py", twinEnvironment, { jobFile, ...request });
  const { peak } = await askOnce(ours(params), "prepare");
  const found = (await askOnce(twin({ tryCompile: !flags["no-compile"] }), "prepare")) as Findings;
  const sides: Sides = { PyTorch: () => twin({ way: found.way }), sweep: () => ours(params) };
  // Sampling saves a card no time.
  if ("sample_below" in params && !flags.gpu) sides["sweep, sampled"] = () => ours({ ...params, ...SAMPLED });
  return { sides, found, ourPeak: peak };
}

/** Each side is a new process, which does the same work as the others and no more. So its peak memory is its own. */
async function takeTurns(
  sides: Sides,
): Promise<{ side: string; train: number; decode: number; memory: Answers["memory"] }[]> {
  const runs = Object.entries(sides).map(([side, begin]) => ({
    side,
    ...begin(),
    train: [] as number[],
    decode: [] as number[],
  }));
  for (let round = 0; round <= Number(flags.rounds); round++) {
    for (const kind of ["train", "decode"] as const) {
      for (const run of runs) {
        const { words, seconds } = await run.ask(kind);
        // The first round compiles and warms up.
        if (round > 0) run[kind].push(words / seconds);
      }
    }
  }
  return Promise.all(
    runs.map(async (run) => ({
      ...{ side: run.side, train: median(run.train), decode: median(run.decode) },
      memory: await askOnce(run, "memory"),
    })),
  );
}

async function totalSpeed(begin: () => Trainer, count: number): Promise<number> {
  const trials = Array.from({ length: count }, begin);
  const trainAll = (): Promise<Answers["train"][]> => Promise.all(trials.map(({ ask }) => ask("train")));
  await trainAll();
  const speeds: number[] = [];
  while (speeds.length < Number(flags.rounds)) {
    const started = performance.now();
    const words = (await trainAll()).reduce((sum, round) => sum + round.words, 0);
    speeds.push((1000 * words) / (performance.now() - started));
  }
  await Promise.all(trials.map(({ end }) => end()));
  return Math.round(median(speeds));
}

const ratio = (value: number, base: number): number => Number((value / base).toFixed(2));
const [alone, together]: Record<string, Record<string, number>>[] = [{}, {}];

for (const name of flags.model ?? Object.keys(MODELS)) {
  const { sides, found, ourPeak } = await prepareSides(name);
  const { loss, gradient, operations, peak, version, device, way, compiling } = found;
  console.log(
    `${name} on ${device}: loss differs by ${loss.toExponential(1)} and gradient by ${gradient.toExponential(1)}; ` +
      `a large product reaches ${Math.round(ourPeak / 1e9)} GFLOP/s, and ${Math.round(peak / 1e9)} in PyTorch; ` +
      `PyTorch ${version} is fastest with ${JSON.stringify(way)}; ` +
      `torch.compile ${compiling}`,
  );
  if (!(loss < 1e-4 && gradient < 1e-4)) process.exitCode = 1;

  const results = await takeTurns(sides);
  for (const { side, train, decode, memory } of results) {
    alone[`${name}, ${side}`] = {
      "training words/s": Math.round(train),
      "training ratio": ratio(train, results[0].train),
      "% of peak": Math.round((100 * operations * train) / Math.max(peak, ourPeak)),
      "decoding words/s": Math.round(decode),
      "decoding ratio": ratio(decode, results[0].decode),
      "peak MB": Math.round(memory.host / 1e6),
      ...(memory.card ? { "card MB": Math.round(memory.card / 1e6) } : {}),
    };
  }

  for (const side of PROCESS_COUNTS.length > 0 ? ["PyTorch", "sweep"] : []) {
    const row: Record<string, number> = {};
    for (const count of PROCESS_COUNTS) row[`${count} at once`] = await totalSpeed(sides[side], count);
    together[`${name}, ${side}`] = Object.assign(row, { best: Math.max(...Object.values(row)) });
    row.ratio = ratio(row.best, together[`${name}, PyTorch`].best);
  }
}
console.table(alone);
if (PROCESS_COUNTS.length > 0) console.table(together);
