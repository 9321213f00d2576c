import { expect, test } from "vitest";
import { chains, conllu, documentOf, read } from "./support.js";

/** One sentence, with these values of coref_chains. */
const sentence = (cells: string) =>
  conllu(...cells.split(" ").map((cell, at) => `${at + 1} w ${cell === "_" ? cell : `coref_chains=${cell}`}`));

test.each([
  ["two chains", "start-repr-id0 middle-repr-id0,unit-id1 end-repr-id0 _ unit-id0", "0-2 4, 1"],
  ["a chain nested in itself", "start-id0 middle-id0,start-id0 middle-id0,end-id0 end-id0", "0-3 1-2"],
  ["a chain that crosses itself", "start-id0 middle-id0,start-id0 end-id0,middle-id0 end-id0", "0-2 1-3"],
  ["a mention that ends where the next starts", "start-id0 end-id0,start-id0 end-id0", "0-1 1-2"],
])("%s", (_name, cells, expected) => {
  expect(read(sentence(cells)).documents[0].clusters).toEqual(chains(expected));
});

test("multiword tokens and zeros are no words", () => {
  const content = conllu("0.1 _ coref_chains=unit-id0", "1-2 del start_char=0", "1 de _", "2 el coref_chains=unit-id0");
  expect(read(content)).toMatchObject({
    documents: [documentOf("input", "de el", "1")],
    dropped: { mentions_on_empty_nodes: 1 },
  });
});

test.each([
  ["sentence numbers", ["# sent_id = 0", "# sent_id = 1", "# sent_id = 0"], ["", "", ""], ["input", "input_1"]],
  ["offsets", ["", "", ""], ["start_char=1|", "start_char=9|", "start_char=2|"], ["input", "input_1"]],
  ["doc_id", ["# doc_id = a", "# doc_id = a", "# doc_id = b"], ["", "", ""], ["a", "b"]],
  ["newdoc", ["# newdoc id = a\n# sent_id = 0", "", "# newdoc id = b\n# sent_id = 0"], ["", "", ""], ["a", "b"]],
])("documents in one file are told apart by %s", (_name, comments, offsets, ids) => {
  const content = comments.map((comment, at) => conllu(comment, `1 w ${offsets[at]}coref_chains=unit-id0`, ""));
  expect(read(content.join("")).documents).toEqual([documentOf(ids[0], "w / w", "0 1"), documentOf(ids[1], "w", "0")]);
});

test("beside gold entities, Stanza's chains are the response", () => {
  const content = conllu("1 a Entity=(e1)", "2 b coref_chains=unit-id0");
  expect(read(content, { side: "key" }).documents[0].clusters).toEqual(chains("0"));
  expect(read(content, { side: "response" }).documents[0].clusters).toEqual(chains("1"));
});

test.each([
  ["_ start-id0", /:2: the mention "\(id0" is never closed/],
  ["_ end-id0", /:2: .* never opened/],
  ["_ whole-id0", /:2: coref_chains holds "whole-id0"/],
])("%s is an error with its line", (cells, message) => {
  expect(() => read(sentence(cells))).toThrow(message);
});
