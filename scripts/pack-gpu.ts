// Packs all that the checks of test/cuda/on-gpu.mjs need on a GPU machine without a network, Node or a compiler.
// Usage: npm run build && node dist/scripts/pack-gpu.js [FILE]
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { provideCorpus } from "../src/coreference/corpus/catalogue/provide.js";
import { loadCorpus } from "../src/coreference/corpus/load.js";
import { provideGlove } from "../src/coreference/corpus/vectors/glove.js";
import { readPackedVectors, writePackedVectors } from "../src/coreference/corpus/vectors/packed.js";
import { vocabularyOf } from "../src/coreference/models/input/lexicon.js";
import { packageRoot } from "../src/support/machine/package.js";
import { runProgram } from "../src/support/machine/programs.js";
import { buildKernels, instructionSets } from "../src/tensor/install/cpu.js";

const MOST_BYTES = 60e6;
const CHECKS = [
  "bench",
  "dist/bench",
  "test/cuda",
  "test/tensor",
  "test/coreference/models",
  "reports/soft-target-ontogum/results.json",
];
// Node reads none of these: types, source maps, browser bundles, and what SQLite was compiled from.
const UNUSED = [
  /\.(map|[cm]?ts|md)$/,
  /@tensorflow\/[^/]+\/(dist|wasm-out)\/(?!.*\.(node\.js|wasm)$)/,
  /better-sqlite3\/(deps|src|build\/(?!Release$|Release\/better_sqlite3\.node$))/,
];

const RUN = `#!/bin/sh
cd "$(dirname "$0")"
export PATH="$PWD/bin:$PATH:$PWD/fallback" SWEEP_CACHE="$PWD/cache" SWEEP_CORPORA="$PWD/corpora"
exec node test/cuda/on-gpu.mjs "$@"
`;

// For a machine that has only `python3`. A link to that would lose its virtual environment, and PyTorch with it.
const PYTHON = '#!/bin/sh\nexec python3 "$@"\n';

const archive = resolve(process.argv[2] ?? "sweep-gpu.tar.xz");
const staging = mkdtempSync(join(tmpdir(), "sweep-pack-"));
process.on("exit", () => rmSync(staging, { recursive: true }));
const root = join(staging, "sweep-gpu");
const copy = (from: string, to: string, filter?: (path: string) => boolean): void =>
  cpSync(from, join(root, to), { recursive: true, dereference: true, filter });
const readJson = <Content>(name: string): Content => JSON.parse(readFileSync(join(packageRoot, name), "utf8"));

copy(process.execPath, "bin/node");
writeFileSync(join(root, "run"), RUN, { mode: 0o755 });
mkdirSync(join(root, "fallback"));
writeFileSync(join(root, "fallback/python"), PYTHON, { mode: 0o755 });
const shipped = readJson<{ files: string[] }>("package.json").files.filter((name) => !name.startsWith("!"));
for (const name of ["package.json", ...shipped, ...CHECKS]) copy(join(packageRoot, name), name);
const isUsed = (path: string): boolean => !UNUSED.some((pattern) => pattern.test(path));
const { packages } = readJson<{ packages: Record<string, { dev?: boolean }> }>("package-lock.json");
for (const [name, { dev }] of Object.entries(packages)) {
  if (name && !dev && existsSync(join(packageRoot, name))) copy(join(packageRoot, name), name, isUsed);
}
for (const instructions of instructionSets()) {
  const file = await buildKernels(instructions);
  copy(file, join("cache/kernels", basename(file)));
}

// GUM has the mentions that OntoGUM leaves out. Of GloVe, only the corpus's own words travel.
for (const name of ["ontogum", "gum"] as const) copy(await provideCorpus(name, console.warn), join("corpora", name));
const { corpus } = await loadCorpus("ontogum", { directory: ".", notify: console.warn });
const words = [...vocabularyOf(Object.values(corpus).flat())].flatMap((word) => [word, word.toLowerCase()]);
const glove = await provideGlove(console.warn);
const { dimension, vectors } = readPackedVectors(glove, new Set(words));
mkdirSync(join(root, "cache/vectors"));
await writePackedVectors(join(root, "cache/vectors", basename(glove)), dimension, [
  [...vectors].map(([word, values]) => [word, [...values]]),
]);

await runProgram("tar", ["-cJf", archive, "-C", staging, "sweep-gpu"], { env: { ...process.env, XZ_OPT: "-3" } });
const { size } = statSync(archive);
console.log(`${archive} has ${(size / 1e6).toFixed(1)} MB. There: tar -xf ${basename(archive)} && sweep-gpu/run`);
if (size > MOST_BYTES) {
  console.error(`That is over ${MOST_BYTES / 1e6} MB.`);
  process.exitCode = 1;
}
