import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadSpec } from "../../dist/src/spec/load.js";

/** The spec of a sweep file with these keys, read as a user's would be. */
export function specOf(keys) {
  const folder = mkdtempSync(join(tmpdir(), "sweep-bench-"));
  try {
    const file = join(folder, "sweep.json");
    writeFileSync(file, JSON.stringify({ command: ["none"], metric: { name: "loss", goal: "minimize" }, ...keys }));
    return loadSpec(file);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function printRow(cells) {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeader(cells) {
  printRow(cells);
  printRow(cells.map(() => "---"));
}
