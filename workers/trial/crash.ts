// Why an attempt ended badly, and whether another attempt, or another machine, could help.
import { stripVTControlCharacters } from "node:util";
import { MachineFailure, TrialFailure } from "../../src/task/failures.js";
import { misfit } from "../../src/task/misfit.js";
import type { Ending, Stream } from "./child.js";

const LONGEST_QUOTE = 500;
const TRACEBACK = "Traceback (most recent call last):";
/** What launchers raise after the program's own exception, which says more. */
const ECHO = /^[\w.]*(ChildFailedError|CalledProcessError|ProcessExitedException)\b/;

function linesOf(text: string): string[] {
  // PyTorch puts the rank before each line of a traceback.
  const lines = stripVTControlCharacters(text).split(/[\r\n]+/);
  return lines.map((line) => line.replace(/^\[(rank|default)\d+\]: ?/, "").trimEnd()).filter(Boolean);
}

function pythonException(lines: string[]): string | undefined {
  const exceptions: string[] = [];
  let inTraceback = false;
  let ignored = false;
  for (const [index, line] of lines.entries()) {
    if (line.endsWith(TRACEBACK)) {
      inTraceback = true;
      ignored = lines[index - 1]?.startsWith("Exception ignored") === true;
    } else if (inTraceback && /^[A-Za-z_][\w.<>]*(: |:?$)/.test(line)) {
      inTraceback = false;
      if (!ignored) exceptions.push(line.endsWith(":") ? `${line} ${lines[index + 1]?.trim() ?? ""}` : line);
    }
  }
  return exceptions.findLast((line) => !ECHO.test(line)) ?? exceptions.at(-1);
}

/** The program's last exception, or else the last thing that it said on standard error. */
export function lastError(tails: Record<Stream, string>): string | undefined {
  const lines = linesOf(tails.stderr);
  // Node and Java follow the error with its stack, and wandb with a summary of the run.
  const own = lines.filter((line) => !/^wandb:( (?!ERROR)|$)/.test(line));
  const found =
    pythonException(lines) ??
    pythonException(linesOf(tails.stdout)) ??
    own.findLast((line) => /^[\w.]*(error|exception)\b/i.test(line)) ??
    own.at(-1);
  return found && [...found.trim()].slice(0, LONGEST_QUOTE).join("");
}

/** Why an attempt that may go better next time ended. Throws a TrialFailure for one that would not. */
export function explainCrash(
  ending: Ending,
  program: string,
  tails: Record<Stream, string>,
  silenceSeconds: number,
): string {
  if (ending.how === "hung") return `timed out: the trial printed nothing for ${silenceSeconds} s`;
  if (ending.how === "unstarted") {
    const { code, message } = ending.error;
    if (code === "ENOENT") {
      throw new MachineFailure(
        `cannot start "${program}": this worker has no such program, or none named by its #! line`,
      );
    }
    if (code === "EACCES") throw new MachineFailure(`cannot start "${program}": it is not executable (try chmod +x)`);
    return `cannot start "${program}": ${message}`;
  }
  const error = lastError(tails);
  const quote = error ? `: ${error}` : "";
  if (ending.how === "killed") {
    const cause = ending.signal === "SIGKILL" ? ", which often means out of memory" : quote;
    return `the trial was killed by ${ending.signal}${cause}`;
  }
  const reason = `the trial exited with status ${ending.status}${quote}`;
  if (ending.status === 2 && /^usage:/im.test(tails.stderr)) {
    const isUnknown = /unrecognized arguments|no such option|the parameter \S+ would be taken/i.test(tails.stderr);
    const fix = "Name each parameter as the program's option is named, or choose another ${args…} macro.";
    throw new TrialFailure(isUnknown ? misfit(`${reason.replace(/\.?$/, ".")} ${fix}`) : reason);
  }
  if (ending.status === 126 || ending.status === 127) throw new MachineFailure(reason);
  return reason;
}
