// The worker loop: each slot leases a card if there are any, takes a trial, runs it, and starts over.

import { hostname } from "node:os";
import type { Claim, Interruption, Pool, PoolHost, Slot, TrialSource } from "../src/queue/claim.js";
import { Bell } from "../src/support/waiting.js";
import type { DeviceChoice } from "../src/task/task.js";
import { inheritedEnvironment, usableCores } from "./environment.js";
import type { Gpu } from "./gpus.js";
import { type GpuLease, leaseGpu } from "./leases.js";
import { runWithRetries } from "./retries.js";
import { TrialRun } from "./trial/attempts.js";
import { Supervisor } from "./trial/supervisor.js";

/** New trials ring the bell. This is for what does not: a freed card, or a dead worker's trial. */
const LOOK_AGAIN_MS = 1000;

export interface PoolOptions extends PoolHost {
  slots: number;
  device: DeviceChoice;
  gpus: Gpu[];
  trialsPerGpu?: number;
  /** By default, the machine's cores divided among its slots. */
  threads?: number;
  /** Kept from trials. */
  redis?: string;
  notify(message: string): void;
  /** Tells of each trial as it ends. */
  narrate?(message: string): void;
}

export class WorkerPool implements Pool {
  readonly slots: Slot[];
  private readonly bell = new Bell();
  private readonly cores = usableCores();
  private readonly environment: NodeJS.ProcessEnv;
  private readonly supervisor: Supervisor;
  private loops: Promise<void>[] = [];
  private leaving = false;

  constructor(private readonly options: PoolOptions) {
    const name = `${hostname()}-${process.pid}`;
    this.slots = Array.from({ length: options.slots }, (_, index) => ({
      name: options.slots === 1 ? name : `${name}/${index + 1}`,
      device: this.describeDevice(),
    }));
    this.environment = inheritedEnvironment(options.redis);
    this.supervisor = new Supervisor(options.scratch);
  }

  start(source: TrialSource): void {
    if (this.slots.length > 0) this.supervisor.start();
    source.onWork(() => this.bell.ring());
    this.loops = this.slots.map((slot) => this.serve(slot, source).catch(this.options.fail));
  }

  windDown(): Claim[] {
    this.leaving = true;
    this.bell.ring();
    return this.slots.flatMap(({ claim }) => (claim && !claim.control.signal.aborted ? [claim] : []));
  }

  async leave(): Promise<void> {
    for (const claim of this.windDown()) claim.control.abort("leaving" satisfies Interruption);
    await Promise.all(this.loops);
  }

  close(): Promise<void> {
    return this.supervisor.close();
  }

  private describeDevice(gpu?: Gpu): string {
    if (gpu) return `gpu ${gpu.uuid} ${gpu.name}`.trim();
    return this.options.gpus.length > 0 ? "gpu (none leased)" : "cpu";
  }

  private async serve(slot: Slot, source: TrialSource): Promise<void> {
    const { gpus, trialsPerGpu = 1, takeLease } = this.options;
    while (!this.leaving) {
      const seen = this.bell.rings;
      if (source.mayHaveWork()) {
        // The card comes first, so that a slot never sits on a trial that a worker with a free card could run.
        const lease = await leaseGpu(gpus, trialsPerGpu, takeLease);
        slot.device = this.describeDevice(lease?.gpu);
        try {
          if (lease || gpus.length === 0) await this.drain(slot, source, lease);
        } finally {
          slot.device = this.describeDevice();
          await lease?.release();
        }
      }
      await this.bell.wait(LOOK_AGAIN_MS, seen);
    }
  }

  private async drain(slot: Slot, source: TrialSource, lease: GpuLease | undefined): Promise<void> {
    const mustLeave = (): boolean => this.leaving || lease?.lost.aborted === true;
    const interrupt = (): void => slot.claim?.control.abort("leaving" satisfies Interruption);
    lease?.lost.addEventListener("abort", interrupt);
    while (!mustLeave()) {
      slot.claim = await source.take(slot.name);
      if (!slot.claim) return;
      if (mustLeave()) interrupt();
      const threads = this.options.threads ?? Math.max(1, Math.floor(this.cores / source.slotsOnMachine()));
      await this.run(slot.claim, slot.name, threads, lease?.gpu).finally(() => {
        slot.claim = undefined;
      });
    }
  }

  private async run(claim: Claim, worker: string, threads: number, gpu: Gpu | undefined): Promise<void> {
    const { device, atHome, notify, narrate } = this.options;
    const { environment, supervisor } = this;
    const trial = new TrialRun(claim, {
      worker,
      device,
      gpus: gpu ? [gpu] : [],
      threads,
      atHome,
      environment,
      supervisor,
      notify,
    });
    const name = `trial ${claim.job.id.slice(0, 12)}`;
    narrate?.(`${name} started`);
    try {
      const outcome = await runWithRetries(claim, trial);
      await claim.finish(outcome);
      narrate?.(`${name} ${outcome.state}${outcome.error ? `: ${outcome.error}` : ""}`);
    } catch (error) {
      const reason: unknown = claim.control.signal.reason;
      if (reason === "stopped") await claim.finish(trial.outcome("stopped"));
      else await claim.giveBack();
      if (typeof reason !== "string") throw reason ?? error;
      narrate?.(`${name} ${ENDINGS[reason as Interruption]}`);
    }
  }
}

const ENDINGS: Record<Interruption, string> = {
  stopped: "stopped",
  lost: "is no longer this worker's",
  leaving: "given back",
};
