// What a worker knows against itself: cards that failed a task's self-check, and trials that it failed and others completed.

import type { Offer } from "../src/queue/claim.js";
import type { Trouble } from "../src/queue/profile.js";
import { messageOf } from "../src/support/errors.js";
import { warning } from "../src/support/messages.js";
import { whileWaiting } from "../src/support/waiting.js";
import { loadLauncher } from "../src/task/registry.js";
import { DOUBTFUL_STREAK } from "./placement.js";

/** A device stops taking trials once others have completed this many of those that it failed in a row. */
const STRIKES = 3;
/** It then tries one trial this often, in case the machine has been fixed. A failed self-check is repeated likewise. */
const PROBATION_MS = 600_000;
const LONGEST_REST_MS = 60_000;
const FORGOTTEN_AFTER_MS = 24 * 3_600_000;
const LONGEST_REASON = 300;

/** How one database's trials of one task have gone at one device, since the last that went well. */
interface FailureStreak {
  where: Pick<Trouble, "database" | "task" | "card">;
  failed: Set<string>;
  completedElsewhere: Set<string>;
  reason: string;
  message?: string;
  failedAt: number;
  restsUntil: number;
}

interface SelfCheck {
  /** Undefined while it runs. */
  endedAt?: number;
  trialsPerGpu?: number;
  /** Why, by card. */
  failures: Map<string, string>;
}

const subject = (card: string | undefined): string => (card ? `Its card ${card}` : "It");
const sentence = (reason: string): string => reason.slice(0, LONGEST_REASON).replace(/\.?$/, ".");

export class Health {
  private readonly streaks = new Map<string, FailureStreak>();
  private readonly checks = new Map<string, SelfCheck>();

  constructor(
    private readonly name: string,
    private readonly cards: string[],
    private readonly notify: (message: string) => void,
    private readonly changed: () => void,
  ) {}

  /** Starts the task's self-check on each card, unless that has been done. Undefined until it has ended. */
  selfCheck(task: string): SelfCheck | undefined {
    const check = this.checks.get(task);
    const age = performance.now() - (check?.endedAt ?? performance.now());
    if (!check || (check.failures.size > 0 && age > PROBATION_MS)) void this.runSelfCheck(task, check);
    return this.checks.get(task)?.endedAt === undefined ? undefined : check;
  }

  get isChecking(): boolean {
    return [...this.checks.values()].some(({ endedAt }) => endedAt === undefined);
  }

  isResting(offer: Offer, card: string | undefined): boolean {
    return (this.streaks.get(keyOf(offer, card))?.restsUntil ?? 0) > performance.now();
  }

  succeeded(offer: Offer, card: string | undefined): void {
    const streak = this.streaks.get(keyOf(offer, card));
    if (!streak) return;
    this.streaks.delete(keyOf(offer, card));
    if (streak.message) this.notify(`worker ${this.name}: ${subject(card)} runs trials of ${offer.task} well again.`);
    this.changed();
  }

  failed(offer: Offer, card: string | undefined, trial: string, reason: string): void {
    const streak = this.streaks.get(keyOf(offer, card)) ?? {
      where: { database: offer.database, task: offer.task, card },
      failed: new Set<string>(),
      completedElsewhere: new Set<string>(),
      restsUntil: 0,
    };
    const known = Object.assign(streak, { reason, failedAt: performance.now() });
    known.failed.add(trial);
    this.streaks.set(keyOf(offer, card), known);
    if (isStopped(known)) known.restsUntil = performance.now() + PROBATION_MS;
    this.changed();
  }

  /** Keeps a device that fails fast from running through the whole queue before another has given its opinion. */
  slowDown(offer: Offer, card: string | undefined): void {
    const streak = this.streaks.get(keyOf(offer, card));
    if (!streak || isStopped(streak)) return;
    const { size } = streak.failed;
    streak.restsUntil = performance.now() + Math.min(1000 * 2 ** Math.max(0, size - DOUBTFUL_STREAK), LONGEST_REST_MS);
    const last = size === 1 ? "could not run its last trial" : `failed its last ${size} trials`;
    this.say(streak, `${subject(card)} ${last}, and takes few until one goes well: ${sentence(streak.reason)}`);
  }

  completedElsewhere(trial: string): void {
    for (const streak of this.streaks.values()) {
      if (!streak.failed.has(trial) || isStopped(streak)) continue;
      streak.completedElsewhere.add(trial);
      if (!isStopped(streak)) continue;
      streak.restsUntil = performance.now() + PROBATION_MS;
      const { card, task } = streak.where;
      this.say(
        streak,
        `${subject(card)} has stopped taking trials of ${task}, because it failed ${STRIKES} that then completed ` +
          `elsewhere: ${sentence(streak.reason)} Fix that and restart it. It tries one trial every 10 minutes.`,
      );
    }
  }

  troubles(): Trouble[] {
    for (const [key, { failedAt }] of this.streaks) {
      if (performance.now() - failedAt > FORGOTTEN_AFTER_MS) this.streaks.delete(key);
    }
    const unfit = [...this.checks].flatMap(([task, { failures }]) =>
      [...failures].map(([card, message]) => ({ task, card, streak: 0, stopped: true, message })),
    );
    const failing = [...this.streaks.values()].map((streak) => {
      return { ...streak.where, streak: streak.failed.size, stopped: isStopped(streak), message: streak.message };
    });
    return [...unfit, ...failing];
  }

  private say(streak: FailureStreak, message: string): void {
    if (!streak.message || isStopped(streak)) this.notify(warning(`worker ${this.name}: ${message}`));
    streak.message = message;
    this.changed();
  }

  private async runSelfCheck(task: string, earlier: SelfCheck | undefined): Promise<void> {
    const check: SelfCheck = { failures: earlier?.failures ?? new Map() };
    this.checks.set(task, check);
    for (const card of earlier ? [...check.failures.keys()] : this.cards) {
      try {
        const launcher = await loadLauncher(task.split("@")[0]);
        check.trialsPerGpu = launcher.trialsPerGpu;
        const checking = launcher.checkGpu?.(card, this.notify) ?? Promise.resolve();
        await whileWaiting(checking, () => this.notify(`checking that ${task} trains correctly on ${card}`));
        check.failures.delete(card);
      } catch (error) {
        const message = `${subject(card)} takes no trial of ${task}, because its self-check failed: ${messageOf(error)}`;
        if (!earlier) this.notify(warning(`worker ${this.name}: ${message}`));
        check.failures.set(card, message);
      }
    }
    check.endedAt = performance.now();
    this.changed();
  }
}

function keyOf({ database, task }: Offer, card = ""): string {
  return [database, task, card].join(" ");
}

function isStopped({ completedElsewhere }: FailureStreak): boolean {
  return completedElsewhere.size >= STRIKES;
}
