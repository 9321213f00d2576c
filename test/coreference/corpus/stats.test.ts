import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { SPLITS } from "../../../src/coreference/corpus/document.js";
import { readDocuments } from "../../../src/coreference/corpus/read.js";
import { corpusStats } from "../../../src/coreference/corpus/stats.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { scratch, sharedData, sweep } from "../../support/cli.js";
import { conll, read } from "./support.js";

test("sweep data stats counts as annotated, and says what training drops", async () => {
  const cwd = scratch({ "c/train/1": conll("(1)|(1) (1) (2) (3"), "c/test/1": conll("- - - -") });
  expect(await sweep(["data", "stats", "c"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("c/train/1:5: "),
  });

  const { stdout, stderr } = await sweep(["data", "stats", "c", "--lenient", "--json"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({
    ...{ documents: 2, sentences: 2, tokens: 8, mentions: 4, entities: 2, singletons: 1 },
    dropped: { singletons: 1, duplicate_spans: 1, malformed_mentions: 1 },
    splits: { train: { mentions: 4 }, test: { mentions: 0 } },
  });
  expect(stderr).toContain("the same document is in two splits");

  const table = await sweep(["data", "stats", "c/train/1", "c/test/1", "--lenient"], { cwd });
  expect(table.stdout).toMatch(/^documents +2\n.*malformed mentions: 1\n$/s);
});

const corpora = sharedData("corpora") ?? "";

describe.skipIf(!corpora)("real corpora", () => {
  test.each([
    ["ontogum", [177, 30, 30], [177_410, 28_119, 28_397], [23_320, 3818, 3581], 0],
    ["gum", [177, 30, 30], [177_410, 28_119, 28_397], [49_649, 7897, 7927], 38],
    ["litbank", [80, 10, 10], [169_456, 20_438, 20_638], [23_218, 3053, 2832], 20],
  ])("%s has its known counts", (name, documents, tokens, mentions, percentSingletons) => {
    const stats = corpusStats([join(corpora, name)], {});
    for (const [at, split] of SPLITS.entries()) {
      expect(stats.splits?.[split]).toMatchObject({
        documents: documents[at],
        tokens: tokens[at],
        mentions: mentions[at],
      });
    }
    expect(Math.round((100 * stats.singletons) / stats.mentions)).toBe(percentSingletons);
    if (name === "ontogum") expect(stats.dropped).toMatchObject({ duplicate_spans: 7, crossing_pairs: 4 });
  });

  test.each(["ontogum", "gum/dev", "litbank/dev", "corefud-sample"])("%s survives writing and reading", (name) => {
    const documents = readDocuments(join(corpora, name));
    const content = (some: typeof documents) =>
      some.map(({ id, sentences, speakers, clusters }) => JSON.stringify({ id, sentences, speakers, clusters }));
    for (const format of ["conll", "conllu", "jsonlines"] as const) {
      expect(content(read(writeDocuments(documents, format)).documents)).toEqual(content(documents));
    }
  });
});
