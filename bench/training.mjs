// Training and decoding speed beside a PyTorch twin, on OntoGUM, one thread each, taking turns.
// Usage: npm run bench [-- --rounds 3 --model span]
import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { cachePath } from "../dist/src/support/machine/cache.js";
import { installFromCondaForge } from "../dist/src/support/machine/programs.js";
import { median } from "./support.mjs";
import { oneThread, prepareFolder } from "./training/support.mjs";

const { values: flags } = parseArgs({
  options: { rounds: { type: "string", default: "3" }, model: { type: "string", multiple: true } },
});
// The task's defaults are the `baseline` profile's sizes. Both sides decode tags greedily.
const MODELS = { span: {}, tagger: { model: "tagger", beam: 1 }, multitask: { resolver: true } };
const SAMPLED = { sample_below: 0.02 };
const EVERY_NTH_DOCUMENT = 4;

async function pythonWithTorch() {
  if (spawnSync("python", ["-c", "import torch"]).status === 0) return "python";
  const prefix = cachePath("tools", "pytorch");
  if (!existsSync(join(prefix, "bin/python"))) await installFromCondaForge(prefix, ["pytorch-cpu"]);
  return join(prefix, "bin/python");
}

function start(program, args) {
  // The twin gets the allocator's settings too, which it would otherwise lose to.
  const env = program === process.execPath ? oneThread : { ...oneThread, LD_PRELOAD: "", MKL_NUM_THREADS: "1" };
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (command) => {
    if (!command) return child.stdin.end();
    child.stdin.write(`${command}\n`);
    const { value, done } = await lines.next();
    if (done) throw new Error(`${program} ended at "${command}".`);
    return JSON.parse(value);
  };
}

const python = await pythonWithTorch();
const table = {};

for (const name of flags.model ?? Object.keys(MODELS)) {
  const { folder, params } = await prepareFolder({ corpus: "ontogum", vectors: "glove-100d", ...MODELS[name] });
  const jobFile = join(folder, "job.safetensors");
  const startOurs = (request) =>
    start(process.execPath, [
      join(import.meta.dirname, "training/ours.mjs"),
      JSON.stringify({ folder, everyNth: EVERY_NTH_DOCUMENT, ...request }),
    ]);
  const ours = startOurs({ params, jobFile });
  await ours("prepare");
  const twin = start(python, [join(import.meta.dirname, "training/twin.py"), jobFile]);
  const { loss, gradient, operations, peak, version, lstm, gather } = await twin("prepare");
  console.log(
    `${name}: loss differs by ${loss.toExponential(1)} and gradient by ${gradient.toExponential(1)}; ` +
      `PyTorch ${version} is fastest with ${lstm} and ${gather}; peak ${(peak / 1e9).toFixed(0)} GFLOP/s`,
  );
  if (!(loss < 1e-4 && gradient < 1e-4)) process.exitCode = 1;

  const sides = { PyTorch: twin, sweep: ours };
  if ("sample_below" in params) {
    sides["sweep, sampled"] = startOurs({ params: { ...params, ...SAMPLED } });
    await sides["sweep, sampled"]("warm");
  }
  const speeds = Object.fromEntries(Object.keys(sides).map((side) => [side, { train: [], decode: [] }]));
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const kind of ["train", "decode"]) {
      for (const [side, ask] of Object.entries(sides)) speeds[side][kind].push(await ask(kind));
    }
  }
  for (const [side, ask] of Object.entries(sides)) {
    const speed = (kind, of = side) => median(speeds[of][kind]);
    table[`${name}, ${side}`] = {
      "training words/s": Math.round(speed("train")),
      "training ratio": +(speed("train") / speed("train", "PyTorch")).toFixed(2),
      "% of peak": Math.round((100 * operations * speed("train")) / peak),
      "decoding words/s": Math.round(speed("decode")),
      "decoding ratio": +(speed("decode") / speed("decode", "PyTorch")).toFixed(2),
      "peak MB": Math.round((await ask("memory")) / 1e6),
    };
    await ask();
  }
}
console.table(table);
