// Flags and parsers that several commands share.

import { createInterface } from "node:readline";
import { InvalidArgumentError, Option } from "commander";
import { InputError } from "../support/errors.js";
import { DURATION_FORMS, parseDuration, parseSize, SIZE_FORMS } from "../support/quantities.js";

export function dirOption(): Option {
  return new Option("--dir <dir>", "folder of results, logs and models").env("SWEEP_DIR").default(".sweep");
}

export function redisOption(): Option {
  return new Option("--redis <url>", "redis:// or rediss:// URL of the queue").env("REDIS_URL");
}

export function deviceOption(): Option {
  return new Option("--device <device>", "where trials run").choices(["auto", "cpu", "gpu"]).default("auto");
}

export function trialsPerGpuOption(): Option {
  return new Option(
    "--trials-per-gpu <n>",
    "trials that may share one card (default: as many as fit and add throughput)",
  ).argParser(wholeNumber(1));
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < least) {
      throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
    }
    return Number(text);
  };
}

/** In seconds. */
export function duration(text: string): number {
  const seconds = parseDuration(text);
  if (seconds === undefined) throw new InvalidArgumentError(`It must be ${DURATION_FORMS}.`);
  return seconds;
}

/** In bytes. */
export function size(text: string): number {
  const bytes = parseSize(text);
  if (bytes === undefined) throw new InvalidArgumentError(`It must be ${SIZE_FORMS}.`);
  return bytes;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Progress and warnings go to standard error, which leaves standard output for results. */
export function notify(message: string): void {
  console.error(message);
}

const BAR_WIDTH = 30;
const tenthsShown = new Map<string, number>();

/** Long work before the trials: a bar on a terminal, and elsewhere a line for each tenth. */
export function progress(label: string, done: number, total: number): void {
  const share = total > 0 ? Math.min(1, done / total) : 1;
  const percent = `${Math.floor(100 * share)}%`;
  if (process.stderr.isTTY) {
    const bar = "#".repeat(Math.floor(BAR_WIDTH * share)).padEnd(BAR_WIDTH, ".");
    process.stderr.write(`\r\x1b[K\x1b[?7l[${bar}] ${percent} ${label}\x1b[?7h${share === 1 ? "\n" : "\r"}`);
  } else if (tenthsShown.get(label) !== Math.floor(10 * share)) {
    tenthsShown.set(label, Math.floor(10 * share));
    notify(`${label}: ${percent}`);
  }
}

/** `otherwise` says what follows if no one is there to answer. */
export async function ask(otherwise: string): Promise<boolean> {
  process.stderr.write("Go on? [y/N] ");
  for await (const answer of createInterface({ input: process.stdin })) {
    process.stdin.destroy();
    return /^y(es)?$/i.test(answer.trim());
  }
  notify("");
  throw new InputError(`there is no one to ask, so ${otherwise}. Add --yes to go on without a question.`);
}

export function atOption(): Option {
  return new Option("--at <version>", "an older version, as `sweep history` numbers them").argParser(wholeNumber(1));
}
