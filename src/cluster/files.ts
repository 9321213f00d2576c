// The secrets, scripts and logs that a cluster's workers are started with.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { writeFileAtomically } from "../support/files/paths.js";

const LINES = 10;

/** The file is the user's alone from its first byte on. */
export function writePrivately(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomically(path, text, { mode: 0o600 });
}

export function shellWord(text: string): string {
  return /^[\w/.,=:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The end of a log, as the end of an error message. */
export function lastLines(log: string): string {
  const lines = existsSync(log) ? readFileSync(log, "utf8").split("\n").filter(Boolean).slice(-LINES) : [];
  if (lines.length === 0) return `Its log, ${log}, is empty or missing.`;
  return [`${log} ends:`, ...lines.map((line) => line.replace(/\p{Cc}/gu, " ").slice(0, 500))].join("\n  ");
}
