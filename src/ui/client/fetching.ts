// Requests to the dashboard's server.

/** One thing that the page asks for again and again. */
export class Feed {
  private tag: string | null = null;
  private latest = 0;

  constructor(private readonly path: string) {}

  /** Undefined where the answer is the last one again, or a later request has overtaken this one. */
  async next(query: string[][]): Promise<string | undefined> {
    const request = ++this.latest;
    const headers: Record<string, string> = this.tag ? { "If-None-Match": this.tag } : {};
    const response = await fetch(`${this.path}?${new URLSearchParams(query)}`, { headers, cache: "no-store" }).catch(
      () => {
        throw new Error("The dashboard's server does not answer. Is sweep ui still running?");
      },
    );
    const text = await response.text();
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
