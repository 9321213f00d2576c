import { expect, test } from "vitest";
import { chains, conllUa, documentOf, read } from "./support.js";

const HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY BRIDGING\n";
const BODY = conllUa(
  "# newdoc id = story",
  "# sent_id = 1",
  "1 Her (EntityID=1|MarkableID=m1|Min=2(EntityID=2|MarkableID=m2|ElementOf=3)",
  "2-3 dog's _",
  "2 dog )",
  "3 's _",
  "",
  "# sent_id = 2",
  "4 It (EntityID=4-Pseudo|MarkableID=m3|SemType=expletive)",
  "4.1 _ (EntityID=2|MarkableID=m4)",
  "5 him (EntityID=1|MarkableID=m5)",
);

test.each(
  Object.entries({
    clean: HEADER + BODY,
    "without its header": BODY,
    tabs: HEADER + BODY.replace(/ {2}/g, "\t"),
    "without sentence ids": HEADER + BODY.replace(/# sent_id.*\n/g, ""),
    "a blank line after every line": (HEADER + BODY).replaceAll("\n", "\n\n"),
    "the spellings of the specification": HEADER + BODY.replace("2(EntityID", "2@(EntityId"),
    "without markable ids": HEADER + BODY.replace(/\|MarkableID=m\d/g, ""),
    "fewer columns": `# global.columns = ID FORM IDENTITY\n${BODY.replaceAll(`${"  _".repeat(8)}  `, "\t")}`,
  }),
)("%s", (_name, content) => {
  expect(read(content)).toEqual({
    documents: [documentOf("story", "Her dog 's / It him", "0, 0-1 4")],
    dropped: { non_referring: 1, mentions_on_empty_nodes: 1 },
    warnings: [],
  });
});

const cells = (text: string) => HEADER + conllUa(...text.split(" ").map((cell, at) => `${at + 1} w ${cell}`));
const [A, B] = ["(EntityID=1|MarkableID=a", "(EntityID=2|MarkableID=b"];

test.each([
  ["brackets close from the inside", `${A} ${B} ) )`, "0-3, 1-2"],
  ["a bracket may name its markable", `${A} ${B} a) )`, "0-2, 1-3"],
  ["one markable ends where the next starts", `${A} )${B} )`, "0-1, 1-2"],
  ["the parts of a markable are one mention", `${A}) _ ${A} )`, "0-3"],
])("%s", (_name, text, expected) => {
  expect(read(cells(text)).documents[0].clusters).toEqual(chains(expected));
});

test.each([
  [cells(`_ ${A}`), /:3: the mention "\(a" is never closed/],
  [cells("_ )"), /:3: .* never opened/],
  [cells("_ (MarkableID=a)"), /:3: .* has no EntityID/],
  [cells("_ 7"), /:3: IDENTITY holds "7"/],
  [cells(`${A}) (EntityID=2|MarkableID=a)`), /:3: the markable "a" is in two entities/],
  [`${cells("_")}2  w  _\n`, /:3: a CoNLL-UA line needs .* with 3 columns/],
])("a broken file is refused with its line (%#)", (content, message) => {
  expect(() => read(content)).toThrow(message);
});
