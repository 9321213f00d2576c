// Compares real encoders with Hugging Face's transformers: each word's pieces on all of OntoGUM, and every layer's
// hidden states on three of its windows. It fails on a word that differs, or a state that is off by more than 1e-4.
//   node bench/encoder/parity.mjs [MODEL…]
import { WordPieces } from "../../dist/src/coreference/pretrained/pieces.js";
import { provideModel } from "../../dist/src/coreference/pretrained/source.js";
import { printHeader, printRow } from "../support.mjs";
import { askTransformers, CONTEXT, ontogum, openEncoder, startOnOneThread } from "./support.mjs";

await startOnOneThread();
const { withoutGradients } = await import("../../dist/src/tensor/ops.js");
const { valuesOf } = await import("../../dist/src/tensor/tf.js");

const MODELS = [
  "roberta-base",
  "distilbert/distilroberta-base",
  "google-bert/bert-base-cased",
  "distilbert/distilbert-base-uncased",
];
const documents = await ontogum();

printHeader(["model", "words", "windows", "windows whose pieces differ", "largest difference of a hidden state"]);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : MODELS) {
  const model = await provideModel(name, ".", CONTEXT);
  const wordPieces = new WordPieces(model.folder);
  const windows = documents.flatMap(({ sentences }) => {
    const words = sentences.flat();
    const own = wordPieces.windows(sentences, model.architecture.window);
    return own.map((window) => ({ window, words: words.splice(0, window.wordLengths.length) }));
  });
  const byLength = windows.toSorted((a, b) => a.window.ids.length - b.window.ids.length);
  const compared = [byLength[0], byLength[byLength.length >> 1], byLength.at(-1)];
  const [align, encode] = [windows, compared].map((list) => list.map(({ words }) => words));
  const { pieces, states } = askTransformers(model.folder, { align, encode });
  const differing = windows.filter(({ window }, index) => JSON.stringify(window) !== JSON.stringify(pieces[index]));

  const encoder = await openEncoder(model);
  let largest = 0;
  for (const [index, { window }] of compared.entries()) {
    withoutGradients(() => {
      for (const [layer, state] of encoder.hiddenStates(window.ids).entries()) {
        const theirs = states.read(`${index}/${layer}`).values;
        largest = valuesOf(state).reduce((most, value, at) => Math.max(most, Math.abs(value - theirs[at])), largest);
      }
    });
  }
  printRow([name, align.flat().length, windows.length, differing.length, largest.toExponential(1)]);
  if (differing.length > 0 || !(largest <= 1e-4)) process.exitCode = 1;
}
