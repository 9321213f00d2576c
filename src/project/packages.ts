// The versions of the installed packages that a trial loaded.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { look } from "./names.js";

type Owners = Map<string, [name: string, version: string][]>;

const sites = new Map<string, { stamp: number | undefined; owners: Owners }>();

function textOf(path: string): string {
  return look(path, { follow: true })?.isFile() ? readFileSync(path, "utf8") : "";
}

/** By the name of a file or folder in site-packages, the distributions that put it there. */
function ownersIn(site: string): Owners {
  const stamp = look(site)?.mtimeMs;
  const known = sites.get(site);
  if (known && known.stamp === stamp) return known.owners;
  const owners: Owners = new Map();
  for (const folder of stamp === undefined ? [] : readdirSync(site)) {
    const [, name, version] = /^([^-]+)-([^-]+)(?:-.*)?\.(?:dist|egg)-info$/.exec(folder) ?? [];
    if (!name) continue;
    const tops = textOf(join(site, folder, "top_level.txt")) || textOf(join(site, folder, "RECORD")) || name;
    for (const top of new Set(tops.match(/^\w+(?=[/.,\r\n]|$)/gm))) {
      owners.set(top, [...(owners.get(top) ?? []), [name.toLowerCase().replaceAll("_", "-"), version]]);
    }
  }
  sites.set(site, { stamp, owners });
  return owners;
}

function nodePackage(folder: string): [string, string][] {
  try {
    const { name, version } = JSON.parse(textOf(join(folder, "package.json")));
    return typeof name === "string" && typeof version === "string" ? [[name, version]] : [];
  } catch {
    return [];
  }
}

/** `folders` are those of the packages, in site-packages or node_modules. */
export function packageVersions(folders: Iterable<string>): Record<string, string> {
  const versions = [...folders].flatMap((folder): [string, string][] => {
    if (folder.includes("/node_modules/")) return nodePackage(folder);
    const python = /\/python(3\.\d+)\w?\//.exec(folder)?.[1];
    // Asking for the installed versions reads every package's own record, and loads none of them.
    const owners = /-info$/.test(folder) ? [] : (ownersIn(dirname(folder)).get(basename(folder).split(".")[0]) ?? []);
    return python ? [["python", python], ...owners] : owners;
  });
  return Object.fromEntries(versions.sort());
}
