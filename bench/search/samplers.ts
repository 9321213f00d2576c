// Runs one search on a problem, with one of our samplers or of Optuna's, and gives the losses of all its trials.
// `workers` trials are asked for before any of them is told.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { plain } from "../../src/search/axis.js";
import { sha256 } from "../../src/support/hash.js";
import { cachePath } from "../../src/support/machine/cache.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { installFromCondaForge } from "../../src/support/machine/programs.js";
import type { Params } from "../../src/task/task.js";
import type { Problem } from "./problems.js";
import { searchOf } from "./support.js";

interface Run {
  seed: number;
  trials: number;
  workers: number;
}

interface Optuna {
  version: string;
  searchWith(sampler: string, problem: Problem, run: Run): Promise<number[][]>;
  stop(): void;
}

export function searchWith(
  method: string,
  { parameters, losses, objectives = 1 }: Problem,
  { seed, trials, workers }: Run,
): number[][] {
  const goals = Array.from({ length: objectives }, (_, at) => ({ name: `loss${at}`, goal: "minimize" }));
  const several = objectives > 1 && { metric: undefined, objectives: goals };
  const search = searchOf({ method, parameters, sampler_seed: seed, run_cap: trials, ...several });
  const results: number[][] = [];
  for (let batch = search.ask(workers); batch.length > 0; batch = search.ask(workers)) {
    for (const proposal of batch) {
      const values = losses(plain(proposal.params) as Params);
      results.push(values);
      search.tell(proposal, { state: "completed", value: values[0], values });
    }
  }
  return results;
}

export async function pythonWithOptuna(): Promise<string> {
  if (spawnSync("python", ["-c", "import optuna"]).status === 0) return "python";
  const prefix = cachePath("bench-optuna");
  if (!existsSync(join(prefix, "bin/python"))) {
    console.error(`Installing Optuna 4.8 from conda-forge into ${prefix}`);
    await installFromCondaForge(prefix, ["optuna=4.8"]);
  }
  return join(prefix, "bin/python");
}

/** Optuna's searches are kept in the cache folder, since its GP sampler takes minutes. */
export async function startOptuna(): Promise<Optuna> {
  const script = join(packageRoot, "bench/search/optuna_server.py");
  const env = { ...process.env, OMP_NUM_THREADS: "1" };
  const child = spawn(await pythonWithOptuna(), [script], { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const receive = async <Message>(): Promise<Message> => {
    const { done, value } = await lines.next();
    if (done) throw new Error("Optuna stopped. Its GP sampler needs scipy and torch in the python on the PATH.");
    return JSON.parse(value);
  };
  const send = (message: unknown): boolean => child.stdin.write(`${JSON.stringify(message)}\n`);
  const version = await receive<string>();
  return {
    version,
    async searchWith(sampler, { name, parameters, losses, objectives = 1 }, run) {
      const request = { sampler, parameters, objectives, ...run };
      const file = join(cachePath("bench-optuna-searches"), `${sha256(JSON.stringify([version, name, request]))}.json`);
      if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8")).map(losses);
      send(request);
      const tried: Params[] = [];
      while (tried.length < run.trials) {
        const batch = await receive<Params[]>();
        tried.push(...batch);
        send(batch.map(losses));
      }
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, JSON.stringify(tried));
      return tried.map(losses);
    },
    stop: () => child.stdin.end(),
  };
}
