// Packs PyTorch trials onto a real card that another program has filled at first. One trial needs most of the card, and
// so runs out of memory beside the others. It needs one otherwise idle NVIDIA card, and a python3 with PyTorch.
//   node dist/bench/cluster/packing.js
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withStore } from "../../src/store/store.js";
import { formatSize } from "../../src/support/quantities.js";
import { CLI, folderWith, median, printHeader, printRow } from "../support.js";

const LIMIT_MS = 85_000;
const LARGE = 4;

const TRIAL = `
import json, os, sys, time, torch
x = int(sys.argv[1].split("=")[1])
print("cards:", os.environ["CUDA_VISIBLE_DEVICES"], os.environ["CUDA_DEVICE_ORDER"], file=sys.stderr)
ballast = torch.empty(int(torch.cuda.mem_get_info()[1] * (0.85 if x == ${LARGE} else 0.06)), dtype=torch.uint8, device="cuda")
model = torch.nn.Sequential(*[torch.nn.Linear(512, 512) for _ in range(6)]).cuda()
optimizer, data = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(256, 512, device="cuda")
step, end = 0, time.time() + (1 if x == ${LARGE} else 13)
while time.time() < end:
    for _ in range(25):
        optimizer.zero_grad()
        loss = (model(data) - data).square().mean()
        loss.backward()
        optimizer.step()
    step += 1
    print(json.dumps({"step": step, "loss": loss.item()}))
    with open(os.environ["TICKS"], "a") as ticks:
        ticks.write(f"{x} {int(time.time())}\\n")
`;

/** Each line that it reads is the part of the card that it is to hold. */
const STRANGER = `
import sys, torch
for line in sys.stdin:
    held = None
    torch.cuda.empty_cache()
    held = torch.empty(int(torch.cuda.mem_get_info()[1] * float(line)), dtype=torch.uint8, device="cuda")
    print("holding", flush=True)
`;

const command = ["python3", "trial.py", "${args}"];
const sweep = {
  command,
  retries: 0,
  metric: { name: "loss", goal: "minimize" },
  parameters: { x: [1, 2, 3, 4, 5, 6] },
};
const folder = folderWith({ "trial.py": TRIAL, "s.json": JSON.stringify(sweep) });
const [ticks, logs] = [join(folderWith(), "ticks"), join(folder, ".sweep/logs")];
const stranger = spawn("python3", ["-c", STRANGER], { stdio: ["pipe", "pipe", "inherit"] });
let printed = "";

async function hold(part: number): Promise<void> {
  stranger.stdin.write(`${part}\n`);
  await once(stranger.stdout, "data");
}

async function until(condition: () => boolean): Promise<void> {
  for (; !condition(); await sleep(200)) assert(performance.now() < LIMIT_MS, `out of time, awaiting ${condition}`);
}

await hold(0.9);
const run = spawn(process.execPath, [CLI, "run", "s.json"], { cwd: folder, env: { ...process.env, TICKS: ticks } });
process.on("exit", () => [run, stranger].map((child) => child.kill("SIGKILL")));
run.stderr.on("data", (text) => {
  printed += text;
  process.stdout.write(`${(performance.now() / 1000).toFixed(0)} s: ${text}`);
});
await until(() => printed.includes("waiting for a GPU"));
assert(!existsSync(ticks), "a trial started on the full card");
await hold(0.25);
const allLogs = (): string =>
  existsSync(logs)
    ? readdirSync(logs)
        .map((name) => readFileSync(join(logs, name), "utf8"))
        .join("")
    : "";
await until(() => allLogs().includes("waits to be tried alone") || run.exitCode !== null);
stranger.stdin.end();
await until(() => run.exitCode !== null);

console.log([...new Set(allLogs().match(/^(cards|sweep): .{0,160}/gm))].join("\n"));
printHeader(["x", "state", "attempts", "card memory", "card busy", "cores", "host memory"]);
await withStore(join(folder, ".sweep"), { readOnly: true }, (store) => {
  for (const id of new Set(store.usage.timeline("s").map(({ trial }) => trial))) {
    const { params, state, attempts } = store.trial(id);
    const samples = store.usage.of(id).flatMap((attempt) => attempt.samples);
    const peak = (key: "memory" | "cardMemory"): string =>
      formatSize(Math.max(0, ...samples.map((sample) => sample[key] ?? 0)));
    const loads = [median(samples.flatMap(({ cardBusy }) => cardBusy ?? [])), median(samples.map(({ cpu }) => cpu))];
    printRow([
      `${params.x}`,
      state,
      attempts,
      peak("cardMemory"),
      ...loads.map((load) => load.toFixed(2)),
      peak("memory"),
    ]);
  }
});

const bySecond = new Map<string, string[]>();
for (const [x, second] of readFileSync(ticks, "utf8")
  .trim()
  .split("\n")
  .map((line) => line.split(" "))) {
  bySecond.set(second, [...(bySecond.get(second) ?? []), x]);
}
const seconds = [...bySecond.values()].map((trials) => ({ atOnce: new Set(trials).size, steps: 25 * trials.length }));
const levels = [...new Set(seconds.map(({ atOnce }) => atOnce))].sort((a, b) => a - b);
printHeader(["trials at once", "seconds", "the card's updates a second (median)"]);
for (const level of levels) {
  const those = seconds.filter(({ atOnce }) => atOnce === level);
  printRow([level, those.length, median(those.map(({ steps }) => steps))]);
}
assert.equal(run.exitCode, 0, "a trial failed");
assert(levels.length > 1, "no two trials shared the card");
assert(allLogs().includes("waits to be tried alone"), "the large trial was not tried again alone");
console.log("It waited for the full card, packed it, and ran the large trial alone.");
