// Where a training step's time goes on a card: its whole time, its launches and copies, and each kernel's share.
// On the idle emulator (docs/gpu.md) it gives the host's time alone, with as many candidates as a resolver's cap allows.
// Usage: node dist/bench/card-profile.js [--model span] [--set '{"hidden": 200}']
import { parseArgs } from "node:util";
import { Example } from "../src/coreference/models/input/example.js";
import { readPreparedData } from "../src/coreference/prepared-data.js";
import { resolveSettings } from "../src/coreference/settings.js";
import { Random } from "../src/support/random.js";
import type { Params } from "../src/task/task.js";
import { printHeader, printRow } from "./support.js";
import { MODELS, ONTOGUM, prepareFolder } from "./training/support.js";

process.env.SWEEP_BACKEND = "cuda";
const { buildModel } = await import("../src/coreference/models/build-model.js");
const { Adam } = await import("../src/tensor/adam.js");
const { KernelLauncher } = await import("../src/tensor/backends/cuda/card/launcher.js");
const { card } = await import("../src/tensor/backends/cuda/kernel.js");
const { DropoutMasks } = await import("../src/tensor/dropout.js");

const { values: flags } = parseArgs({
  options: { model: { type: "string", multiple: true }, set: { type: "string", default: "{}" } },
});
const PROFILED: Record<string, Params> = {
  ...MODELS,
  "tagger-multitask": { model: "tagger", resolver: true },
  lee2017: { model: "lee2017" },
};

/** Each kernel's milliseconds during `work`. The host waits for every launch, which adds some 0.006 to each. */
function kernelTimes(work: () => void): [string, number][] {
  const times = new Map<string, number>();
  const { launch } = KernelLauncher.prototype;
  KernelLauncher.prototype.launch = function (...args) {
    card.stream.finish();
    const started = performance.now();
    launch.apply(this, args);
    card.stream.finish();
    times.set(this.name, (times.get(this.name) ?? 0) + performance.now() - started);
  };
  work();
  KernelLauncher.prototype.launch = launch;
  return [...times].sort((a, b) => b[1] - a[1]);
}

printHeader([
  "model",
  "ms a step",
  "processor's ms",
  "launches",
  "uploads",
  "read-backs",
  "tensors' MB",
  "slowest kernels, ms a step",
]);
for (const name of flags.model ?? Object.keys(PROFILED)) {
  const { folder, params } = await prepareFolder({ ...ONTOGUM, ...PROFILED[name], ...JSON.parse(flags.set) });
  const settings = resolveSettings(params);
  const { corpus, inputs } = readPreparedData(folder);
  const { model, parameters } = buildModel(settings, inputs, 1);
  const dropout = new DropoutMasks(1).drawnWith(new Random(1));
  const optimiser = new Adam(parameters, settings.clip_norm);
  const epoch = (): void => {
    for (const document of corpus.train) {
      optimiser.minimise(() => model.loss(new Example(document), dropout), settings.learning_rate);
    }
    card.stream.finish();
  };
  const perStep = (total: number, digits = 0): string => (total / corpus.train.length).toFixed(digits);

  card.pool.peak = 0;
  // The JavaScript compiler takes some hundreds of steps to settle.
  epoch();
  epoch();
  const [before, started, usage] = [{ ...card.stream.counts }, performance.now(), process.cpuUsage()];
  epoch();
  const { user, system } = process.cpuUsage(usage);
  printRow([
    name,
    perStep(performance.now() - started, 2),
    perStep((user + system) / 1000, 2),
    ...(["launches", "uploads", "readBacks"] as const).map((kind) => perStep(card.stream.counts[kind] - before[kind])),
    Math.ceil(Math.max(card.pool.peak, card.pool.held) / 2 ** 20),
    (card.facts.emulated ? [] : kernelTimes(epoch))
      .slice(0, 8)
      .map(([kernel, total]) => `${kernel} ${perStep(total, 2)}`)
      .join(", "),
  ]);
}
