import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, messageOf } from "../../../support/errors.js";
import { writeFileAtomically } from "../../../support/files/paths.js";
import { sha256 } from "../../../support/hash.js";
import { SPLITS } from "../document.js";
import type { CatalogueEntry } from "./catalogue.js";

const CONNECTIONS = 8;
const ATTEMPTS = 3;
const TIMEOUT_MS = 30_000;

async function fetchBytes(url: string): Promise<Uint8Array> {
  for (let attempt = 1; ; attempt++) {
    let cause: string;
    let mayPass = true;
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      const bytes = new Uint8Array(await response.arrayBuffer());
      if (response.ok) return bytes;
      cause = `HTTP ${response.status}`;
      mayPass = response.status === 429 || response.status >= 500;
    } catch (error) {
      cause = messageOf((error as Error).cause ?? error) || "no connection";
    }
    if (!mayPass || attempt === ATTEMPTS) throw new InputError(`${url} failed (${cause})`);
    await sleep(250 * attempt ** 2);
  }
}

/** `target` appears only once every file is there and right. A download that stops is resumed by the next. */
export async function downloadCorpus(entry: CatalogueEntry, server: string, target: string): Promise<void> {
  const partial = `${target}.partial`;
  const base = [server.replace(/\/$/, ""), entry.repository, entry.commit, entry.folder].join("/");
  const wanted = SPLITS.flatMap((split) =>
    Object.entries(entry.checksums[split]).map(([name, checksum]) => ({
      url: `${base}/${encodeURIComponent(name)}`,
      path: join(partial, split, name),
      checksum,
    })),
  ).filter(({ path, checksum }) => !existsSync(path) || sha256(readFileSync(path)) !== checksum);

  const failures: unknown[] = [];
  const work = async (): Promise<void> => {
    for (let file = wanted.shift(); file && failures.length === 0; file = wanted.shift()) {
      const bytes = await fetchBytes(file.url);
      if (sha256(bytes) !== file.checksum) throw new InputError(`${file.url} does not have the expected checksum`);
      writeFileAtomically(file.path, bytes);
    }
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, () => work().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];

  const source = `https://github.com/${entry.repository}/tree/${entry.commit}/${entry.folder}`;
  writeFileAtomically(join(partial, "ATTRIBUTION.md"), `${entry.credit}\n\nSource and licences: ${source}\n`);
  renameSync(partial, target);
}
