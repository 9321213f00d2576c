// The peak memory of a trial that tunes an encoder's top layers. It trains a span resolver for two epochs on OntoGUM's
// longest training documents, since a step's memory grows with its document.
//   node bench/encoder/memory.mjs [TUNED_LAYERS…]
import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { countWords } from "../../dist/src/coreference/corpus/document.js";
import { loadCorpus } from "../../dist/src/coreference/corpus/load.js";
import { writeDocuments } from "../../dist/src/coreference/corpus/write.js";
import { createTask } from "../../dist/src/coreference/task.js";
import { folderWith, printHeader, printRow } from "../support.mjs";
import { CONTEXT, startOnOneThread } from "./support.mjs";

await startOnOneThread();

async function printPeakOfTrial(inputs, params) {
  const { runTrial } = await import("../../dist/src/coreference/training/trial.js");
  runTrial({ params, seed: 1, folders: { inputs, checkpoint: folderWith(), output: folderWith() }, report() {} });
  console.log(Math.round(process.resourceUsage().maxRSS / 1024));
}

async function printTable(counts) {
  const { corpus } = await loadCorpus("ontogum", CONTEXT);
  const sorted = corpus.train.toSorted((a, b) => countWords(b) - countWords(a));
  const splits = { train: sorted.slice(0, 2), dev: [sorted.at(-1)], test: [sorted.at(-2)] };
  const folder = folderWith(
    Object.fromEntries(
      Object.entries(splits).map(([split, documents]) => [
        `${split}.jsonlines`,
        writeDocuments(documents, "jsonlines"),
      ]),
    ),
  );
  printHeader([`tuned layers of roberta-base, ${countWords(sorted[0])} words`, "peak MB"]);
  for (const tuned_layers of counts) {
    const params = { corpus: folder, encoder: "roberta-base", tuned_layers, resolver: true, epochs: 2 };
    const { inputs, payload } = await createTask(CONTEXT).prepare(params);
    const inputFolder = folderWith();
    for (const { name, path } of inputs) {
      mkdirSync(dirname(join(inputFolder, name)), { recursive: true });
      symlinkSync(path, join(inputFolder, name));
    }
    const args = [import.meta.filename, "--trial", inputFolder, JSON.stringify(payload)];
    const { stdout } = spawnSync(process.execPath, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
    printRow([tuned_layers, stdout.trim() || "failed"]);
  }
}

const args = process.argv.slice(2);
if (args[0] === "--trial") await printPeakOfTrial(args[1], JSON.parse(args[2]));
else await printTable(args.length > 0 ? args : [2, 4]);
