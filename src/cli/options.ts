// Flags and parsers that several commands share.

import { InvalidArgumentError, Option } from "commander";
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
  return new Option("--trials-per-gpu <n>", "trials that may share one card").argParser(wholeNumber(1)).default(1);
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
