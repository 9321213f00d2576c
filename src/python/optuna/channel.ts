// The process that runs an Optuna script, and the messages of python/sweep_hook/adapters/optuna_study.py.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { InputError } from "../../support/errors.js";
import { HOOK_FOLDER } from "../../task/command/hook.js";
import type { Metric } from "../../task/task.js";
import type { FinishedTrial } from "./guide.js";
import { parsePythonJson } from "./study.js";

const START =
  "import sys; sys.path[0] = sys.argv[1]; from sweep_hook.adapters.optuna_script import main; main(*sys.argv[2:])";

/** One call of `study.optimize`. */
export interface Optimization {
  /** Each counts from 0, over the whole script. */
  call: number;
  study: number;
  name: string;
  goals: Metric["goal"][];
  metricNames: string[] | null;
  trials: number | null;
  hasSampler: boolean;
  hasPruner: boolean;
  /** A digest of the code that its trials run, for the first call alone. */
  code: string | null;
  /** A digest of the results that the script has at hand. */
  before: string;
  whySerial: string | null;
}

export interface Message {
  optimize?: Optimization;
  refusal?: string;
  /** The answer to `ask`, unless the script wants no trial now. */
  number?: number;
  enqueued?: string | null;
  finished?: FinishedTrial[];
}

/** The `data` of a trial's choice, from optuna_trial.py. */
export interface TrialData {
  code: string | null;
  record: string;
  call: number;
  /** Whether it raised an exception that `optimize` does not catch. */
  isFatal: boolean;
}

export class ScriptChannel {
  /** The script's exit status. */
  readonly ended: Promise<number>;
  private readonly child: ChildProcess;
  private readonly socket: Duplex;
  private readonly lines: AsyncIterator<string>;
  private isWaiting = false;

  constructor(python: string, sweep: string, argv: string[]) {
    this.child = spawn(python, ["-c", START, HOOK_FOLDER, sweep, ...argv], {
      stdio: ["inherit", "inherit", "inherit", "pipe"],
    });
    this.socket = (this.child.stdio[3] as Duplex).on("error", () => {});
    const lines = createInterface({ input: this.socket }).on("error", () => {});
    this.lines = lines[Symbol.asyncIterator]();
    this.ended = once(this.child, "exit").then(([status, signal]: (number | NodeJS.Signals)[]) => {
      // A process that the script has forked may hold the channel open.
      setTimeout(() => lines.close(), 100).unref();
      return (status as number | null) ?? 128 + constants.signals[signal as NodeJS.Signals];
    });
  }

  /** Undefined once the script has ended. */
  async receive(): Promise<Message | undefined> {
    const { value } = await this.lines.next().catch(() => ({ value: undefined }));
    const message = value === undefined ? undefined : (parsePythonJson(value) as Message);
    if (message?.refusal) throw new InputError(message.refusal);
    this.isWaiting ||= message?.optimize !== undefined;
    return message;
  }

  async request(name: "ask" | "pack" | "tell", args: object): Promise<Message> {
    this.socket.write(`${JSON.stringify({ [name]: args })}\n`);
    const answer = await this.receive();
    if (answer) return answer;
    throw new InputError(`the script ended with status ${await this.ended} while its trials were running.`);
  }

  /** Lets `optimize` return, if the script is waiting in it. */
  resume(ending: string): void {
    if (this.isWaiting) this.socket.write(`${JSON.stringify({ end: { ending } })}\n`);
    this.isWaiting = false;
  }

  /** A script that is waiting is told by `resume`, once the run has wound down. */
  interrupt(signal: NodeJS.Signals): void {
    if (!this.isWaiting) this.child.kill(signal);
  }

  /** A further `optimize` then ends the script. */
  close(): void {
    this.socket.end();
  }

  kill(): void {
    this.child.kill("SIGKILL");
  }
}
