import { expect, test } from "vitest";
import { chains, conllu, documentOf, read } from "./support.js";

const TWO_DOCUMENTS = conllu(
  "# newdoc id = one",
  "# global.Entity = eid-etype-head-other",
  "# meta::genre = news",
  "# speaker = Ann Lee",
  "1-2 It's _",
  "1 It Entity=(e1-event-1-COVID%2D19_%28disease%29)",
  "2 's SpaceAfter=No",
  "",
  "1 # Entity=(e2-thing-1(e1-event-1)|SpaceAfter=No",
  "2 _ Gloss=x|Entity=e2)",
  "",
  "# newdoc id = two",
  "1 400 000 Entity=(e1-number-1)",
);

test.each([
  ["clean", TWO_DOCUMENTS],
  ["blank lines after every line", TWO_DOCUMENTS.replaceAll("\n", "\r\n\r\n")],
  ["the genre above newdoc", `# meta::genre = news\n${TWO_DOCUMENTS.replace("# meta::genre = news\n", "")}`],
  ["no blank lines", TWO_DOCUMENTS.replaceAll("\n\n", "\n")],
  ["spaces for tabs", TWO_DOCUMENTS.replace(/^(?!.*400).*$/gm, (line) => line.replaceAll("\t", "  "))],
])("documents, multiword tokens, speakers and odd words: %s", (_name, content) => {
  expect(read(content).documents).toEqual([
    { ...documentOf("one", "It 's / # _", "0 2, 2-3"), genre: "news", speakers: ["Ann Lee", ""] },
    { id: "two", sentences: [["400 000"]], clusters: chains("0") },
  ]);
});

test.each([["# global.Entity = entity-GRP-identity"], [""]])("the entity may follow its type (%s)", (header) => {
  const content = conllu(header, "1 a Entity=(person-1", "2 b Entity=person-1)", "3 c Entity=(person-2)");
  expect(read(content).documents[0].clusters).toEqual(chains("0-1, 2"));
});

test("empty nodes are no words, and a mention of them alone is counted as dropped", () => {
  const content = conllu(
    "0.1 _ Entity=(e1-x-1",
    "1 a _",
    "1.1 _ _",
    "2 b _",
    "2.1 _ Entity=e1)",
    "2.2 _ Entity=(e1-x-1)",
    "3 c Entity=(e1-x-1)",
  );
  expect(read(content)).toMatchObject({
    documents: [documentOf("input", "a b c", "0-1 2")],
    dropped: { mentions_on_empty_nodes: 1 },
  });
});

test("a discontinuous mention is one mention, from its first word to its last", () => {
  const content = conllu(
    "1 a Entity=(e1[1/2]-x-1",
    "2 b Entity=e1[1/2])",
    "3 c Entity=(e2-x-1)",
    "4 d Entity=(e1[2/2]-x-1)",
    "5 e Entity=(e1-x-1)",
  );
  expect(read(content)).toMatchObject({
    documents: [{ clusters: chains("0-3 4, 2") }],
    dropped: { gaps_in_mentions: 1 },
  });
});

test.each([
  ["2 b Entity=(e1-x-1", /:3: the mention "\(e1" is never closed/],
  ["2 b Entity=(e1[1/2]-x-1)", /:3: the mention "e1\[1\/2\]" lacks its last part/],
  ["2 b Entity=(e1[2/2]-x-1)", /:3: the part .* follows no part 1/],
  ["2 b Entity=e1", /:3: Entity holds "e1"/],
  ["2-3 b Entity=(e1)", /:3: Entity stands on a multiword token/],
  ["3 c _", /:3: word 3 follows word 1/],
  ["2\tb\t_", /:3: a CoNLL-U line has 10 columns.* this one has 3/],
  ["2 b ClusterId=c1|MentionSpan=2", /:3: .*CorefUD 0.x/],
])("%s is an error with its line", (line, message) => {
  expect(() => read(conllu("# newdoc", "1 a _", line))).toThrow(message);
});

test("words may be numbered through the document, as in Universal Anaphora's compact format", () => {
  const content = conllu(
    "# sent_id = 1",
    "1 a Entity=(time-15[1/2])",
    "",
    "# sent_id = 2",
    "2 b _",
    "3 c Entity=(time-15[2/2])",
  );
  expect(read(content).documents).toEqual([documentOf("input", "a / b c", "0-2")]);
});
