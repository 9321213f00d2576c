import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { createSearch, type SearchContext } from "../../src/search/create.js";
import type { Search } from "../../src/search/search.js";
import { mean } from "../../src/search/statistics.js";
import { loadSpec } from "../../src/spec/load.js";
import type { Params } from "../../src/task/task.js";
import { folderWith } from "../support.js";

const file = join(folderWith(), "sweep.json");

/** The search of a sweep file with these keys, read as a user's would be. */
export function searchOf(keys: object, earlier: Params[] = [], context?: SearchContext): Search {
  writeFileSync(file, JSON.stringify({ command: ["none"], metric: { name: "loss", goal: "minimize" }, ...keys }));
  const spec = loadSpec(file);
  return createSearch(spec, spec.experiments[0], earlier, undefined, context);
}

export function geometricMean(numbers: readonly number[]): number {
  return Math.exp(mean(numbers.map(Math.log)));
}

/** The gzipped JSON files of a folder. */
export function readTables<Table>(folder: string): (Table & { name: string; path: string })[] {
  const files = readdirSync(folder).filter((name) => name.endsWith(".json.gz"));
  return files.sort().map((name) => {
    const path = join(folder, name);
    return { ...JSON.parse(gunzipSync(readFileSync(path)).toString()), name: name.replace(".json.gz", ""), path };
  });
}
