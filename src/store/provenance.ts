// What each trial of a project was asked, which snapshot it ran on, and what it read there.
import { hash } from "node:crypto";
import type { Observation } from "../project/observation.js";
import type { Reads } from "../project/reads.js";
import type { Database } from "./database.js";
import type { State } from "./lifecycle.js";

export interface Candidate {
  id: string;
  state: State;
  /** Whether a worker has, or may have, begun it. */
  isBegun: number;
  request: string | null;
  snapshot: string | null;
}

export interface Origin {
  id: string;
  /** The hash of all that it was asked with: its command, parameters, seed and fold. */
  request: string | null;
  sweep: string | null;
  snapshot: string | null;
}

const CANDIDATES = `SELECT id, state, attempts > 0 OR owner IS NOT NULL AS isBegun, request, snapshot
  FROM provenance JOIN trials ON id = trial`;

export class Provenance {
  /** Many trials read the same, and share one object for it. */
  private readonly parsed = new Map<string, unknown>();

  constructor(private readonly database: Database) {}

  /** The completed ones first, then those that have begun, and of each the latest. */
  answering(request: string): Candidate[] {
    const text = `${CANDIDATES} WHERE request = ? ORDER BY state <> 'completed', isBegun DESC, trials.rowid DESC`;
    return this.database.sql<Candidate>(text).all(request);
  }

  find(id: string): Candidate | undefined {
    return this.database.sql<Candidate>(`${CANDIDATES} WHERE id = ?`).get(id);
  }

  /** Those that the sweep has, or was the first to ask for. */
  ofSweep(sweep: string): Candidate[] {
    const text = `${CANDIDATES} WHERE sweep = @sweep OR id IN (SELECT trial FROM members WHERE sweep = @sweep
      UNION SELECT trial FROM version_members WHERE sweep = @sweep)`;
    return this.database.sql<Candidate>(text).all({ sweep });
  }

  /** The command trials of a release that did not observe reads. */
  untied(): string[] {
    const text =
      "SELECT id FROM trials WHERE task_kind = 'command' AND task_version = 1 AND id NOT IN (SELECT trial FROM provenance)";
    return this.database.sql<string>(text).pluck().all();
  }

  hasEarlierRelease(): boolean {
    const text = "SELECT 1 FROM trials WHERE task_kind = 'command' AND task_version = 1 LIMIT 1";
    return this.database.sql(text).get() !== undefined;
  }

  /** The trial's result holds where any one of these does. The last is the one that was accepted last. */
  readsOf(id: string): Reads[] {
    const hashes = this.database
      .sql<string>("SELECT document FROM reads WHERE trial = ? ORDER BY rowid")
      .pluck()
      .all(id);
    return hashes.map((document) => this.document<Reads>(document));
  }

  /** What the trials that have ended on a snapshot read. */
  readsOn(snapshot: string): Reads[] {
    const text = "SELECT DISTINCT document FROM provenance JOIN reads USING (trial) WHERE snapshot = ? LIMIT 100";
    const hashes = this.database.sql<string>(text).pluck().all(snapshot);
    return hashes.map((document) => this.document<Reads>(document));
  }

  sweepOf(id: string): string | undefined {
    return (
      this.database.sql<string | null>("SELECT sweep FROM provenance WHERE trial = ?").pluck().get(id) ?? undefined
    );
  }

  commandOf(id: string): Observation["command"] | undefined {
    const text = this.database.sql<string | null>("SELECT command FROM provenance WHERE trial = ?").pluck().get(id);
    return text ? JSON.parse(text) : undefined;
  }

  /** What is not given stays as it is. */
  note({ id, request, sweep, snapshot }: Origin): void {
    this.database
      .sql(
        `INSERT INTO provenance (trial, request, sweep, snapshot) VALUES (@id, @request, @sweep, @snapshot)
         ON CONFLICT DO UPDATE SET request = coalesce(@request, request), sweep = coalesce(sweep, @sweep),
         snapshot = coalesce(@snapshot, snapshot)`,
      )
      .run({ id, request, sweep, snapshot });
  }

  addReads(ids: string[], reads: Reads): void {
    const document = this.put(reads);
    for (const id of ids) this.database.sql("REPLACE INTO reads VALUES (?, ?)").run(id, document);
  }

  setPackages(id: string, packages: Record<string, string>): void {
    const document = Object.keys(packages).length > 0 ? this.put(packages) : null;
    this.database.sql("UPDATE provenance SET packages = ? WHERE trial = ?").run(document, id);
  }

  /**
   * A trial that has not completed keeps the steps of its earlier attempts, and so what those read.
   * Its checkpoint may be from before an edit that was accepted, and the acceptance then holds for what it reads later.
   */
  observe(id: string, { snapshot, reads, packages, command }: Observation, isCompleted: boolean): void {
    const [earlier, ...accepted] = this.readsOf(id);
    const own = isCompleted ? reads : { ...earlier, ...reads };
    const news = Object.entries(own).filter(([question, answer]) => earlier?.[question] !== answer);
    this.note({ id, request: null, sweep: null, snapshot });
    this.database.sql("UPDATE provenance SET command = ? WHERE trial = ?").run(JSON.stringify(command), id);
    this.database.sql("DELETE FROM reads WHERE trial = ?").run(id);
    for (const each of [own, ...accepted.map((renewed) => ({ ...renewed, ...Object.fromEntries(news) }))])
      this.addReads([id], each);
    this.setPackages(id, packages);
  }

  document<T>(name: string): T {
    if (!this.parsed.has(name)) {
      const text = this.database.sql<string>("SELECT text FROM documents WHERE hash = ?").pluck().get(name);
      this.parsed.set(name, JSON.parse(text as string));
    }
    return this.parsed.get(name) as T;
  }

  /** Without the files that were read by an absolute path, which name this machine's folders. */
  portableReads(name: string): Reads {
    const key = `portable ${name}`;
    if (!this.parsed.has(key)) {
      const entries = Object.entries(this.document<Reads>(name)).filter(([question]) => question[1] !== "/");
      this.parsed.set(key, Object.fromEntries(entries));
    }
    return this.parsed.get(key) as Reads;
  }

  private put(value: object): string {
    const text = JSON.stringify(value);
    const name = hash("sha256", text).slice(0, 24);
    this.database.sql("INSERT OR IGNORE INTO documents VALUES (?, ?)").run(name, text);
    return name;
  }
}
