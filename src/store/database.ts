// Opens results.sqlite, brings it to this release's format, and puts SQLite's failures in words that a user can act on.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { InputError, messageOf } from "../support/errors.js";
import { MIGRATIONS } from "./migrations.js";

/** "SWEP", in the file's header. */
const APPLICATION_ID = 0x53574550;
const BUSY_MILLISECONDS = 60_000;

const MENDS: [RegExp, string][] = [
  [
    /^(SQLITE_FULL|ENOSPC|EDQUOT)/,
    "the disk is full. Free some space and run the command again; what was stored is safe.",
  ],
  [
    /^(SQLITE_IOERR|EFBIG|EIO)/,
    "the disk is full or failing. Check it and run the command again; what was stored is safe.",
  ],
  [
    /^(SQLITE_(READONLY|CANTOPEN|PERM)|EACCES|EPERM|EROFS|ENOTDIR|EEXIST|ENOENT|EISDIR)/,
    "this is not a folder that you can write to. Mend its permissions, or name another with --dir.",
  ],
  [
    /^SQLITE_(NOTADB|CORRUPT)/,
    "this is not a sound database. Restore it from a copy, or move it away to start afresh.",
  ],
  [/^SQLITE_BUSY/, "another program keeps the database locked. Close it and run the command again."],
];

function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

/** Runs `work`, turning a failure of the disk or of permissions into an InputError at `file`. */
function explainingFailure<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const mend = MENDS.find(([codes]) => codes.test(codeOf(error)))?.[1];
    throw mend ? new InputError(`${mend} (${messageOf(error)})`, { file }) : error;
  }
}

function databaseFile(dir: string): string {
  return join(dir, "results.sqlite");
}

export class Database {
  private readonly statements = new Map<string, Sqlite.Statement>();
  private readonly transaction: Sqlite.Transaction<(work: () => unknown) => unknown>;

  constructor(
    private readonly sqlite: Sqlite.Database,
    readonly dir: string,
  ) {
    this.transaction = sqlite.transaction((work) => work());
  }

  /** A statement, prepared once. */
  sql<Row = never>(text: string): Sqlite.Statement<unknown[], Row> {
    let statement = this.statements.get(text);
    if (!statement) {
      statement = this.sqlite.prepare(text);
      this.statements.set(text, statement);
    }
    return statement as Sqlite.Statement<unknown[], Row>;
  }

  /** Everything that `work` reads is of one moment. */
  read<T>(work: () => T): T {
    return this.within("deferred", work);
  }

  /** All of `work` is stored, or none. It survives any kill; a power cut may undo the last few writes. */
  write<T>(work: () => T): T {
    return this.within("immediate", work);
  }

  /** Like `write`, but waits for the disk, so that it survives a power cut too. */
  writeDurably<T>(work: () => T): T {
    this.sqlite.pragma("synchronous = FULL");
    try {
      return this.write(work);
    } finally {
      this.sqlite.pragma("synchronous = NORMAL");
    }
  }

  close(): void {
    this.sqlite.close();
  }

  private within<T>(mode: "deferred" | "immediate", work: () => T): T {
    if (this.sqlite.inTransaction) return work();
    return explainingFailure(databaseFile(this.dir), () => this.transaction[mode](work) as T);
  }
}

function formatOf(sqlite: Sqlite.Database, file: string): number {
  const { format, application, tables } = sqlite
    .prepare(
      `SELECT user_version AS format, application_id AS application, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_user_version, pragma_application_id`,
    )
    .get() as { format: number; application: number; tables: number };
  if (application !== APPLICATION_ID && (tables > 0 || format > 0)) {
    throw new InputError("this is another program's database. Name another folder with --dir.", { file });
  }
  if (format > MIGRATIONS.length) {
    const formats = `format ${format}; this one reads up to ${MIGRATIONS.length}`;
    throw new InputError(`a newer release of sweep wrote this database (${formats}). Upgrade sweep.`, { file });
  }
  return format;
}

function migrate(sqlite: Sqlite.Database, file: string): Sqlite.Database {
  const upgrade = sqlite.transaction(() => {
    // Read again under the lock, since another process may have just done this.
    const format = formatOf(sqlite, file);
    for (const script of MIGRATIONS.slice(format)) sqlite.exec(script);
    if (format === 0) sqlite.prepare("INSERT INTO identity VALUES (?)").run(randomUUID());
    sqlite.pragma(`application_id = ${APPLICATION_ID}`);
    sqlite.pragma(`user_version = ${MIGRATIONS.length}`);
  });
  if (formatOf(sqlite, file) < MIGRATIONS.length) upgrade.immediate();
  return sqlite;
}

/** SQLite does not wait for the lock that this takes, so two first runs at once must try again. */
function useWriteAheadLog(sqlite: Sqlite.Database): void {
  for (let tries = 1; ; tries++) {
    try {
      sqlite.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (!codeOf(error).startsWith("SQLITE_BUSY") || tries === 200) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
    }
  }
}

function openToWrite(dir: string, file: string): Sqlite.Database {
  mkdirSync(dir, { recursive: true });
  const sqlite = new Sqlite(file, { timeout: BUSY_MILLISECONDS });
  try {
    formatOf(sqlite, file);
    useWriteAheadLog(sqlite);
    sqlite.pragma("synchronous = NORMAL");
    // 64 MB holds all that planning 100,000 trials writes, so no page is written twice.
    sqlite.pragma("cache_size = -64000");
    sqlite.pragma("temp_store = MEMORY");
    return migrate(sqlite, file);
  } catch (error) {
    sqlite.close();
    throw error;
  }
}

/** An older format, or a folder where SQLite cannot make its side files, is read from a copy in memory. */
function openToRead(file: string): Sqlite.Database {
  const sqlite = new Sqlite(file, { readonly: true, timeout: BUSY_MILLISECONDS });
  let image: Buffer;
  try {
    if (formatOf(sqlite, file) === MIGRATIONS.length) return sqlite;
    image = sqlite.serialize();
  } catch (error) {
    sqlite.close();
    if (!/^SQLITE_(READONLY|CANTOPEN|FULL|IOERR_SHM)/.test(codeOf(error)) || existsSync(`${file}-wal`)) throw error;
    image = readFileSync(file);
  }
  sqlite.close();
  // These two bytes of the header ask for a write-ahead log, which a database in memory cannot have.
  return migrate(image.length > 20 ? new Sqlite(image.fill(1, 18, 20)) : new Sqlite(":memory:"), file);
}

/** Reading a folder that has no database gives an empty one, and makes no file. */
export function openDatabase(dir: string, readOnly: boolean): Database {
  const file = databaseFile(dir);
  return explainingFailure(file, () => {
    if (!readOnly) return new Database(openToWrite(dir, file), dir);
    return new Database(existsSync(file) ? openToRead(file) : migrate(new Sqlite(":memory:"), file), dir);
  });
}
