// What a remote worker gets in place of a snapshot's links to data: the data itself, or only its names if it is private.

import { Hashes } from "./hashes.js";
import { ancestorsOf, isBelow, isLitter, list, look, within } from "./names.js";
import { MOST_HASHED_FILES } from "./reads.js";
import { type Found, type Limit, refuseBeyond, type Scanner } from "./scan.js";
import type { Entries, Snapshot } from "./snapshot.js";

const SHIPPING_LIMIT: Limit = {
  files: MOST_HASHED_FILES,
  bytes: 50 * 2 ** 30,
  purpose: "to send to remote workers",
  remedy:
    'Have git ignore what trials do not need. Data that the workers have at the same path can be ignored and listed under "shared".',
};

/** Of each private folder, this many names are sent, so that a trial which needs one of its files can be told which. */
const MOST_WITHHELD_NAMES = 1000;

interface Options {
  origin: string;
  shared: string[];
  /** The files that `inputs` names. */
  named: string[];
}

function withheld(top: string, origin: string, named: Set<string>, aboveNamed: Set<string>): Entries {
  const entries: Entries = [];
  const paths = [top];
  let count = 0;
  for (const path of paths) {
    const stats = look(within(origin, path), { follow: true });
    if (!stats?.isDirectory()) {
      if (stats) entries.push([path, { kind: "withheld", bytes: stats.size }]);
      continue;
    }
    let names: string[] | undefined;
    try {
      if (count <= MOST_WITHHELD_NAMES || aboveNamed.has(path))
        names = list(within(origin, path)).map(({ name }) => name);
    } catch {}
    const inner = names?.flatMap((name) => (isLitter(name) || named.has(`${path}/${name}`) ? [] : `${path}/${name}`));
    const unnamed = inner?.filter((each) => !aboveNamed.has(each)).length ?? 0;
    count += unnamed;
    const isListed = inner && (unnamed === 0 || count <= MOST_WITHHELD_NAMES);
    entries.push([path, { kind: isListed ? "folder" : "unlisted" }]);
    for (const each of inner ?? []) if (isListed || aboveNamed.has(each)) paths.push(each);
  }
  return entries;
}

export async function shipment(snapshot: Snapshot, scanner: Scanner, options: Options): Promise<Entries> {
  const { origin, shared } = options;
  const isMissing = (path: string): boolean => !/^(file|machine)$/.test(snapshot.nearest(path)[1].kind);
  const named = new Set(options.named.filter(isMissing));
  const aboveNamed = new Set([...named].flatMap(ancestorsOf));
  const found: Found = [];
  for (const [path, entry] of snapshot.entries) {
    if (entry.kind !== "linked") continue;
    for (const each of entry.private ? [[path, entry] as Found[number]] : await scanner.expand(path, SHIPPING_LIMIT))
      found.push(each);
  }
  const wanted = [...named].flatMap((path) => {
    const stats = look(within(origin, path));
    return stats?.isFile() ? [[path, stats] as const] : [];
  });
  const sizes = new Map(wanted.map(([path, { size }]) => [path, size]));
  for (const [path, what] of [...snapshot.entries, ...found]) {
    if (!("kind" in what)) sizes.set(path, what.size);
    else if (what.kind === "file") sizes.set(path, what.bytes);
  }
  refuseBeyond(SHIPPING_LIMIT, [...sizes], origin);

  const entries: Entries = [...aboveNamed].flatMap(
    (path): Entries => (snapshot.entries.has(path) ? [] : [[path, { kind: "folder" }]]),
  );
  for (const [path, entry] of await scanner.hashed(found)) {
    if (entry.kind !== "linked") entries.push([path, entry]);
    else if (shared.some((folder) => isBelow(path, folder))) entries.push([path, { kind: "machine" }]);
    else for (const each of withheld(path, origin, named, aboveNamed)) entries.push(each);
  }
  for (const [path, stats] of wanted) {
    const sha256 = await Hashes.of(origin).digest(within(origin, path), stats);
    entries.push([
      path,
      { kind: "file", sha256, bytes: stats.size, ...(stats.mode & 0o111 ? { executable: true } : {}) },
    ]);
  }
  return entries;
}
