// Reads metrics out of plain text by the sweep file's `patterns`. The lines stay in the log.
import { stripVTControlCharacters } from "node:util";
import { createContext, Script } from "node:vm";
import { TrialFailure } from "../../../src/task/failures.js";
import { type Listener, labelsIn, parseNumber, type Reader, splitIn, type Values } from "./reader.js";

/** A pattern that backtracks without end would stop the worker, and only a script's time limit can interrupt one. */
const TIME_LIMIT_MS = 1000;
const CALL = new Script("work()");
let context: { work?: () => unknown } | undefined;

function withinTimeLimit<T>(work: () => T, isRetry = false): T {
  context ??= createContext({});
  context.work = work;
  try {
    return CALL.runInContext(context, { timeout: TIME_LIMIT_MS });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    // The first time, the worker itself may have been suspended.
    if (!isRetry) return withinTimeLimit(work, true);
    throw new TrialFailure('one of the "patterns" took more than a second on the trial\'s output. Make it simpler.');
  }
}

/** What the line itself says of its split, fold or seed, where no group has caught it. */
function saidOn(line: string, caught: [string, unknown][]): [string, unknown][] {
  const text = stripVTControlCharacters(line);
  const [, kind, number] = /(\bfold|^\W{0,9}(?:seed|run))\W{0,3}(\d+)/i.exec(text) ?? [];
  const part = kind?.replace(/\W/g, "").toLowerCase();
  const said: [string, unknown][] = [["its split", splitIn(text)]];
  return part && !caught.some(([name]) => name === part) ? [...said, [part, number]] : said;
}

export class PatternReader implements Reader {
  private readonly patterns: RegExp[];
  /** The names that have come on a line that speaks neither of a test nor of training. */
  private readonly plain = new Set<string>();

  constructor(
    patterns: string[],
    private readonly listener: Listener,
  ) {
    this.patterns = patterns.map((pattern) => new RegExp(pattern));
  }

  read(lines: string[]): string[] {
    const matches = withinTimeLimit(() => lines.map((line) => this.groupsIn(line)));
    for (const [index, groups] of matches.entries()) {
      const values: Values = [];
      let step: number | undefined;
      if (groups.length === 0) continue;
      const caught = groups.map(([name, text]): [string, unknown] => [name, parseNumber(text) ?? text]);
      const labels = labelsIn([...caught, ...saidOn(lines[index], caught)]);
      for (const [name, text] of groups) {
        // `\S+` also takes the punctuation that follows a number.
        const value = parseNumber(text.trim().replace(/[,;.%)\]]{1,4}$/, ""));
        if (value === undefined && labels?.some(([key]) => key === name)) continue;
        if (value === undefined) this.listener.warn(`a pattern's group "${name}" matched text that is not a number`);
        else if (name !== "step") values.push([this.nameOn(lines[index], name), value]);
        else if (Number.isFinite(value)) step = value;
      }
      if (values.length > 0 || step !== undefined) {
        this.listener.reading({ source: "printed", step: step ?? "fitting", values, labels });
      }
    }
    return lines;
  }

  /** A pattern for `acc=…` also fits the closing line `test acc=…`, which must not pass for one more epoch. */
  private nameOn(line: string, name: string): string {
    const isTest = /(?<![a-z])test/i.test(line) && !/(?<![a-z])(val|dev|train)/i.test(line) && !/test/i.test(name);
    if (!isTest && splitIn(line) !== "train") this.plain.add(name);
    return isTest && this.plain.has(name) ? `test_${name}` : name;
  }

  private groupsIn(line: string): [name: string, text: string][] {
    const text = stripVTControlCharacters(line).trimEnd();
    const groups = this.patterns.flatMap((pattern) => Object.entries(pattern.exec(text)?.groups ?? {}));
    return groups.filter(([, matched]) => matched !== undefined);
  }
}
