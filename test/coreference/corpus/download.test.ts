import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, dirname, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { CATALOGUE, CORPUS_NAMES } from "../../../src/coreference/corpus/catalogue/catalogue.js";
import { downloadCorpus } from "../../../src/coreference/corpus/catalogue/download.js";
import { SPLITS } from "../../../src/coreference/corpus/document.js";
import { loadCorpus } from "../../../src/coreference/corpus/load.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { sha256 } from "../../../src/support/hash.js";
import { scratch, sharedData, sweep } from "../../support/cli.js";
import { chains, documentOf } from "./support.js";

const corpora = sharedData("corpora");

afterEach(() => vi.unstubAllEnvs());

/** `answer` gives a body, or an HTTP status. */
async function serve(answer: (path: string) => string | Buffer | number) {
  const requests: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    requests.push(url);
    const body = answer(url);
    if (typeof body === "number") response.writeHead(body).end();
    else response.end(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

const ENTRY = {
  repository: "owner/name",
  commit: "abc",
  folder: "data",
  credit: "Some credit",
  checksums: { train: { a: sha256("a") }, dev: { b: sha256("b") }, test: { c: sha256("c") } },
};

test("a download rides out a passing failure", async () => {
  const { url, requests } = await serve((path) => (requests.length === 1 ? 503 : basename(path)));
  const target = join(scratch(), "corpus");
  await downloadCorpus(ENTRY, url, target);
  expect(requests).toContain("/owner/name/abc/data/b");
  expect(["train/a", "dev/b", "test/c"].map((name) => readFileSync(join(target, name), "utf8"))).toEqual([..."abc"]);
  expect(readFileSync(join(target, "ATTRIBUTION.md"), "utf8")).toContain("Some credit");
});

test("a wrong checksum leaves no corpus, and the next download fetches only what is missing", async () => {
  let changed = true;
  const { url, requests } = await serve((path) => (changed && path.endsWith("/b") ? "other" : basename(path)));
  const target = join(scratch(), "corpus");
  await expect(downloadCorpus(ENTRY, url, target)).rejects.toThrow(/data\/b does not have the expected checksum/);
  expect(existsSync(target)).toBe(false);
  changed = false;
  await downloadCorpus(ENTRY, url, target);
  expect(requests.slice(3)).toEqual(["/owner/name/abc/data/b"]);
  expect(readdirSync(dirname(target))).toEqual(["corpus"]);
});

test("sweep data get exits 2 with the mend when it cannot fetch", async () => {
  const env = { SWEEP_MIRROR: (await serve(() => 404)).url, SWEEP_CACHE: scratch() };
  expect(await sweep(["data", "get", "litbank"], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/cannot download litbank: .*HTTP 404.*SWEEP_CORPORA/),
  });
  expect((await sweep(["data", "get", "glove"], { env })).stderr).toContain("glove-100d");
});

test("a local OntoGUM takes its unannotated mentions from GUM, or goes on without them", async () => {
  const { url, requests } = await serve(() => 404);
  const copy = (name: string, clusters: string) =>
    SPLITS.map((split) => [
      `${name}/${split}/1`,
      writeDocuments([documentOf(split, `${split} b c d`, clusters)], "conllu"),
    ]);
  const load = async (files: string[][]) => {
    const warnings: string[] = [];
    vi.stubEnv("SWEEP_CORPORA", scratch(Object.fromEntries(files)));
    const { corpus } = await loadCorpus("ontogum", { directory: ".", notify: (text) => warnings.push(text) });
    return { unannotated: corpus.dev[0].unannotated, warnings };
  };
  vi.stubEnv("SWEEP_MIRROR", url).stubEnv("SWEEP_CACHE", scratch());

  const both = await load([...copy("ontogum", "0 1"), ...copy("gum", "0 1 2, 2-3")]);
  expect(both).toEqual({ unannotated: chains("2 2-3").flat(), warnings: [] });
  expect(requests).toEqual([]);
  const alone = await load(copy("ontogum", "0 1"));
  expect(alone.unannotated).toEqual([]);
  expect(alone.warnings.at(-1)).toMatch(/going on without .*cannot download gum/);
});

test.skipIf(!corpora)("every real file has its checksum, and two fetches at once download each once", async () => {
  const files = new Map<string, string>();
  for (const name of CORPUS_NAMES) {
    const { repository, commit, folder } = CATALOGUE[name];
    for (const split of SPLITS) {
      const local = join(corpora ?? "", name, split);
      for (const file of readdirSync(local)) files.set(`/${repository}/${commit}/${folder}/${file}`, join(local, file));
    }
  }
  const { url, requests } = await serve((path) => readFileSync(files.get(path) ?? ""));
  const env = { SWEEP_MIRROR: url, SWEEP_CACHE: scratch() };
  const runs = await Promise.all(
    ["ontogum", "litbank", "litbank"].map((name) => sweep(["data", "get", name], { env })),
  );
  expect(runs.map(({ status }) => status)).toEqual([0, 0, 0]);
  expect(requests.sort()).toEqual([...files.keys()].sort());
  expect(readdirSync(join(runs[1].stdout.trim(), "dev"))).toHaveLength(10);
});
