// The search of an Optuna study: the script says when it wants a trial, and is told each result, stored or new. A trial
// is known by its number, and chooses its parameters as it runs. One search serves all the calls of `optimize` that a
// script makes on one study in a row.
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { PlanContext } from "../../coordinator/planning/resume.js";
import { bestByFronts } from "../../scoring/pareto.js";
import { mean } from "../../scoring/statistics.js";
import type { AnySearch, Proposal, Verdict } from "../../search/search.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import type { Store } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { Random } from "../../support/random.js";
import type { Metric, Params, PreparedTrial, Task } from "../../task/task.js";
import { attachmentOf, withAttachment } from "../attachment.js";
import type { Message, Optimization, ScriptChannel, TrialData } from "./channel.js";
import { withoutTrialCount } from "./edits.js";
import { Guide } from "./guide.js";

/** One of Optuna's trials. It is several of ours if there are several seeds. */
interface Configuration {
  number: number;
  /** What tells it from the script's others. */
  key: Params;
  /** The first is that of the trial which chose the parameters. */
  verdicts: Verdict[];
  open: number;
  isTold: boolean;
  isConfirmed: boolean;
}

export interface StudyContext {
  channel: ScriptChannel;
  /** Holds the attachments. */
  folder: string;
  retryFailed: boolean;
  /** Called before the script goes on. */
  onResume(): void;
}

export class StudySearch implements AnySearch {
  readonly adaptiveBecause = "an Optuna script";
  readonly warnings = [];
  /** Once the search is over, the opening of the script's next study, if it has one. */
  next: Message | undefined;
  private call: Optimization | undefined;
  private readonly spec: SweepSpec;
  private readonly store: Store;
  private readonly project: string | undefined;
  private readonly study: number;
  private readonly objectives: Metric[];
  private readonly guide: Guide;
  private readonly configurations: Configuration[] = [];
  private readonly owners = new WeakMap<Params, Configuration>();
  /** Those whose trials have all ended since the last `ask`. */
  private readonly settled: Configuration[] = [];
  private readonly earlier = new Set<string>();
  /** By call, how many of Optuna's trials the last run had. */
  private readonly earlierCounts = new Map<number, number>();
  private isReplay = true;
  private asked = 0;
  private open = 0;

  constructor(
    private readonly context: StudyContext,
    opening: Message,
    { spec, store, project }: PlanContext,
    private readonly experiment: Experiment,
  ) {
    [this.spec, this.store, this.project] = [spec, store, project?.origin];
    this.call = opening.optimize;
    this.study = this.call?.study as number;
    this.objectives = experiment.objectives ?? [experiment.metric as Metric];
    this.guide = new Guide(this.objectives, spec.samplerSeed);
    this.take(opening);
    for (const { trial, seed } of store.sweeps.members(spec.name, experiment.name)) {
      const data = this.dataOf(trial);
      // Without sweep, too, a script that an error has stopped would try again.
      const isRetried = store.trials.find(trial)?.state === "failed" && (context.retryFailed || !data || data.isFatal);
      if (isRetried) store.database.write(() => store.trials.reset(trial));
      if (isRetried || !data) continue;
      this.earlier.add(trial);
      if (seed === experiment.seeds[0]) this.earlierCounts.set(data.call, (this.earlierCounts.get(data.call) ?? 0) + 1);
    }
  }

  unplanned(): number {
    const limit = this.call?.study === this.study ? (this.spec.runCap ?? this.call.trials ?? 0) : 0;
    return Math.max(0, limit - this.asked) * this.experiment.seeds.length;
  }

  async ask(room: number): Promise<Proposal[]> {
    while (this.call?.study === this.study) {
      const repeats = await this.tellScript();
      if (repeats.length > 0 || room === 0) return repeats;
      const replays = this.isReplay && this.open === 0 ? (this.earlierCounts.get(this.call.call) ?? 0) : 0;
      const { number, enqueued = null } = await this.request("ask", { cap: this.spec.runCap ?? null, replays });
      if (number !== undefined)
        return this.begin(number, { call: this.call.call, before: this.call.before, number, enqueued });
      if (this.open > 0) return [];
      const confirmations = this.confirmations();
      if (confirmations.length > 0) return confirmations;
      this.context.onResume();
      this.context.channel.resume("finished");
      this.next = await this.context.channel.receive();
      [this.call, this.asked] = [this.next?.optimize, 0];
      if (this.next && this.call?.study === this.study) this.take(this.next);
    }
    return [];
  }

  observe(): never[] {
    return [];
  }

  tell({ configuration: index }: Proposal, verdict: Verdict): void {
    const configuration = this.configurations[index];
    configuration.verdicts.push(verdict);
    this.isReplay &&= this.earlier.has(verdict.trial as string);
    this.open--;
    if (--configuration.open === 0) this.settled.push(configuration);
  }

  /** Gives a trial the study as it stands. */
  async prepare(params: Params, task: Pick<Task, "prepare">): Promise<PreparedTrial> {
    const prepared = await task.prepare({});
    const configuration = this.owners.get(params);
    if (!configuration || !this.call) return prepared;
    const { number, key, verdicts } = configuration;
    const chooser = verdicts[0]?.trial;
    const { hasSampler, hasPruner } = this.call;
    const path = this.pathOf(configuration);
    await this.request("pack", {
      path,
      number,
      code: this.call.code,
      chosen: chooser ? this.dataOf(chooser)?.record : null,
      proposal: chooser || hasSampler ? {} : this.guide.propose(number),
      cuts: chooser ? [] : hasPruner ? null : this.guide.cuts(),
      seed: new Random(this.spec.samplerSeed, this.study, number).below(2 ** 32),
      metrics: this.objectives.map(({ name }) => name),
    });
    const optuna = { ...key, sampler_seed: this.spec.samplerSeed, chooser: chooser ?? null };
    const command = withoutTrialCount(prepared.training.command as string[], this.call.trials);
    const training = { ...prepared.training, command, optuna };
    return withAttachment({ ...prepared, training }, await attachmentOf(path));
  }

  private pathOf({ number }: Configuration): string {
    return join(this.context.folder, `${this.study}-${number}`);
  }

  private dataOf(trial: string): TrialData | undefined {
    return this.store.trials.choices.of(trial)?.data as TrialData | undefined;
  }

  private take(message: Message): Message {
    for (const trial of message.finished ?? []) this.guide.learn(trial);
    return message;
  }

  private async request(name: "ask" | "pack" | "tell", args: object): Promise<Message> {
    return this.take(await this.context.channel.request(name, args));
  }

  private propose(configuration: Configuration, params: Params, seeds: number[]): Proposal[] {
    this.owners.set(params, configuration);
    this.open += seeds.length;
    configuration.open += seeds.length;
    return seeds.map((seed) => ({ configuration: this.configurations.indexOf(configuration), params, seed }));
  }

  private begin(number: number, key: Params): Proposal[] {
    const configuration = { number, key, verdicts: [], open: 0, isTold: false, isConfirmed: false };
    this.configurations.push(configuration);
    this.asked++;
    return this.propose(configuration, { number }, this.experiment.seeds.slice(0, 1));
  }

  private repeat(configuration: Configuration, seeds: number[]): Proposal[] {
    const choice = this.store.trials.choices.of(configuration.verdicts[0].trial as string);
    return this.propose(configuration, choice?.params ?? {}, seeds);
  }

  /** The script is told a configuration's mean, so this gives the seeds that must run first. */
  private async tellScript(): Promise<Proposal[]> {
    const repeats: Proposal[] = [];
    const { seeds } = this.experiment;
    for (const configuration of this.settled.splice(0)) {
      const { number, verdicts, isTold } = configuration;
      rmSync(this.pathOf(configuration), { force: true });
      if (isTold) continue;
      const trials = verdicts.map(({ trial }) => this.outcomeOf(trial as string));
      if (verdicts.length < seeds.length && verdicts[0].state === "completed") {
        repeats.push(...this.repeat(configuration, seeds.slice(1)));
        continue;
      }
      configuration.isTold = true;
      await this.request("tell", { number, trials, is_replay: this.isReplay, project: this.project });
    }
    return repeats;
  }

  private outcomeOf(trial: string): object {
    const { state, error } = this.store.trials.find(trial) ?? {};
    const record = this.dataOf(trial)?.record ?? null;
    if (state === "completed" && !record) {
      const reason = `trial ${trial} came from an export, which lacks what the script must be told of it.`;
      throw new InputError(`${reason} Run the script with another --dir.`);
    }
    return { record, error, output: resolve(this.store.modelFolder(trial)) };
  }

  private confirmations(): Proposal[] {
    const { confirm, seeds } = this.experiment;
    if (!confirm) return [];
    const lossesOf = ({ verdicts }: Configuration): number[] =>
      this.objectives.map(({ goal }, at) => {
        const values = verdicts.slice(0, seeds.length).map(({ value, values }) => (values?.[at] ?? value) as number);
        return (goal === "minimize" ? 1 : -1) * mean(values);
      });
    const completed = this.configurations.filter(({ verdicts }) =>
      verdicts.slice(0, seeds.length).every(({ state, value }) => state === "completed" && value !== null),
    );
    const best = bestByFronts(completed, lossesOf, confirm.top).filter(({ isConfirmed }) => !isConfirmed);
    for (const configuration of best) configuration.isConfirmed = true;
    return best.flatMap((configuration) => this.repeat(configuration, confirm.seeds));
  }
}
