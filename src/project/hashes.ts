// The hashes of a project's files, kept between runs by each file's size, times and inode, as git keeps them.
import { hash } from "node:crypto";
import { readFileSync, type Stats } from "node:fs";
import { writeFileAtomically } from "../support/files/paths.js";
import { sha256OfFile } from "../support/hash.js";
import { cachePath } from "../support/machine/cache.js";
import { onDisk } from "./names.js";

/** A file that is younger could change again without its times showing it. */
const SETTLED_MS = 2000;
const READ_AT_ONCE_BYTES = 2 ** 20;
const MOST_KEPT = 300_000;

function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs} `;
}

const opened = new Map<string, Hashes>();

export class Hashes {
  /** By absolute path: the stamp, then the hash. */
  private readonly known: Map<string, string>;
  private readonly reading = new Map<string, Promise<string>>();
  private hasNews = false;

  static of(origin: string): Hashes {
    const file = cachePath("hashes", `${hash("sha256", origin).slice(0, 16)}.json`);
    if (opened.size === 0) {
      process.on("exit", () => {
        for (const hashes of opened.values()) hashes.save();
      });
    }
    if (!opened.has(file)) opened.set(file, new Hashes(file));
    return opened.get(file) as Hashes;
  }

  private constructor(private readonly file: string) {
    try {
      this.known = new Map(JSON.parse(readFileSync(file, "utf8")));
    } catch {
      this.known = new Map();
    }
  }

  recall(path: string, stats: Stats): string | undefined {
    const [known, stamp] = [this.known.get(path), stampOf(stats)];
    return known?.startsWith(stamp) ? known.slice(stamp.length) : undefined;
  }

  remember(path: string, stats: Stats, sha256: string, readAt = Date.now()): void {
    if (readAt - stats.ctimeMs < SETTLED_MS) return;
    this.known.set(path, stampOf(stats) + sha256);
    this.hasNews = true;
  }

  async digest(path: string, stats: Stats): Promise<string> {
    const known = this.recall(path, stats);
    if (known) return known;
    const [key, readAt] = [stampOf(stats) + path, Date.now()];
    const reading =
      stats.size <= READ_AT_ONCE_BYTES
        ? Promise.resolve(hash("sha256", readFileSync(onDisk(path))))
        : (this.reading.get(key) ?? sha256OfFile(onDisk(path)));
    this.reading.set(key, reading);
    const sha256 = await reading.finally(() => this.reading.delete(key));
    this.remember(path, stats, sha256, readAt);
    return sha256;
  }

  /** A cache that cannot be written only costs time. */
  save(): void {
    if (!this.hasNews) return;
    this.hasNews = false;
    try {
      writeFileAtomically(this.file, JSON.stringify([...this.known].slice(-MOST_KEPT)), { mode: 0o600 });
    } catch {}
  }
}
