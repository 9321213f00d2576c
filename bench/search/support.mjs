import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadSpec } from "../../dist/src/spec/load.js";
import { folderWith } from "../support.mjs";

const file = join(folderWith(), "sweep.json");

/** The spec of a sweep file with these keys, read as a user's would be. */
export function specOf(keys) {
  writeFileSync(file, JSON.stringify({ command: ["none"], metric: { name: "loss", goal: "minimize" }, ...keys }));
  return loadSpec(file);
}
