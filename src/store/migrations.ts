// The database's formats. Format N is what the first N scripts make. Never edit a released script: add one.

export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE identity (uuid TEXT NOT NULL) STRICT;

  CREATE TABLE sweeps (
    name TEXT PRIMARY KEY,
    recency INTEGER NOT NULL,        -- highest for the sweep that was last run or imported
    record TEXT NOT NULL             -- JSON: SweepRecord
  ) STRICT;

  -- What a coordinator is doing, or has left in Redis.
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sweep TEXT NOT NULL,
    experiments TEXT NOT NULL,       -- JSON: names
    queue TEXT NOT NULL,             -- local or redis
    pid INTEGER NOT NULL,
    cancelled INTEGER NOT NULL DEFAULT 0,
    unplanned INTEGER NOT NULL DEFAULT 0,
    workers TEXT NOT NULL DEFAULT '[]'
  ) STRICT;

  -- Lists of data sources, which many trials have in common.
  CREATE TABLE sources (id INTEGER PRIMARY KEY, list TEXT NOT NULL UNIQUE) STRICT;

  -- Trials belong to no sweep. One that was stopped is queued again, with the steps that it had made.
  CREATE TABLE trials (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,             -- queued, running, completed or failed
    seconds REAL,
    owner INTEGER,                   -- the run that put it in a queue, until its outcome is stored
    revision INTEGER NOT NULL DEFAULT 0,
    training_id TEXT,
    task_kind TEXT NOT NULL,
    task_version INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    params TEXT NOT NULL,            -- as first planned, for a trial that has left every sweep
    experiment TEXT NOT NULL,        -- likewise
    metric TEXT,
    sources INTEGER NOT NULL REFERENCES sources,
    attempts INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER,
    last_step REAL,
    expected_steps INTEGER,
    worker TEXT,
    runtime TEXT,
    error TEXT,
    result TEXT                      -- last, because it can be long and SQLite reads a row from the left
  ) STRICT;
  CREATE INDEX trials_by_revision ON trials (revision) WHERE revision > 0;
  CREATE INDEX trials_by_owner ON trials (owner) WHERE owner IS NOT NULL;
  CREATE INDEX trials_by_training ON trials (training_id) WHERE state = 'completed';
  CREATE INDEX trials_running ON trials (started_at) WHERE state = 'running';

  CREATE TABLE steps (
    trial TEXT NOT NULL,
    step REAL NOT NULL,
    metrics TEXT NOT NULL,
    PRIMARY KEY (trial, step)
  ) STRICT, WITHOUT ROWID;

  -- A trial's place in an experiment. Pruning and cancelling are a sweep's own decisions, so they are kept here.
  CREATE TABLE members (
    sweep TEXT NOT NULL,
    experiment TEXT NOT NULL,
    position INTEGER NOT NULL,
    trial TEXT NOT NULL,
    stopped TEXT,                    -- pruned or cancelled
    params TEXT NOT NULL,
    PRIMARY KEY (sweep, experiment, position)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX members_by_trial ON members (trial);
  `,
  // For a trial that only scores: the trial whose model it was given.
  "ALTER TABLE trials ADD COLUMN trained_by TEXT",
  `
  ALTER TABLE trials ADD COLUMN fold INTEGER;
  ALTER TABLE trials ADD COLUMN git TEXT;        -- JSON: GitState
  ALTER TABLE members ADD COLUMN seed INTEGER;   -- where the sweep takes a parameter as the seed
  ALTER TABLE members ADD COLUMN lineage TEXT;   -- JSON, in population-based training

  -- The members that searches had before a later run replaced them, so that each search can be taken up again.
  CREATE TABLE history (
    sweep TEXT NOT NULL,
    experiment TEXT NOT NULL,
    sampling TEXT NOT NULL,
    pruning TEXT NOT NULL,
    trial TEXT NOT NULL,
    pruned INTEGER NOT NULL,
    params TEXT NOT NULL,
    UNIQUE (sweep, experiment, pruning, trial)
  ) STRICT;
  CREATE INDEX history_by_trial ON history (trial);
  `,
  `
  -- One row for each attempt at a trial.
  CREATE TABLE usage (
    trial TEXT NOT NULL REFERENCES trials ON DELETE CASCADE,
    started_at INTEGER NOT NULL,
    worker TEXT NOT NULL,
    seconds REAL NOT NULL,
    samples TEXT NOT NULL,           -- JSON: UsageSample[]
    PRIMARY KEY (trial, started_at)
  ) STRICT;

  -- The states are now those of lifecycle.ts.
  UPDATE trials SET state = 'pending' WHERE state IN ('queued', 'running') AND owner IS NULL;
  ALTER TABLE trials ADD COLUMN repeated_steps INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE trials ADD COLUMN last_event INTEGER;   -- the order of the latest event that is stored

  -- The outcome that a completed trial had, for as long as its rerun has not completed.
  CREATE TABLE reruns (trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE, outcome TEXT NOT NULL) STRICT;

  -- JSON that many trials have in common, by its hash: what they read, and the packages that they loaded.
  CREATE TABLE documents (hash TEXT PRIMARY KEY, text TEXT NOT NULL) STRICT;

  -- For a trial that runs in a project. It answers its request for as long as any of its reads match.
  CREATE TABLE provenance (
    trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE,
    request TEXT,                    -- null for an earlier release's trial that no run has asked for yet
    sweep TEXT,                      -- the first to ask for it
    snapshot TEXT,
    packages TEXT,
    command TEXT                     -- JSON
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX provenance_by_request ON provenance (request);
  CREATE TABLE reads (
    trial TEXT NOT NULL REFERENCES trials ON DELETE CASCADE,
    document TEXT NOT NULL,
    UNIQUE (trial, document)
  ) STRICT;

  ALTER TABLE identity ADD COLUMN place TEXT;    -- JSON: where this file lay when it was last written

  CREATE TABLE versions (
    sweep TEXT NOT NULL,
    version INTEGER NOT NULL,
    changed TEXT NOT NULL DEFAULT '[]',
    started_at INTEGER,
    ground TEXT NOT NULL DEFAULT '{}',   -- JSON: VersionSource
    record TEXT,                     -- JSON: SweepRecord, once a later version has begun
    PRIMARY KEY (sweep, version)
  ) STRICT;
  CREATE TABLE version_members (
    sweep TEXT NOT NULL,
    version INTEGER NOT NULL,
    experiment TEXT NOT NULL,
    position INTEGER NOT NULL,
    trial TEXT NOT NULL,
    stopped TEXT,
    params TEXT NOT NULL,
    seed INTEGER,
    lineage TEXT,
    PRIMARY KEY (sweep, version, experiment, position)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX version_members_by_trial ON version_members (trial);

  -- What a trial chose for itself as it ran.
  CREATE TABLE choices (
    trial TEXT PRIMARY KEY REFERENCES trials ON DELETE CASCADE,
    params TEXT NOT NULL,
    pruned INTEGER NOT NULL,
    data TEXT NOT NULL
  ) STRICT;
  `,
];
