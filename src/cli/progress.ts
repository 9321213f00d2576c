// Shows a run's progress: on a terminal as a block that is redrawn under the messages, elsewhere as plain lines.

import {
  alignColumns,
  formatCounts,
  formatDuration,
  formatStep,
  formatTimeLeft,
  formatTrial,
} from "../coordinator/format.js";
import type { SweepStatus } from "../store/status.js";

const PLAIN_EVERY_MS = 15_000;
const MOST_TRIALS_SHOWN = 16;

export interface Progress {
  notify(message: string): void;
  show(status: SweepStatus): void;
  close(): void;
}

export interface Terminal {
  isTTY?: boolean;
  rows?: number;
  write(text: string): unknown;
}

export function statusLines({ sweep, trials, running, seconds_left }: SweepStatus, most = MOST_TRIALS_SHOWN): string[] {
  const rows = running.slice(0, most).map((trial) => {
    return [`  ${trial.id}`, formatTrial(trial), formatStep(trial), formatDuration(trial.seconds)];
  });
  const more = running.length > most ? [`  and ${running.length - most} more`] : [];
  return [`${sweep}: ${formatCounts(trials)}${formatTimeLeft(seconds_left)}`, ...alignColumns(rows), ...more];
}

function plainProgress(output: Terminal): Progress {
  let next = 0;
  let shown = "";
  return {
    notify: (message) => output.write(`${message}\n`),
    show(status) {
      const steps = status.running.flatMap(({ id, step }) => (step === null ? [] : [`${id} ${step}`])).join();
      if (steps === "" || steps === shown || performance.now() < next) return;
      [shown, next] = [steps, performance.now() + PLAIN_EVERY_MS];
      output.write(`${statusLines(status).join("\n")}\n`);
    },
    close() {},
  };
}

function liveProgress(output: Terminal): Progress {
  let block: string[] = [];
  const redraw = (above: string, lines: string[]): void => {
    const erase = block.length > 0 ? `\x1b[${block.length}F\x1b[J` : "";
    // Wrapping is off for the block, so that each of its lines takes one row whatever its script and the width.
    output.write(erase + above + (lines.length > 0 ? `\x1b[?7l${lines.join("\n")}\n\x1b[?7h` : ""));
    block = lines;
  };
  return {
    notify: (message) => redraw(`${message}\n`, block),
    show: (status) =>
      redraw("", statusLines(status, Math.max(0, Math.min(MOST_TRIALS_SHOWN, (output.rows || 24) - 4)))),
    close: () => redraw("", []),
  };
}

export function createProgress(output: Terminal): Progress {
  return output.isTTY && process.env.TERM !== "dumb" ? liveProgress(output) : plainProgress(output);
}
