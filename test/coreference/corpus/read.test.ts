import { truncateSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readDocuments, readForPrediction } from "../../../src/coreference/corpus/read.js";
import { MAX_FILE_BYTES, readLines, readText } from "../../../src/support/files/text.js";
import { packageRoot } from "../../../src/support/machine/package.js";
import { runProgram } from "../../../src/support/machine/programs.js";
import { scratch } from "../../support/cli.js";
import { conll, read, sentences } from "./support.js";

test("a folder tree gives each document once, and says what it passed over", () => {
  const folder = scratch({
    "a/x.v4_gold_conll": conll("(1)", "gold"),
    "a/x.v9_auto_conll": conll("(1)", "twin"),
    "a/x.v4_gold_skel": conll("(1)", "skeleton"),
    "a/y.v4_auto_conll": conll("(1)", "auto"),
    "b/c/z.gz": gzipSync(conll("(1)", "zipped")),
    "b/.hidden": conll("(1)", "hidden"),
    "README.md": "About this corpus",
    "notes.txt": "To do",
    "photo.png": Uint8Array.of(137, 80, 0, 0, 0, 0),
  });
  const warnings: string[] = [];
  const ids = (path: string) => readDocuments(path, { notify: (text) => warnings.push(text) }).map(({ id }) => id);
  expect(ids(folder)).toEqual(["gold", "auto", "zipped"]);
  expect(ids(join(folder, "**/*_conll"))).toEqual(["gold", "auto"]);
  expect(warnings).toEqual([
    expect.stringMatching(/passed over .*notes.txt: no CoNLL/),
    expect.stringMatching(/photo.png: .*save it as UTF-8/),
  ]);
  expect(() => ids(join(folder, "*.conllu"))).toThrow(/no such file or folder/);
  expect(() => ids(join(folder, "*.txt"))).toThrow(/no file here is CoNLL/);
});

test.each([
  ["damaged", new Uint8Array(64), /b\.conll: not readable as text/],
  ["empty", "", /b\.conll: no CoNLL/],
])("a file that is named like the others but is %s is not passed over", (_, content, reason) => {
  const folder = scratch({ "a.conll": conll("(1)"), "b.conll": content });
  expect(() => readDocuments(folder)).toThrow(reason);
  expect(readDocuments(folder, { lenient: true })).toHaveLength(1);
});

test("a file or a line over the limit is refused, zipped or not", () => {
  const folder = scratch({ large: "", zipped: gzipSync("a".repeat(2 ** 20 + 1)) });
  truncateSync(join(folder, "large"), MAX_FILE_BYTES + 1);
  expect(() => readDocuments(join(folder, "large"))).toThrow(/limit of 256 MiB/);
  expect(() => readText(join(folder, "zipped"), 2 ** 20)).toThrow(/limit of 1 MiB/);
  expect(() => read(`a\nb\n${"c".repeat(2 ** 25)}`)).toThrow(/:3: the line is over the limit of 33,554,432 characters/);
});

test("lines are whole however the pieces of a large file fall", () => {
  const lines = Array.from({ length: 30_000 }, (_, at) => "語".repeat(at % 7));
  expect([...readLines(join(scratch({ file: `${lines.join("\r\n")}\r\n` }), "file"))]).toEqual(lines);
});

const predictable = (text: string) => readForPrediction(join(scratch({ "story.txt": text }), "story.txt"));

test.each([
  [
    "Dr. Lee didn't pay $3.50 in the U.S. today. Ann’s dog\nleft.",
    "Dr. Lee did n't pay $ 3.50 in the U.S. today . / Ann ’s dog left .",
  ],
  ['"Why?" she asked. "Go." He went...', '" Why ? " she asked . / " Go . " / He went ...'],
  [
    "A title\n\nSee https://example.org/a (or a@example.org).",
    "A title / See https://example.org/a ( or a@example.org ) .",
  ],
  ["Она пришла. Он ушёл.", "Она пришла . / Он ушёл ."],
  ["It appeared in Nature (2019)", "It appeared in Nature ( 2019 )"],
  ["Chapter (1)\nShe came home.", "Chapter ( 1 ) She came home ."],
  ["#hashtags are words", "# hashtags are words"],
])("plain text is tokenised and split: %j", (text, expected) => {
  expect(predictable(text)).toEqual([{ id: "story", sentences: sentences(expected), clusters: [] }]);
});

test("text without spaces is split at its own full stops", () => {
  expect(predictable("她来了。他走了。")[0].sentences.map((words) => words.join(""))).toEqual(["她来了。", "他走了。"]);
});

test("prediction takes a corpus file with broken or no chains, but not an empty one", () => {
  expect(predictable(conll("(1 -"))[0].sentences).toEqual([["w0", "w1"]]);
  expect(predictable('{"sentences": [["Hi"]]}')[0].sentences).toEqual([["Hi"]]);
  expect(() => predictable(" \n")).toThrow(/no words to tag/);
});

test("mutated files give only sound results or clean errors", async () => {
  const args = [join(packageRoot, "test/coreference/corpus/fuzz-readers.mjs"), "--inputs", "300", "--json"];
  const readers = JSON.parse(await runProgram(process.execPath, args));
  expect(readers).toHaveLength(10);
  for (const { results, refusals } of readers) {
    expect(results + refusals).toBe(300);
    expect(Math.min(results, refusals)).toBeGreaterThan(0);
  }
});
