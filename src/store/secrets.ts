// Keeps secrets out of what is stored, and takes out those that formats 1 to 3 let in.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type Sqlite from "better-sqlite3";
import { SecretFilter, secretsInFlag, secretsInWords, secretsOf, withoutSecrets } from "../support/secrets.js";
import type { SweepRecord } from "./records.js";

export function recordWithoutSecrets(record: SweepRecord): SweepRecord {
  const { command, experiments } = record;
  const filter = new SecretFilter(secretsInWords(command));
  return {
    ...record,
    command: command.map((word, index) => (command[index - 1] === "--set" ? withoutSecrets(word) : filter.hide(word))),
    experiments: experiments.map((one) => (one.set ? { ...one, set: one.set.map(withoutSecrets) } : one)),
  };
}

export function secretsInRecord({ command, experiments }: SweepRecord): string[] {
  return [...command, ...experiments.flatMap(({ set = [] }) => set)].flatMap(secretsInFlag);
}

/** What a trial printed is searched for the secrets of the stored commands, of this environment, and of known forms. */
export function clearStoredSecrets(sqlite: Sqlite.Database, logFolder: string | undefined): void {
  const secrets = secretsOf(process.env);
  for (const text of sqlite.prepare<[], string>("SELECT record FROM sweeps").pluck().all()) {
    const record: SweepRecord = JSON.parse(text);
    secrets.push(...secretsInRecord(record));
    const cleared = JSON.stringify(recordWithoutSecrets(record));
    sqlite.prepare("UPDATE sweeps SET record = ? WHERE name = ?").run(cleared, record.name);
  }
  const known = new SecretFilter(secrets);
  const hide = (text: string): string => known.hide(text);
  sqlite.function("without_secrets", hide);
  sqlite.exec("UPDATE trials SET error = without_secrets(error) WHERE error IS NOT NULL");
  if (!logFolder || !existsSync(logFolder)) return;
  for (const entry of readdirSync(logFolder, { withFileTypes: true }).filter((entry) => entry.isFile())) {
    const path = join(logFolder, entry.name);
    const text = readFileSync(path, "utf8");
    const cleared = hide(text);
    if (cleared !== text) writeFileSync(path, cleared);
  }
}
