// The states of a sweep's code and data. The latest has the sweep's members, and each earlier one keeps those it had.
import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { Contents, type Snapshot } from "../project/snapshot.js";
import { InputError } from "../support/errors.js";
import type { Database } from "./database.js";
import type { SweepRecord } from "./records.js";

export interface Version {
  /** Counts from 1. */
  version: number;
  /** The files, of those that trials read, that differ from the version before. */
  changed: string[];
  trials: number;
  /** In milliseconds since 1970. Null for a sweep that an import or an earlier release brought. */
  startedAt: number | null;
}

/** What the latest run of a version ran on. */
export interface VersionSource {
  snapshot?: string;
  /** The project, from the sweep folder. */
  origin?: string;
  start?: string;
  shared?: string[];
  /** For a task that is not traced: by experiment, the hash of each input by its path. */
  inputs?: Record<string, Record<string, string>>;
}

export interface FileChange {
  path: string;
  /** Undefined where the version lacks the file. */
  before?: string;
  after?: string;
  /** It is no text, or is not kept, so neither content is given. */
  binary?: true;
}

export const MEMBER_COLUMNS = "sweep, experiment, position, trial, stopped, params, seed, lineage";

export class Versions {
  constructor(private readonly database: Database) {}

  /** The latest first. */
  list(sweep: string): Version[] {
    type Row = Omit<Version, "changed"> & { changed: string };
    const rows = this.database
      .sql<Row>(
        `SELECT version, changed, started_at AS startedAt, (SELECT count(DISTINCT trial) FROM version_members
         WHERE sweep = versions.sweep AND version = versions.version) AS trials
         FROM versions WHERE sweep = ? ORDER BY version DESC`,
      )
      .all(sweep);
    const trials =
      this.database.sql<number>("SELECT count(DISTINCT trial) FROM members WHERE sweep = ?").pluck().get(sweep) ?? 0;
    const [latest = { version: 1, changed: "[]", startedAt: null }, ...earlier] = rows;
    return [{ ...latest, trials }, ...earlier].map(({ version, changed, trials, startedAt }) => {
      return { version, changed: JSON.parse(changed), trials, startedAt };
    });
  }

  latest(sweep: string): number {
    return this.database.sql<number>("SELECT max(version) FROM versions WHERE sweep = ?").pluck().get(sweep) ?? 1;
  }

  groundOf(sweep: string, version: number = this.latest(sweep)): VersionSource {
    const text = this.database.sql<string>("SELECT ground FROM versions WHERE sweep = ? AND version = ?").pluck();
    return JSON.parse(text.get(sweep, version) ?? "{}");
  }

  /** The sweep as it was at an earlier version. Undefined for the latest. */
  recordAt(sweep: string, version: number): SweepRecord | undefined {
    if (version === this.latest(sweep)) return undefined;
    const text = this.database.sql<string>("SELECT record FROM versions WHERE sweep = ? AND version = ?").pluck();
    const record = text.get(sweep, version);
    if (record) return JSON.parse(record);
    const known = this.list(sweep).map((each) => each.version);
    throw new InputError(
      `${sweep} has no version ${version}. It has ${known.reverse().join(", ")}: see \`sweep history\`.`,
    );
  }

  /** The trials of the latest version or of an earlier one, each with an experiment that has it. */
  members(sweep: string, version?: number): { trial: string; experiment: string }[] {
    const table = version === undefined ? "members WHERE" : `version_members WHERE version = ${Number(version)} AND`;
    return this.database
      .sql<{ trial: string; experiment: string }>(`SELECT trial, experiment FROM ${table} sweep = ?`)
      .all(sweep);
  }

  /** Ends the latest version with the members that it has, and begins one without those that are `stale`. */
  begin(sweep: string, changed: string[], stale: Iterable<string>): void {
    const version = this.latest(sweep);
    const run = (text: string, values = {}): unknown => this.database.sql(text).run({ sweep, version, ...values });
    run("INSERT OR IGNORE INTO versions (sweep, version) VALUES (@sweep, @version)");
    run(
      "UPDATE versions SET record = (SELECT record FROM sweeps WHERE name = @sweep) WHERE sweep = @sweep AND version = @version",
    );
    run(
      `INSERT INTO version_members (version, ${MEMBER_COLUMNS}) SELECT @version, ${MEMBER_COLUMNS} FROM members WHERE sweep = @sweep`,
    );
    run(
      `INSERT INTO versions (sweep, version, changed, started_at, ground)
       SELECT sweep, version + 1, @changed, @now, ground FROM versions WHERE sweep = @sweep AND version = @version`,
      { changed: JSON.stringify(changed), now: Date.now() },
    );
    for (const trial of stale) run("DELETE FROM members WHERE sweep = @sweep AND trial = @trial", { trial });
  }

  setGround(sweep: string, ground: VersionSource): void {
    this.database
      .sql(
        "INSERT INTO versions (sweep, version, started_at, ground) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET ground = excluded.ground",
      )
      .run(sweep, this.latest(sweep), Date.now(), JSON.stringify(ground));
  }

  /** Every file that differs between two versions. */
  diff(sweep: string, from: number, to: number): FileChange[] {
    const contents = new Contents(this.database.dir);
    const [before, after] = [from, to].map((version) => contents.snapshot(this.groundOf(sweep, version).snapshot));
    const named = this.list(sweep)
      .filter(({ version }) => version > Math.min(from, to) && version <= Math.max(from, to))
      .flatMap(({ changed }) => changed);
    /** Null for what cannot be shown. */
    const textOf = (snapshot: Snapshot | undefined, path: string): string | null | undefined => {
      const entry = snapshot?.entries.get(path);
      if (entry?.kind === "link") return entry.target;
      if (entry?.kind !== "file") return entry || !snapshot ? null : undefined;
      const content = existsSync(contents.pathOf(entry.sha256))
        ? readFileSync(contents.pathOf(entry.sha256))
        : undefined;
      return content && isUtf8(content) && !content.includes(0) ? content.toString() : null;
    };
    const paths = new Set([...named, ...(before && after ? after.changesFrom(before) : [])]);
    return [...paths].sort().flatMap((path): FileChange[] => {
      const texts = [textOf(before, path), textOf(after, path)];
      if (texts[0] === null || texts[1] === null || texts.every((text) => text === undefined))
        return [{ path, binary: true }];
      return texts[0] === texts[1] ? [] : [{ path, before: texts[0], after: texts[1] }];
    });
  }
}
