// Ways of waiting that can be cut short.

/** Settles as `work` does, or rejects with the signal's reason as soon as that is aborted. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Waits for `work` to settle either way, but no longer than `ms`. For shutting down while Redis may be away. */
export function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const done = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(done, done);
  });
}

/** Wakes sleepers. One that passes the count it saw before it looked for work misses no call in between. */
export class Waker {
  count = 0;
  private readonly sleepers = new Set<() => void>();

  wake(): void {
    this.count++;
    for (const wake of this.sleepers) wake();
  }

  wait(ms: number, seen = this.count): Promise<void> {
    if (seen !== this.count) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      this.sleepers.add(wake);
    });
  }
}

/** A wait that lasts this long says what it is for. */
export const SILENT_WAIT_MS = 2000;

/** Settles as `work` does, and calls `announce` if that takes long enough for a user to wonder. */
export function whileWaiting<T>(work: Promise<T>, announce: () => void): Promise<T> {
  const timer = setTimeout(announce, SILENT_WAIT_MS).unref();
  return work.finally(() => clearTimeout(timer));
}
