// What a built-in trial costs on OntoGUM: start-up, memory, and how its speed grows with threads and workers.
// Usage: node dist/bench/trials.js [start] [memory] [long] [threads] [workers]
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "../src/support/machine/programs.js";
import type { Metrics, Params } from "../src/task/task.js";
import { CLI, median } from "./support.js";
import type { Cut, Measured } from "./training/one-trial.js";
import { ONTOGUM, prepareFolder, trainingEnvironment } from "./training/support.js";

const { folder } = await prepareFolder(ONTOGUM);

async function trial(params: Params, cut: Cut): Promise<Measured> {
  const args = [join(import.meta.dirname, "training/one-trial.js")];
  const env = await trainingEnvironment({ threads: Number(params.threads ?? 1) });
  const request = JSON.stringify({ folder, params: { ...ONTOGUM, ...params }, cut });
  return JSON.parse(await runProgram(process.execPath, [...args, request], { env }));
}

const sweep = (args: string[]): Promise<string> => runProgram(process.execPath, [CLI, ...args], { cwd: folder });

const peaks = ({ epochs }: Measured): string => epochs.map(({ peak }) => Math.round(peak / 1e6)).join(", ");
// With τ below ρ the cap on candidates binds, which is the resolver's worst case.
const FULLEST = { resolver: true, rho: 0.1, train_tau: 0.01 };
// Learned embeddings widen the input to that of GloVe 300 and Turian 50.
const PAPER = { embedding_size: 250, char_filters: 50, hidden: 200, antecedents: 250, window: 50 };

const CASES: Record<string, () => Promise<void>> = {
  async start() {
    const { firstStepEnd } = await trial({ resolver: true, epochs: 1 }, { documents: 2 });
    console.log(`first step done ${firstStepEnd.toFixed(2)} s after the process starts`);
  },
  async memory() {
    console.log(`ontogum size, peak MB by epoch: ${peaks(await trial({ ...FULLEST, epochs: 4 }, { documents: 12 }))}`);
    const paper = await trial({ ...FULLEST, ...PAPER, epochs: 4 }, { documents: 4 });
    console.log(`paper size, peak MB by epoch: ${peaks(paper)}`);
  },
  async long() {
    const models = { span: FULLEST, tagger: { model: "tagger", resolver: true }, lee2017: { model: "lee2017" } };
    for (const cut of [{ words: 1000, oneSentence: true }, { words: 10_000 }]) {
      for (const [name, params] of Object.entries(models)) {
        const result = await trial({ ...params, epochs: 1, window: 100_000 }, cut);
        console.log(
          `${name}, one ${cut.oneSentence ? "sentence" : "document"} of ${result.words} words: ${peaks(result)} MB`,
        );
      }
    }
  },
  async threads() {
    for (const threads of [1, 2]) {
      const { words, epochs } = await trial({ resolver: true, epochs: 3, threads }, { documents: 24 });
      console.log(`threads: ${threads}: ${Math.round(words / median(epochs.map(({ seconds }) => seconds)))} words/s`);
    }
  },
  // A whole run also reads the corpus and starts its processes, which a second worker cannot share.
  async workers() {
    const parameters = { ...ONTOGUM, epochs: 1, tau: 0.5 };
    writeFileSync(join(folder, "two.yaml"), JSON.stringify({ task: "mentions", seeds: [1, 2], parameters }));
    const run = async (workers: string): Promise<{ seconds: number; speed: number }> => {
      const started = performance.now();
      await sweep(["run", "two.yaml", "--device", "cpu", "--workers", workers, "--dir", workers]);
      const seconds = (performance.now() - started) / 1000;
      const trials: { metrics: Metrics }[] = JSON.parse(await sweep(["export", "--format", "json", "--dir", workers]));
      return {
        seconds,
        speed: Number(workers) * median(trials.map(({ metrics }) => Number(metrics["train/tokens_per_second"]))),
      };
    };
    const [one, two] = [await run("1"), await run("2")];
    const [training, whole] = [two.speed / one.speed, one.seconds / two.seconds].map((ratio) => ratio.toFixed(2));
    console.log(`two workers against one: ${training} times in training, and ${whole} over a whole run of one epoch`);
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES)) await CASES[name]();
