// Requests to the dashboard's server, and the notice that the page is out of date.
import { byId } from "./dom.js";

/** A server that is suspended, or behind a tunnel that has died, never refuses. */
const PATIENCE_MILLISECONDS = 10_000;

let lastUpdate: Date | undefined;

export function showProblem({ message }: { message: string }): void {
  const notice = byId("problem");
  const text = `${message.trim()}${lastUpdate ? ` This page was last up to date at ${lastUpdate.toLocaleTimeString()}.` : ""}`;
  if (notice.textContent !== text) notice.textContent = text;
  // Showing it again puts it above a dialog that has opened since.
  notice.togglePopover(false);
  notice.togglePopover(true);
}

export function showUpToDate(): void {
  lastUpdate = new Date();
  byId("problem").togglePopover(false);
}

/** One thing that the page asks for again and again. */
export class Feed {
  private tag: string | null = null;
  private latest = 0;

  constructor(private readonly path: string) {}

  /** Undefined where the answer is the last one again, or a later request has overtaken this one. */
  async next(query: URLSearchParams | Record<string, string>): Promise<string | undefined> {
    const request = ++this.latest;
    const headers: Record<string, string> = this.tag ? { "If-None-Match": this.tag } : {};
    const timer = setTimeout(showProblem, PATIENCE_MILLISECONDS, {
      message: "The dashboard's server is slow to answer.",
    });
    const [response, text] = await fetch(`${this.path}?${new URLSearchParams(query)}`, { headers, cache: "no-store" })
      .then(async (answer) => [answer, await answer.text()] as const)
      .catch(() => Promise.reject(new Error("The dashboard's server does not answer. Is sweep ui still running?")))
      .finally(() => clearTimeout(timer));
    if (request !== this.latest || response.status === 304) return undefined;
    if (!response.ok) throw new Error(text);
    this.tag = response.headers.get("ETag");
    return text;
  }

  /** Makes the next answer count as new. */
  reset(): void {
    this.tag = null;
    this.latest++;
  }
}

/** JSON that is fetched again only when it is wanted with another query. */
export class Resource<T> {
  private readonly feed: Feed;
  private loaded: string | undefined;
  private loading: Promise<void> | undefined;

  /** `query` is undefined while nothing is wanted. */
  constructor(
    path: string,
    public value: T,
    private readonly query: () => URLSearchParams | undefined,
    private readonly onChange: (value: T) => void,
  ) {
    this.feed = new Feed(path);
  }

  /** One request at a time, each for what is wanted by then, so that typing leaves no queue behind it. */
  update(): Promise<void> | undefined {
    if (this.loading || !this.wanted()) return this.loading;
    this.loading = this.load();
    return this.loading;
  }

  private wanted(): URLSearchParams | undefined {
    const query = this.query();
    return `${query}` === this.loaded ? undefined : query;
  }

  private async load(): Promise<void> {
    try {
      for (let query = this.wanted(); query; query = this.wanted()) {
        const text = await this.feed.next(query);
        this.loaded = `${query}`;
        if (text === undefined) continue;
        this.value = JSON.parse(text);
        this.onChange(this.value);
      }
    } finally {
      this.loading = undefined;
    }
  }
}
