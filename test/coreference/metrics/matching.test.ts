import { expect, test } from "vitest";
import { bestPairs } from "../../../src/coreference/metrics/dense-assignment.js";
import { chains, conll, conllUa, conllu } from "../corpus/support.js";
import { score } from "./support.js";

const HEADER = "# newdoc id = d\n# global.Entity = eid-etype-head-other";

/** One sentence with these values of Entity. */
const file = (cells: string) =>
  conllu(HEADER, ...cells.split(" ").map((cell, at) => `${at + 1} w${at} ${cell === "_" ? cell : `Entity=${cell}`}`));

/** Words 2 to 4, headed by word 3. */
const KEY = file("_ (e1-x-2 _ e1) _");

test.each([
  ["the same words and head", "_ (e1-x-2 _ e1) _", [100, 100, 100]],
  ["the same words with another head", "_ (e1-x-1 _ e1) _", [100, 0, 100]],
  ["the head alone", "_ _ (e1-x-1) _ _", [0, 100, 100]],
  ["a part that holds the key's head, but has another", "_ _ (e1-x-2 e1) _", [0, 0, 100]],
  ["a part without the head", "_ (e1-x-1) _ _ _", [0, 0, 0]],
  ["more words with the same head", "(e1-x-3 _ _ _ e1)", [0, 100, 0]],
  ["two pieces around a gap", "_ (e1[1/2]-x-1) _ (e1[2/2]-x-1) _", [100, 0, 0]],
])("%s, under exact, head and partial matching", (_name, response, expected) => {
  const recalls = ["exact", "head", "partial"].map((match) => score(KEY, file(response), { match }).mentions.recall);
  expect(recalls).toEqual(expected);
});

test.each(["head", "partial"])("under %s matching a mention has one partner, the one that covers most", (match) => {
  const key = file("(e1-x-2 _ e1) (e1-x-1)");
  const linked = (short: string, long: string) => file(`_ (${long}-x-1(${short}-x-1) ${long}) (e1-x-1)`);
  expect(score(key, linked("e2", "e1"), { match })).toMatchObject({
    mentions: { recall: 100, precision: expect.closeTo(200 / 3) },
    muc: { f1: 100 },
  });
  expect(score(key, linked("e1", "e2"), { match }).muc.f1).toBe(0);
  // Singletons go before mentions are paired.
  expect(score(key, linked("e1", "e2"), { match, singletons: "drop" }).muc.f1).toBe(100);
});

test("zeros are paired by what they depend on, and otherwise by their place", () => {
  const zero = (id: string, dependencies: string) => `${id}\t_\t_\t_\t_\t_\t_\t_\t${dependencies}\tEntity=(e1-x-1)\n`;
  const [first, second] = [conllu(HEADER, "1 a Entity=(e1-x-1)"), conllu("2 b _")];
  const key = first + zero("1.1", "2:nsubj") + second;
  const muc = (response: string) => score(key, response, { match: "head" }).muc.f1;
  expect(muc(first + second + zero("2.1", "2:nsubj"))).toBe(100);
  expect(muc(first + second + zero("2.1", "1:nsubj"))).toBe(0);
  expect(muc(first + zero("1.1", "_") + second)).toBe(100);
});

test("a file without heads is refused, unless first words or the key's tree are asked for", () => {
  const rows = ["the\t3\t(1", "old\t3\t_", "dog\t4\t1)", "ran\t0\t_"].map((row, at) => {
    const [word, parent, entity] = row.split("\t");
    return `${at + 1}\t${word}\t_\t_\t_\t_\t${parent}\t_\t_\t${entity === "_" ? "_" : `Entity=${entity}`}\n`;
  });
  const response = JSON.stringify({ text: ["the", "old", "dog", "ran"], clusters: chains("1-3") });
  expect(score(rows.join(""), response, { match: "head" }).warnings[0]).toMatch(/key seems to mark no.*--heads tree/);
  const many = conll(Array(10).fill("(1 1)").join(" "));
  expect(() => score(many, many, { match: "head" })).toThrow(/key seems to mark no heads.*--heads marked/);
  expect(score(many, many, { match: "head", heads: "marked" })).toMatchObject({ mentions: { f1: 100 }, warnings: [] });
  const tree = { match: "head", heads: "tree" };
  expect(score(rows.join(""), response, tree)).toMatchObject({ mentions: { f1: 100 }, warnings: [] });
  expect(() => score(KEY, KEY, tree)).toThrow(/needs a key in CoNLL-U whose HEAD column is filled/);
  expect(() => score(KEY, KEY, { heads: "tree" })).toThrow(/--heads needs --match/);
});

test("wl-coref's word clusters are its heads", () => {
  const cased_words = ["w0", "w1", "w2", "w3", "w4"];
  const response = (head: number) =>
    JSON.stringify({ cased_words, span_clusters: chains("0-4"), word_clusters: [[head]] });
  expect([1, 2].map((head) => score(KEY, response(head), { match: "head" }).mentions.f1)).toEqual([0, 100]);
});

test.each([
  ["|Min=2,3", 100],
  ["|Min=1,2", 0],
  ["|Min=9", 0],
  ["", 0],
])("a partial match must hold all of CoNLL-UA's minimal span (%s)", (min, f1) => {
  const key = conllUa(`1 a (EntityID=1|MarkableID=m${min}`, "2 b _", "3 c )");
  const response = conllUa("1 a _", "2 b (EntityID=1|MarkableID=m", "3 c )");
  expect(score(key, response, { match: "partial" }).mentions.f1).toBe(f1);
});

test("a head outside its mention is an error only where heads are used", () => {
  const response = file("_ (e1-x-4 _ e1) _");
  expect(score(KEY, response).mentions.f1).toBe(100);
  expect(() => score(KEY, response, { match: "head" })).toThrow(
    /response:4: the mention's head is not one of its words/,
  );
});

// What scipy.optimize.linear_sum_assignment gives for these weights.
test.each([
  ["11 11", "0,0 1,1"],
  ["000 110", "1,1"],
  ["01 01 11", "0,1 2,0"],
  ["000 101 110", "1,2 2,1"],
])("ties between pairings fall as in SciPy: %s", (matrix, expected) => {
  const rows = matrix
    .split(" ")
    .map((row) => [...row].flatMap((cell, column) => (cell === "1" ? { column, weight: 1 } : [])));
  expect(bestPairs(rows, matrix.indexOf(" ")).sort().join(" ")).toBe(expected);
});
