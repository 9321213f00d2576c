// Requests to the dashboard's server, and the clock that repeats them.
import { signal } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";

/** A server that is suspended, or behind a tunnel that has died, never refuses. */
const PATIENCE_MILLISECONDS = 15_000;
const LONGEST_PRESS_MILLISECONDS = 60_000;
/** The pause between two updates. It grows with their cost, to leave the machine to its trials. */
const PAUSE = { least: 1500, most: 30_000, timesCost: 3 };

/** Counts the updates. What names it in a request's `renewal` is asked for again at each. */
export const beat = signal(0);
export const connection = signal<{ problem?: string; lastAnswer?: Date }>({});

const pending = new Set<Promise<unknown>>();

/** An update must not move what is being pressed from under the pointer. */
let press: Promise<unknown> | undefined;
addEventListener("pointerdown", ({ target }) => {
  if (target instanceof HTMLSelectElement) return;
  press = new Promise((done) => {
    // A menu that the press opens takes its release.
    for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
      addEventListener(type, () => setTimeout(done), { once: true });
    }
    setTimeout(done, LONGEST_PRESS_MILLISECONDS);
  });
});

/** Resolves once no request is under way, nor about to follow from one that was. */
async function quiet(): Promise<void> {
  do {
    await Promise.allSettled(pending);
    await new Promise((done) => setTimeout(done, 100));
  } while (pending.size > 0);
}

export async function keepUpdating(): Promise<never> {
  for (;;) {
    const start = performance.now();
    await quiet();
    const pause = Math.min(PAUSE.most, Math.max(PAUSE.least, PAUSE.timesCost * (performance.now() - start)));
    await new Promise((done) => setTimeout(done, pause));
    if (!document.hidden) beat.value++;
  }
}

function report(problem?: string): void {
  connection.value = { problem, lastAnswer: problem ? connection.peek().lastAnswer : new Date() };
}

async function ask(address: string, tag: string | null): Promise<[Response, string]> {
  const timer = setTimeout(report, PATIENCE_MILLISECONDS, "The dashboard's server is slow to answer.");
  const asking = fetch(address, { headers: tag ? { "If-None-Match": tag } : {}, cache: "no-store" }).then(
    async (response): Promise<[Response, string]> => [response, await response.text()],
  );
  pending.add(asking);
  try {
    const answer = await asking;
    report();
    return answer;
  } catch (error) {
    report("The dashboard's server does not answer. Is sweep ui still running?");
    throw error;
  } finally {
    clearTimeout(timer);
    pending.delete(asking);
  }
}

export interface Answer<T> {
  value?: T;
  /** Why the server refused. */
  error?: string;
  /** The value is not yet that of the address that is wanted. */
  isStale: boolean;
}

export interface AskOptions {
  /** The address is asked for again whenever this changes. */
  renewal?: unknown;
  /** It would hold up the server, so it waits for the others. */
  isSlow?: boolean;
}

/** One request at a time, each for what is wanted by then, so that typing leaves no queue behind it. */
class Feed<T> {
  wanted?: { address: string; isSlow?: boolean };
  isClosed = false;
  private tag: string | null = null;
  private value?: T;
  private isLoading = false;

  constructor(private readonly onAnswer: (answer: { address: string; value?: T; error?: string }) => void) {}

  async load(): Promise<void> {
    if (this.isLoading) return;
    this.isLoading = true;
    while (this.wanted) {
      if (this.wanted.isSlow) await quiet();
      const address = this.wanted?.address;
      this.wanted = undefined;
      if (address) await this.read(address).catch(() => this.retry(address));
    }
    this.isLoading = false;
  }

  private async read(address: string): Promise<void> {
    const [response, text] = await ask(address, this.tag);
    if (response.status !== 304) {
      const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
      this.value = response.ok ? (isJson ? JSON.parse(text) : text) : undefined;
      this.tag = response.ok ? response.headers.get("ETag") : null;
    }
    await press;
    this.onAnswer({ address, value: this.value, error: response.status >= 400 ? text.trim() : undefined });
  }

  private async retry(address: string): Promise<void> {
    await new Promise((done) => setTimeout(done, PAUSE.least));
    if (!this.isClosed) this.wanted ??= { address };
  }
}

/** A route's answer. The last one stays while the next is on its way. Without an address, nothing is asked. */
export function useAnswer<T>(address: string | undefined, { renewal, isSlow }: AskOptions = {}): Answer<T> {
  const [answer, setAnswer] = useState<{ address?: string; value?: T; error?: string }>({});
  const feed = useMemo(
    () =>
      new Feed<T>((next) =>
        setAnswer((last) => {
          const isSame = last.address === next.address && last.value === next.value && last.error === next.error;
          return isSame ? last : next;
        }),
      ),
    [],
  );
  useEffect(() => {
    feed.isClosed = address === undefined;
    if (address !== undefined) feed.wanted = { address, isSlow };
    feed.load();
    return () => {
      feed.isClosed = true;
      feed.wanted = undefined;
    };
  }, [feed, address, renewal, isSlow]);
  return { value: answer.value, error: answer.error, isStale: answer.address !== address };
}
