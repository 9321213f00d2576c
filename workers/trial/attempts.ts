// Takes one claimed trial to its outcome: a child process an attempt.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Claim } from "../../src/queue/claim.js";
import type { TrialOutcome } from "../../src/queue/queue.js";
import { once, warning } from "../../src/support/messages.js";
import { secretsOf } from "../../src/support/secrets.js";
import { unlessAborted } from "../../src/support/waiting.js";
import type { Choice } from "../../src/task/choice.js";
import { TrialFailure } from "../../src/task/failures.js";
import { misfit } from "../../src/task/misfit.js";
import { HOOK_FILE, type Runtime, type Step, type TrialResult } from "../../src/task/protocol.js";
import { loadLauncher } from "../../src/task/registry.js";
import type { DeviceChoice, Launch, Segment } from "../../src/task/task.js";
import { cardVariables, type Gpu } from "../gpus.js";
import type { TrialUsage } from "../usage.js";
import { explainCrash } from "./crash.js";
import type { CurveRules } from "./curve.js";
import { Monitor } from "./monitor.js";
import type { Notices } from "./notices.js";
import { withPipesWatched } from "./pipes.js";
import type { Values } from "./readers/reader.js";
import { Readout, type ReadoutOptions } from "./readout.js";
import { resultOf } from "./result.js";
import { isFurtherOn, isInherited } from "./resuming.js";
import type { Supervisor } from "./supervisor.js";
import { Transcript } from "./transcript.js";
import { Workspace } from "./workspace.js";

/** Where, and with what, a trial runs. */
export interface Place {
  worker: string;
  device: DeviceChoice;
  /** The cards that the trial has leased. */
  gpus: Gpu[];
  threads: number;
  /** Whether this is the coordinator's own process, and so its machine. */
  atHome: boolean;
  /** A folder beside the trials' own, which lasts as long as the worker. */
  scratch: string;
  environment: NodeJS.ProcessEnv;
  supervisor: Supervisor;
  usage: TrialUsage;
  notify(message: string): void;
}

/** Each trial's log has all its warnings, but the terminal shows each only once. */
const told = new Set<string>();

type Attempt = { result: TrialResult } | { crash: string };

export class TrialRun {
  private readonly steps: Map<number, Step>;
  private readonly workspace: Workspace;
  private readonly startedAt = performance.now();
  attempts: number;
  private runtime?: Runtime;
  private choice?: Choice;

  constructor(
    private readonly claim: Claim,
    private readonly place: Place,
  ) {
    this.steps = new Map(claim.progress.steps.map((step) => [step.step, step]));
    this.attempts = claim.progress.attempts;
    this.workspace = new Workspace(claim, place);
  }

  outcome(state: TrialOutcome["state"], details: Pick<TrialOutcome, "result" | "error"> = {}): TrialOutcome {
    const { attempts, choice, runtime } = this;
    const seconds = this.seconds();
    const { worker } = this.place;
    const { observation } = this.workspace;
    return {
      state,
      attempts,
      choice,
      steps: this.curve(),
      runtime,
      observation,
      worker,
      seconds,
      ...details,
    };
  }

  /** Throws a TrialFailure where another attempt would fail too. Settles only once the attempt's processes are gone. */
  async attempt(crashes: number): Promise<Attempt> {
    let attempt: Attempt | undefined;
    try {
      attempt = await this.runProcess(crashes);
      return attempt;
    } finally {
      await this.workspace.settle(attempt !== undefined && "result" in attempt);
    }
  }

  private async runProcess(crashes: number): Promise<Attempt> {
    const { claim, place, warn } = this;
    const { metric, segment, timeoutSeconds, inputs } = claim.job;
    const interrupted = claim.control.signal;
    const launch = await unlessAborted(this.prepare(), interrupted);
    interrupted.throwIfAborted();
    const hookFile = join(claim.folder, HOOK_FILE);
    const { checkpointFolder, outputFolder } = this.workspace.folders;
    const env = this.environment(launch);
    const openReadout = (
      earlier: Step[],
      listener: ReadoutOptions["claim"],
      undecided?: CurveRules["undecided"],
    ): Readout =>
      new Readout({
        ...{ metric, segment, earlier, undecided, warn, hookFile, claim: listener },
        lastStep: earlier.at(-1)?.step ?? segment?.after ?? 0,
        readers: launch.readers,
        secrets: [...secretsOf(env), ...(launch.secrets ?? [])],
        folders: [launch.cwd, outputFolder],
        originalOf: this.workspace.originalOf,
      });
    const transcript = claim.keepsFolder ? new Transcript(claim.folder) : undefined;
    if (this.attempts > 0) {
      const unheard = (earlier: Step[]): Readout => openReadout(earlier, { step() {}, log() {} });
      for (const step of (await transcript?.replay(this.curve(), unheard)) ?? []) {
        if (!isDeepStrictEqual(step, this.steps.get(step.step))) claim.step(step);
        this.steps.set(step.step, step);
      }
      transcript?.clear();
      rmSync(hookFile, { force: true });
    }
    claim.started(++this.attempts, crashes);

    const resumes =
      this.steps.size > 0 && this.workspace.hasCheckpoint() && !(await isInherited(checkpointFolder, inputs));
    const earlier = resumes ? this.curve() : [];
    const listener: ReadoutOptions["claim"] = {
      log: (text) => claim.log(text),
      step: (step) => {
        claim.step(step);
        this.workspace.reportReads();
      },
    };
    const readout = openReadout(earlier, listener, resumes ? undefined : this.undecided(transcript));
    const started = (pid: number): void => place.usage.begin(pid, () => readout.curve?.steps.size ?? 0);
    const request = {
      ...launch,
      args: withPipesWatched(launch),
      env,
      copies: transcript?.begin(earlier, launch) ?? {},
      started,
    };
    const monitor = new Monitor(claim, readout, request, place.supervisor);
    let ending = await monitor.finish(this.seconds());
    if (ending.how === "exited") ending = { how: "exited", status: ending.status || readout.hiddenStatus };
    transcript?.clear();
    place.usage.end(readout.tails.stdout + readout.tails.stderr);
    const reported = [...(readout.curve?.steps.values() ?? [])];
    for (const step of reported) this.steps.set(step.step, step);
    const notices = await this.readNotices(readout);
    this.choice = notices.choice;
    this.runtime = notices.runtime ?? this.runtime;

    const hasEnded = ending.how === "exited" && ending.status === 0;
    await this.workspace.leave(hasEnded ? "" : readout.tails.stdout + readout.tails.stderr);
    if (!monitor.wasDone) interrupted.throwIfAborted();
    if (this.workspace.failure) throw this.workspace.failure;
    const failure = notices.failure ?? monitor.failure;
    if (failure !== undefined) throw new TrialFailure(failure);
    if (!monitor.overran && !hasEnded) {
      return { crash: explainCrash(ending, launch.program, readout.tails, timeoutSeconds) };
    }
    // An earlier attempt may have gone further on a course that this one, which made the model, did not take.
    const reached = reported.reduce((most, { step }) => Math.max(most, step), reported[0]?.step);
    for (const step of this.steps.keys()) if (step > (reached ?? step)) this.steps.delete(step);
    if (segment) await this.endSegment(segment, monitor.overran);
    const unarrived = readout.unarrived(claim.job.decisive);
    if (unarrived) throw new TrialFailure(unarrived);
    if (metric && notices.result && !Object.hasOwn(notices.result.metrics, metric.name)) {
      throw new TrialFailure(`the trial's "result" line lacks the sweep's metric "${metric.name}"`);
    }
    return { result: notices.result ?? resultOf({ steps: this.curve(), ...readout.evidence }, claim.job) };
  }

  private readonly warn = once((message) => {
    this.claim.log(`sweep: ${message}\n`);
    if (!told.has(message)) this.place.notify(warning(`trial ${this.claim.job.id.slice(0, 12)}: ${message}`));
    told.add(message);
  });

  /** A program that keeps its checkpoint among its outputs may resume, while one that only logs there starts again. */
  private undecided(transcript?: Transcript): CurveRules["undecided"] {
    const [earlier, { leftovers }, { metric, segment }] = [this.curve(), this.workspace, this.claim.job];
    if (earlier.length === 0 || segment || !leftovers) return undefined;
    const carriesOn = (values: Values): boolean => {
      const wereRead = leftovers.wereRead();
      const isResumed = wereRead || isFurtherOn(earlier, values, metric?.name, wereRead === undefined);
      if (isResumed) transcript?.carryOnFrom(earlier);
      return isResumed;
    };
    return { earlier, carriesOn };
  }

  private seconds(): number {
    return this.claim.progress.seconds + (performance.now() - this.startedAt) / 1000;
  }

  private curve(): Step[] {
    return [...this.steps.values()].sort((a, b) => a.step - b.step);
  }

  private async prepare(): Promise<Launch & { cwd: string }> {
    const { claim, place, workspace } = this;
    const { id: trial, seed, task, payload, metric, fold, segment } = claim.job;
    const { device, threads } = place;
    const launcher = await loadLauncher(task.kind);
    const request = { trial, seed, payload, metric, fold, segment, device, threads, atHome: place.atHome };
    const launch = await launcher.launch({ ...request, ...workspace.folders }, place.notify);
    claim.control.signal.throwIfAborted();
    return workspace.prepare(launch);
  }

  private environment(launch: Launch): NodeJS.ProcessEnv {
    const { gpus, device, environment, threads } = this.place;
    const { id, seed, fold, segment } = this.claim.job;
    return {
      ...environment,
      ...((gpus.length > 0 || device === "cpu") && cardVariables(gpus)),
      SWEEP_TRIAL: id,
      SWEEP_SEED: String(seed),
      SWEEP_THREADS: String(threads),
      SWEEP_CHECKPOINT_DIR: this.workspace.folders.checkpointFolder,
      SWEEP_OUTPUT_DIR: this.workspace.folders.outputFolder,
      ...(fold && { SWEEP_FOLD: String(fold.index), SWEEP_FOLDS: String(fold.count) }),
      ...(segment && { SWEEP_AFTER_STEP: String(segment.after), SWEEP_UNTIL_STEP: String(segment.until) }),
      ...launch.env,
    };
  }

  private async readNotices({ notices }: Readout): Promise<Notices> {
    if (Object.keys(notices).length === 0) return {};
    return (await import("./notices.js")).readNotices(notices, { warn: this.warn });
  }

  private async endSegment({ after, until }: Segment, overran: boolean): Promise<void> {
    if (this.steps.size === 0) {
      throw new TrialFailure(
        `the trial reported no step from ${after + 1} to ${until}. With "method: pbt", a program must carry on from the checkpoint in SWEEP_CHECKPOINT_DIR, count its steps on from there, and stop after step SWEEP_UNTIL_STEP.`,
      );
    }
    if (!this.workspace.hasCheckpoint()) {
      throw new TrialFailure('the trial saved nothing in SWEEP_CHECKPOINT_DIR, which "method: pbt" carries on from');
    }
    if (overran) {
      throw new TrialFailure(
        misfit(
          "the program ran past SWEEP_UNTIL_STEP, so its checkpoint may be a later step's. Make it stop after that step.",
        ),
      );
    }
    await this.workspace.keepCheckpoint();
  }
}
