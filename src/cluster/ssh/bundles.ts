// What a host is sent: this package with what it depends on, and a Node to run it. Each is an archive in the cache,
// named after its content, so a host keeps it from one run to the next.
import { createWriteStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { create } from "tar";
import { writeFileAtomically } from "../../support/files/paths.js";
import { sha256 } from "../../support/hash.js";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { packageRoot } from "../../support/machine/package.js";

/** A worker for commands never loads these, and they are most of the weight. */
const NOT_FOR_COMMANDS =
  /^(@(tensorflow|huggingface)\/|koffi|selfsigned|vega|@resvg\/|@expo-google-fonts\/|opentype|.*pdfkit|better-sqlite3|hyparquet|@?preact|esbuild)/;
const NEVER_RUN = /(\.(map|d\.[cm]?ts)|\/__pycache__)$/;
/** A bundle that has not been needed for this long is removed, here and on the hosts. */
export const KEPT_DAYS = 30;

export interface Bundle {
  /** Of the folder that it is unpacked into. */
  name: string;
  /** Gives the path of a .tar.gz, which it makes if need be. */
  provide(): Promise<string>;
}

/** `program` is relative to the bundle's folder. */
export type NodeBundle = Bundle & { program: string };

function readManifest(folder: string): Record<string, Record<string, string> | undefined> & { files?: string[] } {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** As Node looks for it. */
function findPackage(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(join(folder, "package.json"))) return folder;
  return from === dirname(from) ? undefined : findPackage(name, dirname(from));
}

function dependenciesOf(folder: string, leftOut: RegExp | undefined, found = new Set<string>()): Set<string> {
  const { dependencies, optionalDependencies } = readManifest(folder);
  for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
    const dependency = findPackage(name, folder);
    if (!dependency || found.has(dependency) || leftOut?.test(name)) continue;
    dependenciesOf(dependency, leftOut, found.add(dependency));
  }
  return found;
}

function stampOf(path: string): string[] {
  const stats = statSync(path);
  if (!stats.isDirectory()) return [`${path} ${stats.size} ${stats.mtimeMs}`];
  return readdirSync(path).flatMap((name) => (NEVER_RUN.test(`/${name}`) ? [] : stampOf(join(path, name))));
}

function cached(name: string, make: (file: string) => Promise<void>): Bundle {
  const [folder, file] = [cachePath("bundles"), cachePath("bundles", `${name}.tar.gz`)];
  const provide = async (): Promise<string> => {
    if (existsSync(file)) return file;
    await mkdir(folder, { recursive: true });
    for (const other of (await readdir(folder)).map((other) => join(folder, other))) {
      const stats = await stat(other).catch(() => undefined);
      if (stats?.isFile() && Date.now() - stats.mtimeMs > KEPT_DAYS * 86_400_000) await rm(other, { force: true });
    }
    await make(`${file}.partial`);
    await rename(`${file}.partial`, file);
    return file;
  };
  return { name, provide: () => withLock(file, provide, () => {}) };
}

function archive(file: string, cwd: string, paths: string[]): Promise<void> {
  const filter = (path: string): boolean => !NEVER_RUN.test(path);
  return pipeline(
    create({ cwd, filter, follow: true, portable: true, gzip: { level: 1 } }, paths),
    createWriteStream(file),
  );
}

/** `root` is where the package lies in it, since its dependencies may have been installed beside it. */
export function packageBundle(onlyCommands: boolean): Bundle & { root: string } {
  const own = ["package.json", ...(readManifest(packageRoot).files ?? [])]
    .map((name) => join(packageRoot, name))
    .filter(existsSync);
  const dependencies = [...dependenciesOf(packageRoot, onlyCommands ? NOT_FOR_COMMANDS : undefined)];
  let top = packageRoot;
  while (dependencies.some((folder) => relative(top, folder).startsWith(".."))) top = dirname(top);
  const outermost = dependencies.filter((folder) => !dependencies.some((other) => folder.startsWith(`${other}/`)));
  const stamps = [...own, ...dependencies.map((folder) => join(folder, "package.json"))].flatMap(stampOf);
  const paths = [...own, ...outermost].map((path) => relative(top, path));
  const name = `sweep-${sha256(stamps.join("\n")).slice(0, 16)}`;
  return { ...cached(name, (file) => archive(file, top, paths)), root: relative(top, packageRoot) };
}

/** The one that runs this process. */
export function ownNode(): NodeBundle {
  const path = realpathSync(process.execPath);
  const name = `node-${sha256(stampOf(path).join()).slice(0, 16)}`;
  return { ...cached(name, (file) => archive(file, dirname(path), [basename(path)])), program: basename(path) };
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url).catch((error) => ({ ok: false as const, status: error.cause?.message ?? error }));
  if (!response.ok) throw new Error(`it needs another Node than this machine's, and ${url} gave: ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

/** The official build of this process's version, for a platform such as linux-x64. This machine downloads it. */
export function officialNode(platform: string): NodeBundle {
  const name = `node-${process.version}-${platform}`;
  const release = `${process.env.NODEJS_ORG_MIRROR || "https://nodejs.org/dist"}/${process.version}`;
  const make = async (file: string): Promise<void> => {
    const [sums, content] = await Promise.all(
      ["SHASUMS256.txt", `${name}.tar.gz`].map((part) => download(`${release}/${part}`)),
    );
    if (!sums.includes(`${sha256(content)}  ${name}.tar.gz`))
      throw new Error(`${release}/${name}.tar.gz does not match its checksum`);
    writeFileAtomically(file, content);
  };
  return { ...cached(name, make), program: `${name}/bin/node` };
}
