// Where a corpus of the catalogue comes from: SWEEP_CORPORA, else the cache, else a download.

import { join } from "node:path";
import { InputError } from "../../../support/errors.js";
import { resolveUserPath } from "../../../support/files/paths.js";
import { cachePath, withLock } from "../../../support/machine/cache.js";
import { warning } from "../../../support/messages.js";
import { isFolder } from "../files.js";
import { CATALOGUE, type CorpusName } from "./catalogue.js";
import { downloadCorpus } from "./download.js";

const UPSTREAM = "https://raw.githubusercontent.com";

export function findLocalCopy(name: CorpusName): string | undefined {
  if (!process.env.SWEEP_CORPORA) return undefined;
  const copies = resolveUserPath(process.env.SWEEP_CORPORA, ".");
  if (!isFolder(copies))
    throw new InputError(`SWEEP_CORPORA names ${copies}, which is not a folder. Mend or unset it.`);
  return isFolder(join(copies, name)) ? join(copies, name) : undefined;
}

/** The corpus's folder. */
export async function provideCorpus(name: CorpusName, notify: (message: string) => void): Promise<string> {
  const entry = CATALOGUE[name];
  const folder = findLocalCopy(name) ?? cachePath("corpora", `${name}-${entry.commit.slice(0, 7)}`);
  if (isFolder(folder)) return folder;
  await withLock(folder, async () => {
    if (isFolder(folder)) return;
    notify(`Downloading ${name} into ${folder}`);
    await downloadCorpus(entry, process.env.SWEEP_MIRROR || UPSTREAM, folder).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(
        `cannot download ${name}: ${error.reason}. Try again, or set SWEEP_CORPORA to a folder that holds ${name}/train, dev and test.`,
      );
    });
  });
  return folder;
}

/** The folder of the fuller annotation of a corpus's texts, if there is one. A local copy can do without it. */
export async function provideFuller(name: CorpusName, notify: (message: string) => void): Promise<string | undefined> {
  const { fuller } = CATALOGUE[name];
  try {
    return fuller && (await provideCorpus(fuller, notify));
  } catch (error) {
    if (!(error instanceof InputError) || !findLocalCopy(name)) throw error;
    notify(warning(`going on without the mentions that ${name} omits: ${error.message}`));
    return undefined;
  }
}
