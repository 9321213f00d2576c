// Compares real encoders with Hugging Face's transformers: each word's pieces on all of OntoGUM, and every layer's
// hidden states on three of its windows, in single and in double precision. It fails on a word that differs, or on
// states that are more than 1e-4 from both.
//   node dist/bench/encoder/parity.js [MODEL…]
import { WordPieces } from "../../src/coreference/pretrained/pieces.js";
import { provideModel } from "../../src/coreference/pretrained/source.js";
import { printHeader, printRow } from "../support.js";
import { askTransformers, CONTEXT, ontogum, openEncoder, startOnOneThread } from "./support.js";

await startOnOneThread();
const { withoutGradients } = await import("../../src/tensor/ops.js");
const { valuesOf } = await import("../../src/tensor/tf.js");

const MODELS = [
  "roberta-base",
  "FacebookAI/xlm-roberta-base",
  "google-bert/bert-base-cased",
  "distilbert/distilbert-base-uncased",
  "cross-encoder/ms-marco-electra-base",
];
const PRECISIONS = ["float32", "float64"];
const documents = await ontogum();

const farthest = (a: Float32Array, b: Float32Array): number =>
  a.reduce((most, value, at) => Math.max(most, Math.abs(value - b[at])), 0);

const differences = ["sweep against float32", "sweep against float64", "float32 against float64"];
printHeader(["model", "words", "windows whose pieces differ", ...differences]);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : MODELS) {
  const model = await provideModel(name, ".", CONTEXT);
  const wordPieces = new WordPieces(model.folder);
  const windows = documents.flatMap(({ sentences }) => {
    const words = sentences.flat();
    const own = wordPieces.windows(sentences, model.architecture.window);
    return own.map((window) => ({ window, words: words.splice(0, window.wordLengths.length) }));
  });
  const byLength = windows.toSorted((a, b) => a.window.ids.length - b.window.ids.length);
  const compared = [byLength[0], byLength[byLength.length >> 1], byLength[byLength.length - 1]];
  const [align, encode] = [windows, compared].map((list) => list.map(({ words }) => words));
  // By its name, so that transformers also gets the tokenizer_config.json that sweep has no use for.
  const { pieces, states } = askTransformers(name, { align, encode, precisions: PRECISIONS });
  const differing = windows.filter(({ window }, index) => JSON.stringify(window) !== JSON.stringify(pieces[index]));

  const encoder = await openEncoder(model);
  const gaps = compared.flatMap(({ window }, index) =>
    withoutGradients(() =>
      encoder.hiddenStates(window.ids).map((state, layer) => {
        const [single, double] = PRECISIONS.map((precision) => states.read(`${precision}/${index}/${layer}`).values);
        return [farthest(valuesOf(state), single), farthest(valuesOf(state), double), farthest(single, double)];
      }),
    ),
  );
  const largest = differences.map((_, column) => Math.max(...gaps.map((row) => row[column])));
  const figures = largest.map((gap) => gap.toExponential(1));
  printRow([name, align.flat().length, `${differing.length} of ${windows.length}`, ...figures]);
  if (differing.length > 0 || !(Math.min(largest[0], largest[1]) <= 1e-4)) process.exitCode = 1;
}
