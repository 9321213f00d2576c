// Finds or builds the library in native/ that traces a trial, and gives the environment that loads it.
import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { sha256 } from "../support/hash.js";
import { cachePath } from "../support/machine/cache.js";
import { packageRoot } from "../support/machine/package.js";
import { findProgram } from "../support/machine/programs.js";

const SOURCES = join(packageRoot, "native");
const VARIABLE = "SWEEP_TRACE";
/** As in native/trace.h. */
const MOST_PASSED = 256;
export const HIDDEN_LINK = "/.";
export const SHOWN_LINK = "/./.";
export const WITHHELD_FOLDER = ".withheld";

export const PREBUILT: string = join(packageRoot, `dist/native/trace-${process.platform}-${process.arch}.so`);

export interface TracerSettings {
  log: string;
  folder: string;
  tree: string;
  origin: string;
  since: number;
  began: number;
  passed: string[];
}

/** It names no version of any symbol, and so loads with an older C library than it was built with. */
export function buildTracer(compiler: string, output: string): void {
  const sources = readdirSync(SOURCES).flatMap((name) => (name.endsWith(".c") ? [join(SOURCES, name)] : []));
  const flags = ["-O2", "-shared", "-fPIC", "-nostdlib", "-fvisibility=hidden", "-fno-stack-protector"];
  const atomics = process.arch === "arm64" ? ["-mno-outline-atomics"] : [];
  const partial = `${output}.${randomUUID()}.partial`;
  mkdirSync(dirname(output), { recursive: true });
  const linking = ["-Wl,--no-as-needed", "-l:libdl.so.2"];
  execFileSync(compiler, [...flags, ...atomics, "-U_FORTIFY_SOURCE", "-o", partial, ...sources, ...linking], {
    stdio: "pipe",
  });
  renameSync(partial, output);
}

export function tracerEnvironment(library: string, settings: TracerSettings, preload?: string): Record<string, string> {
  const { log, folder, tree, origin, since, began, passed } = settings;
  const fields = [
    log,
    library,
    folder,
    tree,
    origin,
    tree + origin,
    Math.ceil(since),
    Math.floor(began),
    ...passed.slice(0, MOST_PASSED),
  ];
  return { [VARIABLE]: fields.join("\n"), LD_PRELOAD: preload ? preload + delimiter + library : library };
}

function works(library: string): boolean {
  // The loader would take either for the end of the path.
  if (!existsSync(library) || /[\s:]/.test(library)) return false;
  const log = join(tmpdir(), `sweep-trace-${randomUUID()}`);
  writeFileSync(log, "", { flag: "wx" });
  const env = tracerEnvironment(library, { log, folder: log, tree: log, origin: log, since: 0, began: 0, passed: [] });
  const isSeen = spawnSync("/bin/sh", ["-c", ":"], { env }).status === 0 && readFileSync(log).length > 0;
  rmSync(log, { force: true });
  return isSeen;
}

function locateTracer(): string | undefined {
  if (process.platform !== "linux") return undefined;
  try {
    if (works(PREBUILT)) return PREBUILT;
    const texts = readdirSync(SOURCES).map((name) => readFileSync(join(SOURCES, name), "utf8"));
    const own = cachePath("tracer", `${process.arch}-${sha256(texts.join()).slice(0, 16)}.so`);
    if (existsSync(PREBUILT) && !existsSync(own)) {
      mkdirSync(dirname(own), { recursive: true });
      writeFileSync(own, readFileSync(PREBUILT));
    }
    if (works(own)) return own;
    buildTracer(findProgram("cc", "gcc", "clang") ?? "cc", own);
    return works(own) ? own : undefined;
  } catch {
    return undefined;
  }
}

let found: { library?: string } | undefined;

/** Undefined where trials cannot be traced, or `SWEEP_TRACER=off` says that they must not be. */
export function findTracer(): string | undefined {
  if (process.env.SWEEP_TRACER === "off") return undefined;
  found ??= { library: locateTracer() };
  return found.library;
}
