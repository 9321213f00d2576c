// Replays recorded learning curves (record-curves.mjs) through the search, with early stopping. Prints the share of the
// full grid's epochs spent, and how good the pick is.
//   node bench/search/asha.mjs
import { readFileSync } from "node:fs";
import { createSearch } from "../../dist/src/search/create.js";
import { canonicalJson } from "../../dist/src/support/json.js";
import { median, printHeader, printRow } from "../support.mjs";
import { replay } from "./replay.mjs";
import { specOf } from "./support.mjs";

const ORDERS = 100;
const { parameters, seeds, trials } = JSON.parse(readFileSync(new URL("curves.json", import.meta.url), "utf8"));
const curves = new Map(trials.map(({ params, seed, curve }) => [canonicalJson([params, seed]), curve]));
const curveOf = ({ params, seed }) => curves.get(canonicalJson([params, seed]));
const bestOf = (trial) => Math.min(...curveOf(trial));
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const scoreOf = (params) => mean(seeds.map((seed) => bestOf({ params, seed })));

function run(keys, workers) {
  const spec = specOf({ parameters, ...keys });
  const { epochs, completed } = replay(createSearch(spec, spec.experiments[0], []), curveOf, workers);
  const finalists = [...completed].filter(([, count]) => count === seeds.length).map(([params]) => scoreOf(params));
  return { epochs, score: Math.min(...finalists) };
}

const grid = trials.filter(({ seed }) => seed === seeds[0]).map(({ params }) => params);
const [winner] = grid.toSorted((a, b) => scoreOf(a) - scoreOf(b));
const best = scoreOf(winner);
const noise = Math.sqrt(
  seeds.reduce((sum, seed) => sum + (bestOf({ params: winner, seed }) - best) ** 2, 0) / (seeds.length - 1),
);
const full = trials.reduce((sum, { curve }) => sum + curve.length, 0);
const near = grid.filter((params) => scoreOf(params) - best <= noise).length;
console.log(`${grid.length} configurations × ${seeds.length} seeds, ${full} epochs; ${ORDERS} values of sampler_seed`);
console.log(
  `Best mean loss ${best.toFixed(4)}, SD over its seeds ${noise.toFixed(4)}; ${near} lie within one SD of it`,
);
console.log(`The median configuration trails it by ${((median(grid.map(scoreOf)) - best) / noise).toFixed(1)} SD\n`);

const percent = (share) => `${Math.round(100 * share)}%`;
printHeader(["min_iter", "workers", "epochs: median", "most", "picks the best", "within one SD", "worst pick (SD)"]);
for (const minIter of [1, 3]) {
  for (const workers of [1, 2, 8]) {
    const early_terminate = { type: "asha", min_iter: minIter, eta: 3 };
    const runs = Array.from({ length: ORDERS }, (_, order) =>
      run({ seeds, early_terminate, sampler_seed: order }, workers),
    );
    const spent = runs.map(({ epochs }) => epochs / full);
    const gaps = runs.map(({ score }) => (score - best) / noise);
    const within = (limit) => percent(gaps.filter((gap) => gap <= limit).length / ORDERS);
    printRow([
      minIter,
      workers,
      percent(median(spent)),
      percent(Math.max(...spent)),
      within(0),
      within(1),
      Math.max(...gaps).toFixed(1),
    ]);
  }
}
