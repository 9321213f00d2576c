// Everything that needs a real card, in one command. A step that fails does not stop the next.
// Usage: node test/cuda/on-gpu.mjs [STEP…] [--out DIR] [--set KEY=VALUE for the sweep] [-- FLAGS OF THE BENCHMARK]
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../../dist/src/support/errors.js";
import { surveyCuda } from "../../dist/src/support/machine/nvidia-driver.js";
import { packageRoot } from "../../dist/src/support/machine/package.js";
import { runProgram } from "../../dist/src/support/machine/programs.js";

const split = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
const { values: flags, positionals } = parseArgs({
  args: process.argv.slice(2, split),
  allowPositionals: true,
  options: { out: { type: "string", default: "gpu-results" }, set: { type: "string", multiple: true, default: [] } },
});
const out = resolve(flags.out);
const env = { ...process.env, SWEEP_BACKEND: "cuda", SWEEP_DIR: join(out, ".sweep") };

/** Runs Node, shows what it prints and adds that to the log. Gives its standard output. */
async function node(args, { quiet = false } = {}) {
  const child = spawn(process.execPath, args, { cwd: packageRoot, env, stdio: ["ignore", "pipe", "pipe"] });
  let printed = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    printed += text;
    if (!quiet) say(text);
  });
  child.stderr.on("data", say);
  const [status] = await once(child, "close");
  assert.ok(status === 0, `node ${args.join(" ")} ended with status ${status}`);
  return printed;
}

function say(text) {
  process.stdout.write(text);
  appendFileSync(join(out, "log.txt"), text);
}

const sweep = (args, options) => node(["dist/src/cli/main.js", ...args], options);

/** The dev scores of the configuration that was brought to three seeds. */
function confirmedScores(trials) {
  const own = trials.filter(({ experiment }) => experiment === "span-soft");
  const chosen = JSON.stringify(own.find(({ seed }) => seed === 3).params);
  return own.filter(({ params }) => JSON.stringify(params) === chosen).map(({ metrics }) => metrics["dev/conll_f1"]);
}

const LIST_NVRTC = `import pathlib, sys
for folder in sys.path: print(*pathlib.Path(folder).glob("nvidia/*/lib/libnvrtc.so.1[23]"), sep="\\n")`;

/** A machine without a network or a CUDA toolkit still has the NVRTC that came with PyTorch. */
async function borrowNvrtc() {
  const { needsNvrtc, nvrtc } = await surveyCuda();
  if (!needsNvrtc || nvrtc || env.SWEEP_NVRTC) return;
  const [path] = (await runProgram("python", ["-c", LIST_NVRTC]).catch(() => "")).trim().split("\n");
  if (path) env.SWEEP_NVRTC = path;
}

const STEPS = {
  doctor: () => sweep(["doctor"]),
  contract: () => node(["--test-reporter=spec", "test/cuda/contract.mjs"]),
  models: () => node(["--test-reporter=spec", "test/cuda/models.mjs"]),
  async sweep() {
    const file = ["sweeps/soft-target.yaml", "--profile", "ontogum", "--only", "span-soft"];
    await sweep(["run", ...file, "--device", "gpu", ...flags.set.flatMap((setting) => ["--set", setting])]);
    await sweep(["report", "--out", join(out, "report")]);
    const trials = JSON.parse(await sweep(["export", "--format", "json"], { quiet: true }));
    assert.deepEqual(new Set(trials.map(({ runtime }) => runtime.backend)), new Set(["cuda"]));
    const committed = JSON.parse(readFileSync(join(packageRoot, "reports/soft-target-ontogum/results.json"), "utf8"));
    const [found, expected] = [trials, committed].map(confirmedScores);
    const listed = (scores) => scores.map((score) => score.toFixed(2)).join(", ");
    say(
      `dev/conll_f1 is ${listed(found)} on "${trials[0].runtime.versions.card}", and ${listed(expected)} in the committed report.\n`,
    );
    const mean = (scores) => scores.reduce((sum, score) => sum + score) / scores.length;
    const spread = Math.max(...expected) - Math.min(...expected);
    assert.ok(Math.abs(mean(found) - mean(expected)) <= spread, "the means are further apart than the report's seeds");
  },
  profile: () => node(["dist/bench/card-profile.js"]),
  bench: () => node(["dist/bench/training.js", "--gpu", ...process.argv.slice(split + 1)]),
};

const names = positionals.length > 0 ? positionals : Object.keys(STEPS);
if (!names.every((name) => name in STEPS)) {
  console.error(`The steps are ${Object.keys(STEPS).join(", ")}.`);
  process.exit(2);
}
mkdirSync(out, { recursive: true });
await borrowNvrtc();
const verdicts = [];
for (const name of names) {
  say(`\n== ${name}\n`);
  const started = performance.now();
  const verdict = await STEPS[name]().then(
    () => "passed",
    (error) => {
      process.exitCode = 1;
      return `FAILED: ${messageOf(error)}`;
    },
  );
  verdicts.push(`${name} (${Math.round((performance.now() - started) / 1000)} s) ${verdict}\n`);
}
say(`\n${verdicts.join("")}The log is ${join(out, "log.txt")}.\n`);
