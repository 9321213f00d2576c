// Word of a run that has ended or gone wrong, through a command or a webhook of the user's.
// A webhook's address is a secret: it is in no message, and in no environment that a trial inherits.

import { unescape as percentDecoded } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import { Option } from "commander";
import type { SweepStatus, TrialCounts } from "../store/status.js";
import { InputError, messageOf } from "../support/errors.js";
import { runProgram } from "../support/machine/programs.js";
import { warning } from "../support/messages.js";

const PATIENCE_MILLISECONDS = 20_000;
/** The pause before each try of a webhook. */
const PAUSES_MILLISECONDS = [0, 500, 3000];

export interface NotificationOptions {
  notifyCommand?: string;
  webhook?: string;
}

export interface Notification {
  /** `failure` and `waiting` come while the run goes on, once each. One of the others ends it. */
  event: "failure" | "waiting" | "finished" | "failed" | "stopped" | "error";
  sweep: string;
  /** Slack, Mattermost and Teams show this key. */
  text: string;
  trials?: TrialCounts;
}

export function notificationOptions(): Option[] {
  const when = "when the run ends, at its first failed trial, and if no worker can run its trials";
  return [
    new Option("--notify-command <command>", `run this in a shell ${when}; $SWEEP_MESSAGE says what happened`).env(
      "SWEEP_NOTIFY_COMMAND",
    ),
    new Option("--webhook <url>", `post JSON to this address ${when}`).env("SWEEP_WEBHOOK"),
  ];
}

function requestFor(webhook: string): { url: URL; headers: Record<string, string> } {
  const url = URL.parse(webhook);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new InputError("the webhook must be an address that starts with https:// or http://.");
  }
  const login = `${url.username}:${url.password}`;
  const basic = login !== ":" && `Basic ${Buffer.from(percentDecoded(login)).toString("base64")}`;
  [url.username, url.password] = ["", ""];
  return { url, headers: { "Content-Type": "application/json", ...(basic && { Authorization: basic }) } };
}

async function post({ url, headers }: ReturnType<typeof requestFor>, notification: Notification): Promise<void> {
  const request = { method: "POST", headers, body: JSON.stringify(notification), redirect: "manual" } as const;
  let reason = "";
  for (const pause of PAUSES_MILLISECONDS) {
    await sleep(pause);
    const response = await fetch(url, { ...request, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) }).catch(
      // An error's own message may quote the address.
      (error: Error & { cause?: { code?: string } }) => error.cause?.code ?? error.name,
    );
    if (typeof response === "string") {
      reason = `it could not be reached (${response})`;
      continue;
    }
    await response.body?.cancel();
    if (response.ok) return;
    reason = `it answered with status ${response.status}`;
    if (response.status < 500 && response.status !== 429) break;
  }
  throw new Error(reason);
}

/** The message is in variables, so that no error's text is ever read as a command. */
async function runCommand(command: string, notification: Notification): Promise<void> {
  const { event, sweep, text } = notification;
  const env = { ...process.env, SWEEP_EVENT: event, SWEEP_NAME: sweep, SWEEP_MESSAGE: text };
  await runProgram("sh", ["-c", command], { env, timeoutMs: PATIENCE_MILLISECONDS });
}

export class Notifier {
  private readonly targets: [name: string, send: (notification: Notification) => Promise<void>][] = [];
  private readonly sent = new Set<Notification["event"]>();
  private sending: Promise<unknown> = Promise.resolve();
  private failedAtStart = Number.POSITIVE_INFINITY;
  private lastStatus?: SweepStatus;

  /** A notification that cannot be sent is told to `warn`, and the run goes on. */
  constructor(
    { notifyCommand, webhook }: NotificationOptions,
    private readonly warn: (message: string) => void,
  ) {
    delete process.env.SWEEP_WEBHOOK;
    delete process.env.SWEEP_NOTIFY_COMMAND;
    if (notifyCommand) this.targets.push(["--notify-command", (each) => runCommand(notifyCommand, each)]);
    const request = webhook && requestFor(webhook);
    if (request) this.targets.push(["the webhook", (each) => post(request, each)]);
  }

  get isWanted(): boolean {
    return this.targets.length > 0;
  }

  /** Resolves when this and all before it have been sent. */
  async send(notification: Notification): Promise<void> {
    if (this.sent.has(notification.event)) return;
    this.sent.add(notification.event);
    const attempt = ([name, send]: Notifier["targets"][number]): Promise<void> =>
      send(notification).catch((error) => this.warn(warning(`no word went through ${name}: ${messageOf(error)}`)));
    this.sending = this.sending.then(() => Promise.all(this.targets.map(attempt)));
    await this.sending;
  }

  /** Failures that an earlier run left are no news. */
  watch(status: SweepStatus): void {
    const { sweep, trials, failed, experiments } = status;
    this.failedAtStart = Math.min(this.failedAtStart, trials.failed);
    if (trials.failed > this.failedAtStart) {
      const known = this.lastStatus?.failed.map(({ id }) => id);
      const trial = failed.find(({ id }) => !known?.includes(id));
      const text = `${sweep}: ${trial ? `trial ${trial.id} failed: ${trial.error}` : "a trial failed."}`;
      this.send({ event: "failure", sweep, text, trials });
    }
    const stuck = experiments.find(({ waiting }) => waiting);
    if (stuck) this.send({ event: "waiting", sweep, text: `${sweep}: ${stuck.name}: ${stuck.waiting}`, trials });
    this.lastStatus = status;
  }

  /** For a run that an error ended. It goes by its file's name if it had no sweep yet. */
  async sendError(file: string, error: unknown): Promise<void> {
    const { sweep = file, trials } = this.lastStatus ?? {};
    await this.send({
      event: "error",
      sweep,
      text: `${sweep}: the run ended with an error: ${messageOf(error)}`,
      trials,
    });
  }
}
