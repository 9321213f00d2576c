import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const folders = [];

process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

/** A folder that holds `files` until this process ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "sweep-bench-"));
  folders.push(folder);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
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
