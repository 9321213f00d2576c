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

interface Match {
  groups: [name: string, text: string][];
  /** The line as far as a pattern took it, without paths. What follows, such as where a model was saved, labels nothing. */
  opening: string;
}

/** What the line itself says of its split, fold or seed, where no group has caught it. */
function saidIn({ groups, opening }: Match): [string, unknown][] {
  const [, kind, number] = /(\bfold|^\W{0,9}(?:seed|run))\W{0,3}(\d+)/i.exec(opening) ?? [];
  const part = kind?.replace(/\W/g, "").toLowerCase();
  const said: [string, unknown][] = [["its split", splitIn(opening)]];
  return part && !groups.some(([name]) => name === part) ? [...said, [part, number]] : said;
}

export class PatternReader implements Reader {
  private readonly patterns: RegExp[];
  /** The names that have come on a line that speaks of a test, and what is known of those on other lines. */
  private readonly tested = new Set<string>();
  private readonly others = new Map<string, { isTraining: boolean; alternates: boolean }>();

  constructor(
    patterns: string[],
    private readonly listener: Listener,
  ) {
    this.patterns = patterns.map((pattern) => new RegExp(pattern));
  }

  read(lines: string[]): string[] {
    const matches = withinTimeLimit(() => lines.map((line) => this.matchIn(line)));
    for (const [index, match] of matches.entries()) {
      const { groups, opening } = match;
      const values: Values = [];
      let step: number | undefined;
      if (groups.length === 0) continue;
      const caught = groups.map(([name, text]): [string, unknown] => [name, parseNumber(text) ?? text]);
      const labels = labelsIn([...caught, ...saidIn(match)]);
      for (const [name, text] of groups) {
        // `\S+` also takes the punctuation that follows a number.
        const value = parseNumber(text.trim().replace(/[,;.%)\]]{1,4}$/, ""));
        if (value === undefined && labels?.some(([key]) => key === name)) continue;
        if (value === undefined) this.listener.warn(`a pattern's group "${name}" matched text that is not a number`);
        else if (name !== "step") values.push([this.nameOn(lines[index], name, splitIn(opening)), value]);
        else if (Number.isFinite(value)) step = value;
      }
      if (values.length > 0 || step !== undefined) {
        this.listener.reading({ source: "printed", step: step ?? "fitting", values, labels });
      }
    }
    return lines;
  }

  /**
   * A pattern for `acc=…` also fits the closing line `test acc=…`, which must not pass for one more epoch. Where training
   * and tests alternate, neither is plainly meant, and their labels tell them apart.
   */
  private nameOn(line: string, name: string, split: string | undefined): string {
    const isTest = /(?<![a-z])test/i.test(line) && !/(?<![a-z])(val|dev|train)/i.test(line) && !/test/i.test(name);
    const others = this.others.get(name);
    if (!isTest) {
      const isTraining = split === "train" && (others?.isTraining ?? true);
      this.others.set(name, { isTraining, alternates: isTraining && this.tested.has(name) });
    } else this.tested.add(name);
    return isTest && others && !others.alternates ? `test_${name}` : name;
  }

  private matchIn(line: string): Match {
    const text = stripVTControlCharacters(line).trimEnd();
    const found = this.patterns.map((pattern) => pattern.exec(text)).filter((match) => match !== null);
    const groups = found.flatMap((match) => Object.entries(match.groups ?? {}));
    const end = Math.max(0, ...found.map((match) => match.index + match[0].length));
    const words = text.slice(0, end).split(/\s/);
    return {
      groups: groups.filter(([, matched]) => matched !== undefined),
      opening: words.filter((word) => word.split("/").length < 3).join(" "),
    };
  }
}
