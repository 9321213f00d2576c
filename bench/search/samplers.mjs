// Runs one search on a test function, with our samplers or with Optuna's, and gives its regret: the least value that
// it found, less the function's least. `workers` trials are asked for before any of them is told.
import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { createSearch } from "../../dist/src/search/create.js";
import { cachePath } from "../../dist/src/support/machine/cache.js";
import { installFromCondaForge } from "../../dist/src/support/machine/programs.js";
import { specOf } from "./support.mjs";

export function ourRegret(method, { parameters, value, least }, { seed, trials, workers }) {
  const spec = specOf({ method, parameters, sampler_seed: seed, run_cap: trials });
  const search = createSearch(spec, spec.experiments[0], []);
  let best = Infinity;
  for (let batch = search.ask(workers); batch.length > 0; batch = search.ask(workers)) {
    for (const proposal of batch) {
      const result = value(proposal.params);
      best = Math.min(best, result);
      search.tell(proposal, { state: "completed", value: result });
    }
  }
  return best - least;
}

export async function pythonWithOptuna() {
  const hasOptuna = "import optuna; assert optuna.__version__.startswith('4.8.')";
  if (spawnSync("python", ["-c", hasOptuna]).status === 0) return "python";
  const prefix = cachePath("bench-optuna");
  if (!existsSync(join(prefix, "bin/python"))) {
    console.error(`Installing Optuna 4.8 from conda-forge into ${prefix}`);
    await installFromCondaForge(prefix, ["optuna=4.8"]);
  }
  return join(prefix, "bin/python");
}

export async function startOptuna() {
  const script = fileURLToPath(new URL("optuna_server.py", import.meta.url));
  const child = spawn(await pythonWithOptuna(), [script], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const receive = async () => JSON.parse((await lines.next()).value);
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  return {
    version: await receive(),
    async regret({ parameters, value, least }, { seed, trials, workers }) {
      send({ parameters, seed, trials, workers });
      let best = Infinity;
      for (let round = 0; round < Math.floor(trials / workers); round++) {
        const results = (await receive()).map(value);
        best = Math.min(best, ...results);
        send(results);
      }
      return best - least;
    },
    stop: () => child.stdin.end(),
  };
}
