// Takes one claimed trial to its outcome: a child process an attempt.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Claim, TrialFailure } from "../../src/queue/claim.js";
import { pathInside } from "../../src/queue/inputs.js";
import type { TrialOutcome } from "../../src/queue/queue.js";
import { unlessAborted } from "../../src/support/waiting.js";
import type { Notice, Runtime, Step, TrialResult } from "../../src/task/protocol.js";
import { loadLauncher } from "../../src/task/registry.js";
import type { DeviceChoice, Launch } from "../../src/task/task.js";
import type { Gpu } from "../gpus.js";
import { runChild } from "./child.js";
import { PrintedReader } from "./printed.js";
import type { Supervisor } from "./supervisor.js";
import { bestResult, explainCrash } from "./verdict.js";
import { checkHome, layOutInputs } from "./workspace.js";

/** A machine that shuts down signals all its processes, and the worker may hear of it just after its trial. */
const SHUTDOWN_GRACE_MS = 300;
const STDERR_TAIL = 16_384;
const UNKNOWN_RUNTIME: Runtime = { backend: "unknown", device: "unknown", versions: {} };

/** Where, and with what, a trial runs. */
export interface Place {
  worker: string;
  device: DeviceChoice;
  /** The cards that the trial has leased. */
  gpus: Gpu[];
  threads: number;
  /** Whether this is the coordinator's own process, and so its machine. */
  atHome: boolean;
  environment: NodeJS.ProcessEnv;
  supervisor: Supervisor;
  notify(message: string): void;
}

type Attempt = { result: TrialResult } | { crash: string };

export class TrialRun {
  private readonly steps: Map<number, Step>;
  private readonly checkpoint: string;
  private readonly output: string;
  private readonly startedAt = performance.now();
  attempts: number;
  private runtime?: Runtime;

  constructor(
    private readonly claim: Claim,
    private readonly place: Place,
  ) {
    this.steps = new Map(claim.progress.steps.map((step) => [step.step, step]));
    this.attempts = claim.progress.attempts;
    this.checkpoint = join(claim.folder, "checkpoint");
    this.output = join(claim.folder, "output");
  }

  outcome(state: TrialOutcome["state"], details: Pick<TrialOutcome, "result" | "error"> = {}): TrialOutcome {
    const seconds = this.claim.progress.seconds + (performance.now() - this.startedAt) / 1000;
    const { attempts, runtime } = this;
    return { state, attempts, steps: this.curve(), runtime, worker: this.place.worker, seconds, ...details };
  }

  private curve(): Step[] {
    return [...this.steps.values()].sort((a, b) => a.step - b.step);
  }

  private async prepare(): Promise<Launch & { cwd: string }> {
    const { claim, place } = this;
    const { task, payload, metric, inputs } = claim.job;
    const launcher = await loadLauncher(task.kind);
    const home = place.atHome ? launcher.home?.(payload) : undefined;
    const request = { payload, metric, device: place.device, threads: place.threads, atHome: home !== undefined };
    const launch = await launcher.launch(
      {
        ...request,
        folder: claim.folder,
        trial: claim.job.id,
        seed: claim.job.seed,
        inputsFolder: join(claim.folder, "inputs"),
        checkpointFolder: this.checkpoint,
        outputFolder: this.output,
      },
      place.notify,
    );
    claim.control.signal.throwIfAborted();
    mkdirSync(this.checkpoint, { recursive: true });
    mkdirSync(this.output, { recursive: true });
    for (const [name, text] of Object.entries(launch.files ?? {})) writeFileSync(pathInside(claim.folder, name), text);
    if (home) {
      await checkHome(home, inputs);
      return { ...launch, cwd: home.directory };
    }
    const cwd = pathInside(await layOutInputs(claim), launch.subfolder ?? ".");
    mkdirSync(cwd, { recursive: true });
    return { ...launch, cwd };
  }

  private environment(launch: Launch): NodeJS.ProcessEnv {
    const { gpus, device, environment, threads } = this.place;
    return {
      ...environment,
      ...((gpus.length > 0 || device === "cpu") && { CUDA_VISIBLE_DEVICES: gpus.map(({ uuid }) => uuid).join() }),
      SWEEP_TRIAL: this.claim.job.id,
      SWEEP_SEED: String(this.claim.job.seed),
      SWEEP_THREADS: String(threads),
      SWEEP_CHECKPOINT_DIR: this.checkpoint,
      SWEEP_OUTPUT_DIR: this.output,
      ...launch.env,
    };
  }

  /** Throws a TrialFailure where another attempt would fail too. */
  async attempt(crashes: number): Promise<Attempt> {
    const { claim, place } = this;
    const { metric, timeoutSeconds } = claim.job;
    const interrupted = claim.control.signal;
    const launch = await unlessAborted(this.prepare(), interrupted);
    interrupted.throwIfAborted();
    claim.started(++this.attempts, crashes);

    const ender = new AbortController();
    const end = (): void => ender.abort();
    let failure: string | undefined;
    let result: TrialResult | undefined;
    let stderr = "";
    let reached: number | undefined;
    const onNotice = (notice: Notice): void => {
      const { sweep: _kind, ...content } = notice;
      if (notice.sweep === "failure") failure ??= String(notice.reason);
      else if (notice.sweep === "runtime") this.runtime = { ...UNKNOWN_RUNTIME, ...content };
      else result = content as TrialResult;
    };
    const onStep = (step: Step, nan: string[]): void => {
      if (ender.signal.aborted) return;
      reached = Math.max(reached ?? step.step, step.step);
      this.steps.set(step.step, step);
      claim.step(step);
      // A loss that is NaN never recovers, whereas a score can be NaN (0/0) until the model predicts something.
      if (metric && nan.includes(metric.name) && /loss/i.test(metric.name)) {
        failure ??= `"${metric.name}" was NaN at step ${step.step}`;
        end();
      }
    };
    const log = (text: string): void => claim.log(text);
    const resumes = this.steps.size > 0 && readdirSync(this.checkpoint).length > 0;
    const printed = new PrintedReader({ step: onStep, notice: onNotice, log }, resumes ? this.curve().at(-1)?.step : 0);

    interrupted.addEventListener("abort", end);
    const ending = await runChild(
      {
        ...launch,
        env: this.environment(launch),
        silenceSeconds: timeoutSeconds,
        signal: ender.signal,
        stdout: (text) => printed.write(text),
        stderr: (text) => {
          stderr = (stderr + text).slice(-STDERR_TAIL);
          log(text);
        },
      },
      place.supervisor,
    );
    interrupted.removeEventListener("abort", end);
    printed.end();

    if (failure !== undefined) throw new TrialFailure(failure);
    if (ending.how === "exited" && ending.status === 0 && !ender.signal.aborted) {
      // An earlier attempt may have gone further on a course that this one, which made the model, did not take.
      for (const step of this.steps.keys()) if (step > (reached ?? step)) this.steps.delete(step);
      return { result: result ?? bestResult(this.curve(), metric, printed.sawPythonDict) };
    }
    if (ending.how === "killed" && ending.signal === "SIGTERM") await sleep(SHUTDOWN_GRACE_MS);
    interrupted.throwIfAborted();
    return { crash: explainCrash(ending, launch.program, stderr, timeoutSeconds) };
  }
}
