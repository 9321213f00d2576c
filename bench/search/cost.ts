// The CPU time of one proposal, with the telling of its result, once a search has a given number of trials.
//   node dist/bench/search/cost.js
import { printHeader, printRow } from "../support.js";
import { FUNCTIONS } from "./functions.js";
import { searchOf } from "./support.js";

const HISTORIES = { bayes: [50, 100, 1000, 18_500, 100_000], gp: [50, 200, 1000] };
const PROPOSALS = 20;
const { parameters, value } = FUNCTIONS["Levy-10"];

/** The history is one of random draws, taken up as after a restart. */
function millisecondsAt(method: string, trials: number): number {
  const drawn = searchOf({ parameters, method: "random", run_cap: trials }).ask(1);
  const search = searchOf(
    { parameters, method },
    drawn.map(({ params }) => params),
  );
  const step = (): void => {
    for (const proposal of search.ask(1)) search.tell(proposal, { state: "completed", value: value(proposal.params) });
  };
  // The first step tells the history, and the second indexes it.
  step();
  step();
  const start = process.cpuUsage();
  for (let count = 0; count < PROPOSALS; count++) step();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000 / PROPOSALS;
}

printHeader(["method", "trials so far", "ms a proposal"]);
for (const [method, sizes] of Object.entries(HISTORIES)) {
  // Once unmeasured, so that the compiler's time is not counted.
  for (const trials of sizes.filter((size) => size <= 1000)) millisecondsAt(method, trials);
  for (const trials of sizes)
    printRow([method, trials.toLocaleString("en"), millisecondsAt(method, trials).toFixed(1)]);
}
