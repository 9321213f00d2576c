// A folder with a sweep file and a small training program, and the commands that a user would run in it.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { openStore } from "../../src/store/store.js";
import { scratch, startSweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";

/**
 * Notes each start. Its loss is x + 1/step. With --hold=X, that x and any higher wait after step 1 for the gate; with
 * --late=S, an x of 5 or more waits after step S for a second gate.
 */
const TRAIN = `
const fs = require("node:fs");
const { x, steps = 2, hold, late, fail } = Object.fromEntries(process.argv.slice(2).map((arg) => arg.slice(2).split("=")));
const isOpen = (gate = "gate") => fs.existsSync(process.env.NOTES + "/" + gate);
const pause = () => new Promise((resolve) => setTimeout(resolve, 30));
fs.appendFileSync(process.env.NOTES + "/starts", JSON.stringify([+x, +process.env.SWEEP_SEED, process.pid]) + "\\n");
console.error("training " + x);
if (x === fail && !isOpen()) throw new Error("no luck in " + __filename);
(async () => {
  for (let step = 1; step <= steps; step++) {
    console.log(JSON.stringify({ step, loss: +x + 1 / step }));
    while (+x >= +hold && !isOpen()) await pause();
    while (+x >= 5 && step === +late && !isOpen("late")) await pause();
  }
  console.error("done " + x);
})();
`;

export const HELD = "parameters: {x: [1, 2, 3, 4], hold: 2}";
export const QUEUES = ["local", "redis"] as const;

export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 60_000, interval: 50 });
}

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export const states = (trials) => trials.map(({ state }) => state).join(" ");
export const noneAlive = (toy) => eventually(() => expect(toy.starts().filter(({ pid }) => isAlive(pid))).toEqual([]));
export const startsOf = (toy) =>
  toy
    .starts()
    .map(({ x }) => x)
    .sort();

export function sweepFile(rest: string, name = "toy") {
  return `name: ${name}\nmetric: {name: loss, goal: minimize}\nretries: 0\ncommand: [node, train.cjs, "\${args}"]\n${rest}\n`;
}

export async function project(rest: string, queue: (typeof QUEUES)[number] = "local") {
  const folder = scratch({ "toy.yaml": sweepFile(rest), "train.cjs": TRAIN });
  const notes = scratch({ starts: "" });
  const redis = queue === "redis" ? await startRedis() : undefined;
  const env = { NOTES: notes, ...(redis && { REDIS_URL: redis.url }) };
  const start = (args: string[], more = {}) => startSweep(args, { cwd: folder, env: { ...env, ...more } });
  const read = (work) => {
    const store = openStore(join(folder, ".sweep"), { readOnly: true });
    try {
      return work(store);
    } finally {
      store.close();
    }
  };
  const startRun = (...args: string[]) => start(["run", "toy.yaml", "--workers", "2", ...args]);
  const lines = () => readFileSync(join(notes, "starts"), "utf8").split("\n").filter(Boolean);
  return {
    folder,
    env,
    redis,
    start,
    startRun,
    sweep: (...args: string[]) => start(args).done,
    /** Runs the sweep, which must succeed. */
    async run(...args: string[]) {
      const result = await startRun(...args).done;
      expect(result.status, result.stderr).toBe(0);
      return result;
    },
    write: (name: string, text: string) => writeFileSync(join(folder, name), text),
    has: (name: string) => existsSync(join(folder, name)),
    openGate: () => writeFileSync(join(notes, "gate"), ""),
    openLateGate: () => writeFileSync(join(notes, "late"), ""),
    starts: () =>
      lines()
        .map((line) => JSON.parse(line))
        .map(([x, seed, pid]) => ({ x, seed, pid })),
    trials: (name?: string) => read((store) => store.results(name).trials),
    status: (name?: string) => read((store) => store.status(name)),
    /** Waits until this many trials are held at their first step. */
    holding: (count: number, name?: string) =>
      eventually(() => {
        const { running } = read((store) => store.status(name));
        const held = running.filter(({ step, params }) => step === 1 && params.x >= params.hold);
        expect(held).toHaveLength(count);
        return held;
      }),
  };
}
