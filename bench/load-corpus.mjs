// Time and peak memory of loading a corpus for training, as it doubles. Each load has a fresh process.
//   node bench/load-corpus.mjs [--words 2000000] [--like FOLDER]
// Without --like, generated stories in each format. With it, copies of the CoNLL or CoNLL-U files in FOLDER, whose
// lines are as wide as real ones. Either way the training split is a single file.
import { execFileSync } from "node:child_process";
import { appendFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { countWords } from "../dist/src/coreference/corpus/document.js";
import { listFiles } from "../dist/src/coreference/corpus/files.js";
import { loadCorpus } from "../dist/src/coreference/corpus/load.js";
import { readDocuments } from "../dist/src/coreference/corpus/read.js";
import { generateSample } from "../dist/src/coreference/corpus/sample/sample.js";
import { writeDocuments } from "../dist/src/coreference/corpus/write.js";
import { readText } from "../dist/src/support/files/text.js";
import { folderWith } from "./support.mjs";

const { values: flags } = parseArgs({
  options: { words: { type: "string", default: "2000000" }, like: { type: "string" }, load: { type: "string" } },
});
const wordsIn = (documents) => documents.reduce((sum, document) => sum + countWords(document), 0);

async function load(folder) {
  const [started, usage] = [performance.now(), process.cpuUsage()];
  const { corpus } = await loadCorpus(folder, { directory: ".", notify: () => {} });
  const seconds = Number(((performance.now() - started) / 1000).toFixed(2));
  const { user, system } = process.cpuUsage(usage);
  const cpuSeconds = Number(((user + system) / 1e6).toFixed(2));
  return {
    words: wordsIn(corpus.train),
    seconds,
    cpuSeconds,
    peakMB: Math.round(process.resourceUsage().maxRSS / 1024),
  };
}

const jsonLine = (story, keys) => `${JSON.stringify({ doc_key: story.id, ...keys })}\n`;
const mapSpans = (story, change) => story.clusters.map((cluster) => cluster.map(change));
const sentenceOfWords = (story) => story.sentences.flatMap((words, sentence) => words.map(() => sentence));

/** CoNLL-U rows that end in what `mark` makes of the mentions over each word, outermost first. */
function table(story, mark) {
  const mentions = story.clusters
    .flatMap((cluster, chain) => cluster.map(([start, end]) => ({ start, end, chain })))
    .sort((a, b) => a.start - b.start || b.end - a.end);
  let word = -1;
  const row = (text, at) => {
    word++;
    const over = mentions.filter(({ start, end }) => start <= word && word <= end);
    return `${at + 1}\t${text}\t_\t_\t_\t_\t0\t_\t_\t${mark(over, word)}\n`;
  };
  return `# newdoc id = ${story.id}\n${story.sentences.map((words) => `${words.map(row).join("")}\n`).join("")}`;
}

const WRITERS = {
  conll: (story) => writeDocuments([story], "conll"),
  conllu: (story) => writeDocuments([story], "conllu"),
  jsonlines: (story) => writeDocuments([story], "jsonlines"),
  stanza: (story) =>
    table(story, (over, word) => {
      const place = ({ start, end }) => ["middle", "start", "end", "unit"][(start === word) + 2 * (end === word)];
      return over.length > 0 ? `coref_chains=${over.map((one) => `${place(one)}-id${one.chain}`)}` : "_";
    }),
  conllua: (story) =>
    table(story, (over, word) => {
      const opening = over.filter(({ start }) => start === word).map(({ chain }) => `(EntityID=${chain}`);
      return `_\t${opening.join("") + ")".repeat(over.filter(({ end }) => end === word).length) || "_"}`;
    }),
  preco(story) {
    const sentenceOf = sentenceOfWords(story);
    const inSentence = (word) => word - sentenceOf.indexOf(sentenceOf[word]);
    const triples = mapSpans(story, ([start, end]) => [sentenceOf[start], inSentence(start), inSentence(end) + 1]);
    return jsonLine(story, { sentences: story.sentences, mention_clusters: triples });
  },
  "wl-coref": (story) =>
    jsonLine(story, {
      cased_words: story.sentences.flat(),
      sent_id: sentenceOfWords(story),
      span_clusters: mapSpans(story, ([start, end]) => [start, end + 1]),
    }),
  fastcoref(story) {
    const words = story.sentences.flat();
    const offset = (word) => words.slice(0, word).join("").length + word;
    const clusters = mapSpans(story, ([start, end]) => [offset(start), offset(end + 1) - 1]);
    return jsonLine(story, { text: words.join(" "), clusters });
  },
};

/** By input, pieces of text that are repeated under new names until the file is large enough. */
function makePieces() {
  if (flags.like) {
    return {
      files: listFiles(flags.like).map((file) => ({ text: readText(file), words: wordsIn(readDocuments(file)) })),
    };
  }
  const { train } = generateSample(500);
  const pieces = (write) => train.map((story) => ({ text: write(story), words: countWords(story) }));
  return Object.fromEntries(Object.entries(WRITERS).map(([format, write]) => [format, pieces(write)]));
}

function measure(input, pieces, folder) {
  const train = join(folder, "train");
  writeFileSync(train, "");
  let [words, copy] = [0, 0];
  return [4, 2, 1].map((divisor) => {
    for (; words < Number(flags.words) / divisor; copy++) {
      const piece = pieces[copy % pieces.length];
      appendFileSync(train, piece.text.replace(/newdoc id = |begin document \(|"doc_key":"/g, `$&${copy}-`));
      words += piece.words;
    }
    const result = JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), "--load", folder]));
    return { input, fileMB: Math.round(statSync(train).size / 2 ** 20), ...result };
  });
}

if (flags.load) {
  console.log(JSON.stringify(await load(flags.load)));
} else {
  const folder = folderWith();
  const sample = generateSample(1);
  for (const split of ["dev", "test"]) writeFileSync(join(folder, split), writeDocuments(sample[split], "conll"));
  console.table(Object.entries(makePieces()).flatMap(([input, pieces]) => measure(input, pieces, folder)));
}
