import { createSearch } from "../../src/search/create.js";
import type { Proposal, Search } from "../../src/search/search.js";
import type { Params } from "../../src/task/task.js";
import { load } from "../spec/support.js";

/** The first line of `lines` is line 3 of the file. */
export function specOf(lines: string, set: string[] = []) {
  const metric = lines.includes("objectives:") ? "" : "metric: {name: loss, goal: minimize}";
  return load(`program: train.py\n${metric}\n${lines}`, { set });
}

export function searchOf(lines: string, { earlier = [] as Params[], set = [] as string[] } = {}) {
  const spec = specOf(lines, set);
  return createSearch(spec, spec.experiments[0], earlier);
}

/** Runs a search to its end, `room` trials at a time. An objective of null is a failure. */
export function finish(
  search: Search,
  objective: (params: Record<string, number>, seed: number, fold?: number) => number | number[] | null,
  room = 1,
) {
  const proposals: Proposal[] = [];
  for (let batch = search.ask(room); batch.length > 0; batch = search.ask(room)) {
    for (const proposal of batch) {
      const result = objective(proposal.params as Record<string, number>, proposal.seed, proposal.fold);
      const values = Array.isArray(result) ? { value: result[0], values: result } : { value: result };
      search.tell(proposal, { state: result === null ? "failed" : "completed", ...values });
      proposals.push(proposal);
    }
  }
  return proposals;
}

export function paramsOf(proposals: Proposal[]) {
  return proposals.map(({ params }) => params);
}

export function distinct(items: unknown[]) {
  return new Set(items.map((item) => JSON.stringify(item))).size;
}
