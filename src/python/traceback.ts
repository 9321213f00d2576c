import { existsSync, readFileSync } from "node:fs";

const START = "Traceback (most recent call last):";
const LINK = /\n\n(During handling of the above exception|The above exception was the direct cause)[^\n]*\n\n$/;
const LONGEST = 20_000;

/** The last traceback in a trial's log, with those that it is chained to. Empty if there is none. */
export function tracebackOf(logFile: string): string {
  const log = existsSync(logFile) ? readFileSync(logFile, "utf8") : "";
  let start = log.lastIndexOf(START);
  if (start < 0) return "";
  while (LINK.test(log.slice(Math.max(0, start - 200), start)) && log.indexOf(START) < start) {
    start = log.lastIndexOf(START, start - 1);
  }
  const [traceback] = log.slice(start, start + LONGEST).split(/^sweep: /m);
  return traceback.trimEnd();
}
