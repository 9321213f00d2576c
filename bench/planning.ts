// Time and peak memory to plan a large grid, each case in a fresh process and counted from its start.
//   node dist/bench/planning.js [POINTS]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { folderWith } from "./support.js";

type Library = typeof import("../src/index.js");

const CASES: Record<string, (library: Library, file: string, dir: string) => Promise<number>> = {
  "dry run": async ({ planSweep }, file, dir) => (await planSweep(file, { dir })).missing.length,
  "run, until the plan is stored": (library, file, dir) => runUntil(library, file, dir, /reused/),
  "the same run again": (library, file, dir) => runUntil(library, file, dir, /reused/),
  "run, until the first result": (library, file, dir) => runUntil(library, file, `${dir}-2`, /completed/),
};

let reached: { seconds: number; cpu: NodeJS.CpuUsage } | undefined;

async function runUntil({ runSweep }: Library, file: string, dir: string, line: RegExp): Promise<number> {
  const stop = new AbortController();
  const notify = (message: string): void => {
    if (!line.test(message)) return;
    reached ??= { seconds: process.uptime(), cpu: process.cpuUsage() };
    stop.abort();
  };
  return (await runSweep(file, { dir, workers: 1, signal: stop.signal, notify })).trials.total;
}

async function measure(name: string, folder: string): Promise<Record<string, number>> {
  const trials = await CASES[name](await import("../src/index.js"), join(folder, "grid.yaml"), join(folder, "db"));
  const { seconds, cpu } = reached ?? { seconds: process.uptime(), cpu: process.cpuUsage() };
  return {
    trials,
    seconds: +seconds.toFixed(2),
    "CPU seconds": +((cpu.user + cpu.system) / 1e6).toFixed(2),
    "peak MB": Math.round((process.resourceUsage().maxRSS * 1024) / 1e6),
  };
}

function gridFile(points: number): string {
  const values = (count: number): string =>
    JSON.stringify(Array.from({ length: count }, (_, index) => (index + 1) / 8));
  const sizes = { lr: 10, dropout: 10, decay: 10, width: Math.ceil(points / 1000) };
  const parameters = Object.entries(sizes).map(([name, count]) => `  ${name}: ${values(count)}\n`);
  return `metric: {name: loss, goal: minimize}\ncommand: [sh, train.sh, "\${args}"]\nparameters:\n${parameters.join("")}`;
}

const [first = "100000", second] = process.argv.slice(2);
if (Object.hasOwn(CASES, first)) {
  console.log(JSON.stringify(await measure(first, second)));
} else {
  const folder = folderWith();
  writeFileSync(join(folder, "grid.yaml"), gridFile(Number(first)));
  writeFileSync(join(folder, "train.sh"), `echo '{"loss": 1}'\n`);
  const inChild = (name: string): string =>
    execFileSync(process.execPath, [fileURLToPath(import.meta.url), name, folder], { encoding: "utf8" });
  console.table(Object.fromEntries(Object.keys(CASES).map((name) => [name, JSON.parse(inChild(name))])));
}
