// Encodes the same windows of OntoGUM with sweep and with PyTorch, in turns, on one thread and in single precision.
// Our time includes averaging each word's pieces. PyTorch's is the model's alone, with the better of two batch sizes.
//   node dist/bench/encoder/speed.js [--model roberta-base] [--windows 8] [--rounds 3]
import { parseArgs } from "node:util";
import { WordPieces } from "../../src/coreference/pretrained/pieces.js";
import { provideModel } from "../../src/coreference/pretrained/source.js";
import { median, printHeader, printRow } from "../support.js";
import { askTransformers, CONTEXT, ontogum, openEncoder, startOnOneThread } from "./support.js";

await startOnOneThread();
const option = (value: string): { type: "string"; default: string } => ({ type: "string", default: value });
const { values: flags } = parseArgs({
  options: { model: option("roberta-base"), windows: option("8"), rounds: option("3") },
});

const model = await provideModel(flags.model, ".", CONTEXT);
const wordPieces = new WordPieces(model.folder);
const windows = (await ontogum())
  .filter((_, index) => index % 10 === 0)
  .flatMap(({ sentences }) => wordPieces.windows(sentences, model.architecture.window))
  .slice(0, Number(flags.windows));
const words = windows.flatMap(({ wordLengths }) => wordLengths).length;
const encoder = await openEncoder(model);
encoder.encode(windows.slice(0, 1));

const [ours, theirs]: number[][] = [[], []];
let version = "";
for (let round = 0; round < Number(flags.rounds); round++) {
  const started = performance.now();
  encoder.encode(windows);
  ours.push((performance.now() - started) / 1000);
  const reference = askTransformers(flags.model, { time: windows.map(({ ids }) => ids), batches: [1, 4] });
  version = reference.version;
  theirs.push(Math.min(...Object.values(reference.seconds)));
}

printHeader([`${flags.model}, ${words} words`, "words/s", "ratio"]);
printRow([`PyTorch ${version}`, Math.round(words / median(theirs)), 1]);
printRow(["`sweep`", Math.round(words / median(ours)), (median(theirs) / median(ours)).toFixed(2)]);
