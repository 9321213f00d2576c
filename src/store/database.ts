// Opens results.sqlite, brings it to this release's format, and puts SQLite's failures in words that a user can act on.

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { FOLDER_GONE, InputError, messageOf } from "../support/errors.js";
import { SILENT_WAIT_MS } from "../support/waiting.js";
import { settleIn } from "./copies.js";
import { chooseJournal, type Journal } from "./journal.js";
import { MIGRATIONS } from "./migrations.js";
import { clearStoredSecrets } from "./secrets.js";

/** "SWEP", in the file's header. */
const APPLICATION_ID = 0x53574550;
const LAST_FORMAT_WITH_SECRETS = 3;
const BUSY_MILLISECONDS = 60_000;

const FIXES: [RegExp, string][] = [
  [/^SQLITE_READONLY_DBMOVED/, FOLDER_GONE],
  [
    /^SQLITE_IOERR_(LOCK|RDLOCK|CHECKRESERVEDLOCK)/,
    "this file system has no file locks. Mount it with them (flock on Lustre), or name another folder with --dir.",
  ],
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
    "this is not a folder that you can write to. Fix its permissions, or name another with --dir.",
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

/** npm 12 runs a dependency's install script only once it is approved, and a change of Node needs a new build too. */
function unbuiltSqlite(): InputError {
  return new InputError(
    "SQLite is not built for this version of Node. In the project that installed sweep, run:\n" +
      "  npm pkg set allowScripts.better-sqlite3=true --json && npm rebuild better-sqlite3\n" +
      "After `npm install -g`, install sweep again with --allow-scripts=better-sqlite3.",
  );
}

/** Runs `work`, turning a failure of the disk or of permissions into an InputError at `file`. */
function explainingFailure<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (/bindings file|NODE_MODULE_VERSION/.test(messageOf(error))) throw unbuiltSqlite();
    const fix = FIXES.find(([codes]) => codes.test(codeOf(error)))?.[1];
    throw fix ? new InputError(`${fix} (${messageOf(error)})`, { file }) : error;
  }
}

function databaseFile(dir: string): string {
  return join(dir, "results.sqlite");
}

/** Waits for another program's lock, and says so if that takes long. `attempt` must be safe to repeat. */
function patiently<T>(sqlite: Sqlite.Database, attempt: () => T): T {
  // Every write comes through here, and `pragma` would make a statement object each time.
  sqlite.exec(`PRAGMA busy_timeout = ${SILENT_WAIT_MS}`);
  try {
    return attempt();
  } catch (error) {
    if (!codeOf(error).startsWith("SQLITE_BUSY")) throw error;
  } finally {
    sqlite.exec(`PRAGMA busy_timeout = ${BUSY_MILLISECONDS}`);
  }
  console.error(`Waiting for another program to unlock ${sqlite.name}.`);
  return attempt();
}

function journalOf(sqlite: Sqlite.Database): Journal {
  return sqlite.pragma("journal_mode", { simple: true }) === "wal" ? "wal" : "rollback";
}

export class Database {
  readonly journal: Journal;
  private readonly statements = new Map<string, Sqlite.Statement>();
  private readonly file: string;
  private readonly inode: number | undefined;

  constructor(
    private readonly sqlite: Sqlite.Database,
    readonly dir: string,
  ) {
    this.file = databaseFile(dir);
    this.inode = this.currentInode();
    this.journal = journalOf(sqlite);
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
    return this.within(() => this.sql("BEGIN").run(), work);
  }

  /** All of `work` is stored, or none. It survives any kill; a power cut may undo the last few writes. */
  write<T>(work: () => T): T {
    const begin = (): void => {
      this.checkPresent();
      patiently(this.sqlite, () => this.sql("BEGIN IMMEDIATE").run());
    };
    return this.within(begin, work);
  }

  /** Like `write`, but waits for the disk, so that it survives a power cut too. */
  writeDurably<T>(work: () => T): T {
    if (this.journal === "rollback") return this.write(work);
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

  /** SQLite would go on writing to a file that has been deleted, and all of that would be lost. */
  checkPresent(): void {
    if (this.currentInode() !== this.inode) throw new InputError(FOLDER_GONE, { file: this.file });
  }

  private currentInode(): number | undefined {
    return statSync(this.file, { throwIfNoEntry: false })?.ino;
  }

  private within<T>(begin: () => void, work: () => T): T {
    if (this.sqlite.inTransaction) return work();
    return explainingFailure(this.file, () => {
      begin();
      try {
        const result = work();
        this.sql("COMMIT").run();
        return result;
      } finally {
        if (this.sqlite.inTransaction) this.sql("ROLLBACK").run();
      }
    });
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
  let hadSecrets = false;
  const upgrade = sqlite.transaction(() => {
    // Read again under the lock, since another process may have just done this.
    const format = formatOf(sqlite, file);
    for (const script of MIGRATIONS.slice(format)) sqlite.exec(script);
    hadSecrets = format > 0 && format <= LAST_FORMAT_WITH_SECRETS;
    if (hadSecrets) clearStoredSecrets(sqlite, sqlite.memory ? undefined : join(dirname(file), "logs"));
    if (format === 0) sqlite.prepare("INSERT INTO identity (uuid) VALUES (?)").run(randomUUID());
    sqlite.pragma(`application_id = ${APPLICATION_ID}`);
    sqlite.pragma(`user_version = ${MIGRATIONS.length}`);
  });
  if (formatOf(sqlite, file) < MIGRATIONS.length) patiently(sqlite, upgrade.immediate);
  // What was overwritten still lies in the file's free pages.
  if (hadSecrets && !sqlite.memory) patiently(sqlite, () => sqlite.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"));
  return sqlite;
}

/** SQLite does not wait for the lock that this takes, so two first runs at once must try again. */
function useJournal(sqlite: Sqlite.Database, journal: Journal): void {
  for (let tries = 1; ; tries++) {
    try {
      sqlite.pragma(`journal_mode = ${journal === "wal" ? "WAL" : "DELETE"}`);
      sqlite.pragma(`synchronous = ${journal === "wal" ? "NORMAL" : "FULL"}`);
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
    const isNew = patiently(sqlite, () => formatOf(sqlite, file)) === 0;
    useJournal(sqlite, chooseJournal(dir, isNew ? undefined : journalOf(sqlite)));
    // 64 MB holds all that planning 100,000 trials writes, so no page is written twice.
    sqlite.pragma("cache_size = -64000");
    sqlite.pragma("temp_store = MEMORY");
    migrate(sqlite, file);
    patiently(sqlite, () => settleIn(sqlite, file));
    return sqlite;
  } catch (error) {
    sqlite.close();
    throw error;
  }
}

/** An older format, or a folder where SQLite cannot make its side files, is read from a copy in memory. */
function openToRead(file: string): Sqlite.Database {
  // A write that a kill cut short must be undone from its journal, which a reader alone cannot do.
  const sqlite = new Sqlite(file, { readonly: !existsSync(`${file}-journal`), timeout: BUSY_MILLISECONDS });
  let image: Buffer;
  try {
    if (patiently(sqlite, () => formatOf(sqlite, file)) === MIGRATIONS.length) return sqlite;
    image = sqlite.serialize();
  } catch (error) {
    sqlite.close();
    const isWhole = !existsSync(`${file}-wal`) && !existsSync(`${file}-journal`);
    if (!/^SQLITE_(READONLY|CANTOPEN|FULL|IOERR_SHM)/.test(codeOf(error)) || !isWhole) throw error;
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
