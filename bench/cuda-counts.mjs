// What training asks of a card, counted on the emulator while it runs no kernel: launches, copies and card memory.
// Every score then reads as 0, so each resolver gets as many candidates as its cap allows.
// Usage: node bench/cuda-counts.mjs [--model span] [--epochs 2] [--set '{"hidden": 200}']
import { join } from "node:path";
import { parseArgs } from "node:util";
import { runProgram } from "../dist/src/support/machine/programs.js";
import { emulatorEnvironment } from "../test/cuda/emulator/build.mjs";
import { printHeader, printRow } from "./support.mjs";
import { prepareFolder } from "./training/support.mjs";

const { values: flags } = parseArgs({
  options: {
    model: { type: "string", multiple: true },
    epochs: { type: "string", default: "2" },
    set: { type: "string", default: "{}" },
  },
});
const MODELS = {
  span: {},
  tagger: { model: "tagger" },
  "span-multitask": { resolver: true },
  "tagger-multitask": { model: "tagger", resolver: true },
  lee2017: { model: "lee2017" },
};
const ONTOGUM = { corpus: "ontogum", vectors: "glove-100d", sample_below: 0.02, epochs: Number(flags.epochs) };
const env = { ...process.env, ...(await emulatorEnvironment()), EMULATED_IDLE: "1", EMULATED_PROCESSORS: "132" };

printHeader(["model", "launches", "uploads", "most read-backs", "host's ms", "card MB after each epoch"]);
for (const name of flags.model ?? Object.keys(MODELS)) {
  const trial = await prepareFolder({ ...ONTOGUM, ...MODELS[name], ...JSON.parse(flags.set) });
  const script = join(import.meta.dirname, "../test/cuda/count.mjs");
  const { steps, held } = JSON.parse(await runProgram(process.execPath, [script, JSON.stringify(trial)], { env }));
  const mean = (count) => steps.reduce((sum, step) => sum + step[count], 0) / steps.length;
  printRow([
    name,
    Math.round(mean("launches")),
    Math.round(mean("uploads")),
    Math.max(...steps.map(({ readBacks }) => readBacks)),
    mean("milliseconds").toFixed(1),
    held.map((bytes) => Math.ceil(bytes / 2 ** 20)).join(", "),
  ]);
}
