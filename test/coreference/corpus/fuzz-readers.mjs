// Feeds each reader seeded mutations of good files. It must give an InputError that names the file, or documents
// that are sound, can be cleaned and scored, and survive being written and read again. Exits 1 otherwise.
//   node test/coreference/corpus/fuzz-readers.mjs [READER...] [--inputs 100000] [--seed 1] [--json]
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { folderWith } from "../../../dist/bench/support.js";
import { cleanDocument } from "../../../dist/src/coreference/corpus/clean.js";
import { withoutCrossings } from "../../../dist/src/coreference/corpus/clusters.js";
import { parseDocuments } from "../../../dist/src/coreference/corpus/formats/parse.js";
import { parsePlainText } from "../../../dist/src/coreference/corpus/formats/plain.js";
import { readTextVectors } from "../../../dist/src/coreference/corpus/vectors/text.js";
import { writeDocuments } from "../../../dist/src/coreference/corpus/write.js";
import { withTreeHead } from "../../../dist/src/coreference/metrics/heads.js";
import { distinctChains, matchMentions } from "../../../dist/src/coreference/metrics/matching.js";
import { scoreTallies, tallyDocument } from "../../../dist/src/coreference/metrics/score.js";
import { InputError } from "../../../dist/src/support/errors.js";
import { decodeLines } from "../../../dist/src/support/files/text.js";
import { Random } from "../../../dist/src/support/random.js";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    inputs: { type: "string", default: "100000" },
    seed: { type: "string", default: "1" },
    json: { type: "boolean" },
  },
});

const words = (text) => text.split(" / ").map((sentence) => sentence.split(" "));
const DOCUMENTS = [
  {
    id: "nw/a",
    sentences: words("Zoë met her old friend . / She # _ smiled"),
    speakers: ["Ann", ""],
    clusters: JSON.parse("[[[0,0],[2,2],[6,6]],[[2,4],[3,4]],[[4,7]]]"),
  },
  { id: "b", sentences: words("是"), clusters: [[[0, 0]]] },
];
const node = (id, misc) => `${id}\tw\t_\t_\t_\t_\t0\t_\t_\t${misc}\n`;
const nodes = (...rows) => rows.map((row) => node(...row.split(" "))).join("");
const markable = (id, cell) => `${id}  w  _  _  _  _  _  _  _  _  ${cell}  _\n`;
const SEEDS = {
  conll: [
    writeDocuments(DOCUMENTS, "conll"),
    writeDocuments(DOCUMENTS, "conll").replaceAll("\t", "   "),
    "# begin document \n0\tA\t(person-1\n1\tb\tperson-1)\n2\t.\t_\n3\tC\t(place-2)(person-1)\n# end document\n",
    "a 0 0 x (1\na 0 1 y 1)\n\nb 1 0 z (1)\n",
    "# newdoc id = a\n0.1\t_\t(1)\n1-2\txy\t-\n1\tx\t(1\n2\ty\t-\n2.1\t_\t1)\n\n1\tz\t(1)\n",
  ],
  conllu: [
    writeDocuments(DOCUMENTS, "conllu"),
    nodes("1-2 _", "1 Entity=(e1[1/2]-x-1)", "2 _", "2.1 Entity=(e2-x(e3-a%2Db)", "3 Entity=(e1[2/2]-x-1)e2)"),
  ],
  stanza: [
    `# sent_id = 0\n${nodes(
      "0.1 coref_chains=unit-id1",
      "1-2 start_char=0",
      "1 coref_chains=start-repr-id0",
      "2 coref_chains=middle-repr-id0,start-id0,unit-id1",
      "3 start_char=4|coref_chains=end-repr-id0,end-id0",
    )}\n`.repeat(2),
  ],
  conllua: [
    [
      "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY BRIDGING\n# newdoc id = a\n",
      markable(1, "(EntityID=1|MarkableID=m1|Min=1,2(EntityID=2-Pseudo|MarkableID=m2)"),
      markable(2, ")(EntityID=3|MarkableID=m3|Min=3"),
      markable(2.1, "(EntityID=1|MarkableID=m4)"),
      markable(3, "m3)"),
      "\n",
      markable("4-5", "_"),
      markable(4, "(EntityID=1|MarkableID=m1)"),
    ].join(""),
  ],
  preco: ['{"id":"a","sentences":[["a","b"],[" "],["c"]],"mention_clusters":[[[0,0,2],[2,0,1]],[[0,1,2]]]}\n'],
  "wl-coref": [
    '{"document_id":"a","part_id":1,"cased_words":["a","b","c"],"sent_id":[0,0,1],"speaker":["x","x","y"],"span_clusters":[[[0,2],[2,3]]],"word_clusters":[[1,2]]}\n',
  ],
  fastcoref: [
    '{"doc_key":"a","tokens":["a","b","c"],"speakers":["x","x","y"],"clusters":[[[0,1],[2,2]]]}\n',
    '{"text":["a","b","c"],"clusters":[[[0,2],null,[2,3]]]}\n',
    '{"text":"😀 Ann ran. She won.","clusters":[[[2,5],[11,14]]],"clusters_strings":[["Ann","She"]]}\n',
  ],
  jsonlines: [
    writeDocuments(DOCUMENTS, "jsonlines"),
    '{"doc_key":"a","sentences":[["[CLS]","a","##b","c","[SEP]"]],"subtoken_map":[0,0,0,1,1],"sentence_map":[0,0,0,1,1],"clusters":[[[1,2],[3,3]]]}',
  ],
  text: ['Dr. Zoë can\'t go... "Why?" she asked (at 3.5 p.m.).\n\n她来了。See https://example.org/a or a@example.org.'],
  vectors: ["the 0.1 -2e-1 3\n. . . 1 2 3\nw 0 0 0\n", "2 2\nthe 0.5 .5 \nw -1 1 \n"],
};
const PIECES = [
  ...'()|[]{}",:-_#%=/.\\*01\t\n\r \0\u00a0\ufeff\u2028😀',
  ...["\n\n", "(1", "1)", "[1/2]", "[0/0]", "Entity=", "null", "-1", "1e999", "99999999999", "__proto__", "0.5", "[]"],
  ...["#begin document", "\n#end document\n", "\n# newdoc\n", "\n# global.Entity = x-GRP\n"],
  ...["3-4", "1.1", "@", "|Min=0", "(EntityID=9", "end-id0,", "\n# doc_id = b\n", "{}"],
];

function mutate(text, random) {
  const unit = random.pick([/(?<=\n)/, /(?=[\t ,(|])/, ""]);
  const parts = text.split(unit);
  const at = random.below(parts.length);
  random.pick([
    () => parts.splice(at, 1 + random.below(3)),
    () => parts.splice(at, 0, random.pick(parts)),
    () => parts.splice(at, 1, random.pick(parts)),
    () => parts.splice(at, 0, random.pick(PIECES)),
    () => parts.splice(at, 1, random.pick(PIECES)),
    () => parts.splice(at, 0, (parts[at] ?? "").slice(0, 200).repeat(random.pick([2, 3, 150]))),
    () => parts.splice(at),
  ])();
  return parts.join("");
}

function encode(text, random) {
  const draw = random.below(20);
  const bytes = draw === 0 ? gzipSync(text) : draw === 1 ? Buffer.from(`\ufeff${text}`, "utf16le") : Buffer.from(text);
  if (random.below(draw < 2 ? 2 : 30) === 0) bytes[random.below(bytes.length)] = random.below(256);
  return bytes;
}

const folder = folderWith();
const file = join(folder, "input");
const context = (options) => ({ file, vocabulary: new Map(), ...options });

/** Under either rule, every mention matches itself. */
function checkHeads({ chains, parents }, random) {
  const match = random.pick(["head", "partial"]);
  const copy = () =>
    distinctChains(
      chains.map((chain) => chain.map((one) => ({ ...withTreeHead(one, parents) }))),
      match,
      false,
    ).chains;
  const [found, marked] = tallyDocument(...matchMentions(copy(), copy(), match)).mentions;
  assert.equal(found, marked);
}

function checkDocuments(documents, random) {
  for (const document of documents) {
    const length = document.sentences.flat().length;
    assert(document.sentences.every((sentence) => sentence.length > 0));
    for (const [start, end] of document.clusters.flat()) assert(start >= 0 && start <= end && end < length);
    const { clusters } = cleanDocument(document).document;
    assert(Number.isFinite(scoreTallies([tallyDocument(document.clusters, clusters)]).conll));
  }
  const format = random.pick(["conll", "conllu", "jsonlines"]);
  const again = parseDocuments(decodeLines(Buffer.from(writeDocuments(documents, format)), file), context());
  const chains = ({ clusters }) => clusters.map((cluster) => String(withoutCrossings(cluster))).sort();
  assert.deepEqual(
    again.map(({ document }) => chains(document)),
    documents.map(chains),
    format,
  );
}

/** Whether the input gave a result. */
async function read(reader, bytes, random) {
  let sources;
  try {
    if (reader === "vectors") {
      writeFileSync(file, bytes);
      const { dimension, vectors } = await readTextVectors(file, new Set(["the", "w", ". . ."]), () => {});
      for (const vector of vectors.values()) assert(vector.length === dimension && vector.every(Number.isFinite));
      return true;
    }
    const lines = decodeLines(bytes, file);
    const options = {
      lenient: random.below(2) === 0,
      withHeads: random.below(2) === 0,
      side: random.pick([undefined, "key", "response"]),
    };
    sources =
      reader === "text" ? [parsePlainText(lines, context()).finish("text")] : parseDocuments(lines, context(options));
  } catch (error) {
    if (error instanceof InputError && error.location?.file === file) return false;
    throw error;
  }
  for (const source of sources ?? []) checkHeads(source, random);
  if (sources)
    checkDocuments(
      sources.map(({ document }) => document),
      random,
    );
  return sources !== undefined;
}

const rows = [];
for (const reader of positionals.length > 0 ? positionals : Object.keys(SEEDS)) {
  const row = { reader, results: 0, refusals: 0, failures: 0, slowestMs: 0 };
  for (let index = 0; index < Number(flags.inputs); index++) {
    const random = new Random("fuzz", flags.seed, reader, index);
    let text = random.pick(SEEDS[reader]);
    for (let left = 1 + random.below(3); left > 0; left--) text = mutate(text, random);
    const started = performance.now();
    try {
      row[(await read(reader, encode(text, random), random)) ? "results" : "refusals"]++;
    } catch (error) {
      if (++row.failures <= 3) console.error(`${reader} input ${index}: ${JSON.stringify(text)}\n${error.stack}\n`);
      process.exitCode = 1;
    }
    row.slowestMs = Math.max(row.slowestMs, Math.round(performance.now() - started));
  }
  rows.push(row);
}
if (flags.json) console.log(JSON.stringify(rows));
else console.table(rows);
