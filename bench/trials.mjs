// What a built-in trial costs on OntoGUM: start-up, memory, and how time grows with the corpus and falls with workers.
// Usage: node bench/trials.mjs [start] [memory] [long] [corpus] [workers] [backends]
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "../dist/src/support/machine/programs.js";
import { median } from "./support.mjs";
import { prepareFolder, trainingEnvironment } from "./training/support.mjs";

const MAIN = join(import.meta.dirname, "../dist/src/cli/main.js");
const DATA = { corpus: "ontogum", vectors: "glove-100d" };
const { folder } = await prepareFolder(DATA);

async function trial(params, cut) {
  const request = JSON.stringify({ folder, params: { ...DATA, ...params }, ...cut });
  const script = join(import.meta.dirname, "training/one-trial.mjs");
  return JSON.parse(
    await runProgram(process.execPath, [script, request], {
      env: await trainingEnvironment({ threads: params.threads }),
    }),
  );
}

async function secondsOf(args) {
  const started = performance.now();
  await runProgram(process.execPath, [MAIN, ...args], { cwd: folder });
  return (performance.now() - started) / 1000;
}

async function medianOf(count, measure) {
  const values = [];
  while (values.length < count) values.push(await measure());
  return median(values);
}

const peaks = ({ epochs }) => epochs.map(({ peak }) => Math.round(peak / 1e6)).join(", ");
// With τ below ρ the cap on candidates binds, which is the resolver's worst case.
const FULLEST = { resolver: true, rho: 0.1, train_tau: 0.01 };
// Learned embeddings widen the input to that of GloVe 300 and Turian 50.
const PAPER = { embedding_size: 250, char_filters: 50, hidden: 200, antecedents: 250, window: 50 };

const CASES = {
  async start() {
    const first = await medianOf(
      3,
      async () => (await trial({ resolver: true, epochs: 1 }, { documents: 2 })).firstStepEnd,
    );
    console.log(`first step done ${first.toFixed(2)} s after the process starts`);
    console.log(`sweep --help: ${Math.round(1000 * (await medianOf(9, () => secondsOf(["--help"]))))} ms`);
  },
  async memory() {
    console.log(`ontogum size, peak MB by epoch: ${peaks(await trial({ ...FULLEST, epochs: 4 }, { documents: 12 }))}`);
    console.log(
      `paper size, peak MB by epoch: ${peaks(await trial({ ...FULLEST, ...PAPER, epochs: 4 }, { documents: 4 }))}`,
    );
  },
  async long() {
    const models = { span: FULLEST, tagger: { model: "tagger", resolver: true }, lee2017: { model: "lee2017" } };
    for (const joined of [{ words: 1000, oneSentence: true }, { words: 10_000 }]) {
      for (const [name, params] of Object.entries(models)) {
        const result = await trial({ ...params, epochs: 1, window: 100_000 }, { joined });
        console.log(
          `${name}, one ${joined.oneSentence ? "sentence" : "document"} of ${result.words} words: ${peaks(result)} MB`,
        );
      }
    }
  },
  async corpus() {
    for (const copies of [1, 10]) {
      const { words, epochs } = await trial({ epochs: copies === 1 ? 3 : 1 }, { documents: 18, copies });
      console.log(`an epoch of ${words} words: ${median(epochs.map(({ seconds }) => seconds)).toFixed(1)} s`);
    }
  },
  async backends() {
    const before = process.env.SWEEP_BACKEND ?? "";
    for (const [name, threads] of [
      ["cpu", 1],
      ["cpu", 2],
      ["tensorflow", 1],
      ["wasm", 1],
    ]) {
      process.env.SWEEP_BACKEND = name;
      const { words, epochs } = await trial({ resolver: true, epochs: 3, threads }, { documents: 6 });
      console.log(
        `${name}, threads ${threads}: ${Math.round(words / median(epochs.map(({ seconds }) => seconds)))} words/s`,
      );
    }
    process.env.SWEEP_BACKEND = before;
  },
  async workers() {
    const parameters = { ...DATA, epochs: 1, tau: 0.5 };
    writeFileSync(join(folder, "two.yaml"), JSON.stringify({ task: "mentions", seeds: [1, 2], parameters }));
    const one = await secondsOf(["run", "two.yaml", "--workers", "1", "--dir", "one"]);
    const two = await secondsOf(["run", "two.yaml", "--workers", "2", "--dir", "two"]);
    console.log(
      `two trials: ${one.toFixed(1)} s on one worker, ${two.toFixed(1)} s on two (${(one / two).toFixed(2)} times)`,
    );
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES)) await CASES[name]();
