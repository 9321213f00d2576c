// What a run tells its user as it goes.

import type { WorkerInfo } from "../../queue/queue.js";
import { whyUnrunnable } from "../../queue/resources.js";
import { mean } from "../../scoring/statistics.js";
import { domainOf } from "../../search/domain.js";
import { likelyGain } from "../../search/gain.js";
import type { Store } from "../../store/store.js";
import type { StoredTrial } from "../../store/trials.js";
import { warning } from "../../support/messages.js";
import { taskName } from "../../task/registry.js";
import { formatDuration, formatNumber, formatTrial, formatUnrunnable, oneLine, plural } from "../format.js";
import type { RunOptions } from "../options.js";
import type { Plan } from "../planning/plan.js";
import { countOrigins, formatOrigins, unplannedTrials } from "../planning/planning.js";
import type { CheckedSweep } from "../planning/resume.js";
import type { Entry, Study } from "../planning/study.js";

const STATUS_MS = 500;

/** Reading the status costs more in a larger sweep, so it is read less often there: at most this share of the time. */
const STATUS_SHARE = 0.01;

export class RunLogger {
  readonly notify: (message: string) => void;
  private nextStatus = 0;
  /** How many configurations each search had when its likely gain was last told. */
  private readonly gainToldAt = new Map<Study, number>();
  /** What it has said that still holds. */
  private said = new Set<string>();

  constructor(
    private readonly sweep: CheckedSweep,
    private readonly store: Store,
    private readonly options: RunOptions,
    private readonly queueIsDurable: boolean,
  ) {
    this.notify = options.notify ?? (() => {});
  }

  planned(plan: Plan): void {
    const { spec } = this.sweep;
    this.notify(`${spec.name}: ${formatOrigins(countOrigins(plan), unplannedTrials(spec, plan))}`);
    const inRedis = this.store.runs.list().some(({ sweep, alive }) => sweep === spec.name && !alive);
    if (inRedis && !this.queueIsDurable && plan.wanted.size > 0) {
      this.notify(
        warning("an earlier run left trials in Redis. They run again here; to collect them instead, pass --redis."),
      );
    }
  }

  verdict(plan: Plan, { trial, planned, experiment, params, seed, verdict }: Entry, stored?: StoredTrial): void {
    const metric = planned.metric?.name;
    const details = [
      typeof verdict?.value === "number" && `${metric} ${formatNumber(verdict.value)}`,
      typeof stored?.seconds === "number" && formatDuration(stored.seconds),
      stored?.error,
    ];
    // Those of a trial that chose its own are in no sweep file.
    const keys = plan.context.store.trials.choices.of(trial) ? Object.keys(params) : this.sweep.varying.get(experiment);
    const name = formatTrial({ experiment, params, seed, fold: planned.fold }, keys);
    const count = `[${plan.trials.size - plan.wanted.size}/${plan.trials.size}]`;
    const said = details.filter(Boolean).join(", ");
    this.notify(oneLine(`${count} ${verdict?.state} ${trial} ${name}${said && `: ${said}`}`));
  }

  /** Says what more budget is likely to gain: each time that a search has doubled, and at the end. */
  likelyGains({ studies }: Plan, isLast = false): void {
    const { method } = this.sweep.spec;
    for (const study of method === "grid" || method === "pbt" ? [] : studies) {
      const { experiment, byConfiguration, search } = study;
      const { name, metric, objectives } = experiment;
      const isDue = isLast || byConfiguration.length >= 2 * (this.gainToldAt.get(study) ?? 0);
      if (!isDue || !metric || objectives || !search.adaptiveBecause) continue;
      // Until one has been trained to its end, the gaps say more of their lengths than of their worth.
      if (!study.entries.some(({ verdict }) => verdict?.state === "completed")) continue;
      const scores = byConfiguration.map((entries) => mean(entries.map(({ verdict }) => verdict?.value ?? Number.NaN)));
      const { gain } = likelyGain(scores, metric.goal) ?? {};
      if (gain === undefined || (isLast && byConfiguration.length >= domainOf(experiment).size)) continue;
      this.gainToldAt.set(study, byConfiguration.length);
      const where = name === "default" ? "" : ` in ${name}`;
      const spent = search.steps ? `${search.steps.spent} of ${search.steps.limit} steps are spent. ` : "";
      this.notify(
        `${spent}Twice the work so far would gain about ${Number(gain.toPrecision(1))} of ${metric.name}${where}, by the gaps between the best so far.`,
      );
    }
  }

  /** Speaks once each time that a worker has trouble, or that the last one able to run one of `studies` goes. */
  troubles(workers: WorkerInfo[], studies: Study[]): void {
    const obstacles = studies.filter(({ open }) => open > 0).map((study) => this.obstacle(workers, study));
    const troubles = workers.map(
      ({ trouble, pool, name }) => trouble && warning(`worker ${pool ?? name}: ${oneLine(trouble)}`),
    );
    const now = new Set([...troubles, ...obstacles].flatMap((message) => message || []));
    for (const message of now) if (!this.said.has(message)) this.notify(message);
    this.said = now;
  }

  private obstacle(workers: WorkerInfo[], { task, experiment }: Study): string | undefined {
    const able = workers.filter(({ tasks }) => tasks.includes(taskName(task)));
    if (able.length > 0) {
      const reason = experiment.resources && whyUnrunnable(able, experiment.resources);
      return reason && formatUnrunnable(experiment.name, reason);
    }
    const cause =
      workers.length === 0 ? "No worker is connected" : `No worker can run these trials (none takes ${taskName(task)})`;
    const command = `sweep worker --redis URL${(experiment.task ?? this.sweep.spec.task).kind === "builtin" ? "" : " --allow-commands"}`;
    const here = this.options.detach ? "" : ", or run again with --workers N to use this machine";
    return `${cause}, so the trials are waiting. Start one with \`${command}\`${here}.`;
  }

  draining(trials: number): void {
    const rest = `${plural(trials, "trial")} that another run needs`;
    this.notify(
      `${this.sweep.spec.name} is done. Its workers are finishing ${rest}; Ctrl-C leaves the rest to that run.`,
    );
  }

  status(): void {
    const start = performance.now();
    if (!this.options.onStatus || start < this.nextStatus) return;
    this.options.onStatus(this.store.status(this.sweep.spec.name));
    this.nextStatus = start + Math.max(STATUS_MS, (performance.now() - start) / STATUS_SHARE);
  }
}
