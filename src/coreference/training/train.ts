// The training loop: one document a step, a dev score and a checkpoint each epoch.

import { Random } from "../../support/random.js";
import type { Step } from "../../task/protocol.js";
import type { Metric, Metrics, Segment } from "../../task/task.js";
import { Adam } from "../../tensor/adam.js";
import { DropoutMasks } from "../../tensor/dropout.js";
import type { NamedArrays } from "../../tensor/safetensors.js";
import type { Corpus, Document } from "../corpus/document.js";
import type { BuiltModel } from "../models/build-model.js";
import { Example } from "../models/input/example.js";
import { type Settings, selectionThreshold } from "../settings.js";
import { loadCheckpoint, type Origin, saveCheckpoint, type Trained } from "./checkpoint.js";
import { evaluate } from "./evaluate.js";
import { checkSegment } from "./segments.js";

/** Another attempt would end the same way. */
export class Divergence extends Error {}

export interface TrainingRun {
  settings: Settings;
  corpus: Corpus;
  seed: number;
  metric: Metric;
  checkpointFolder: string;
  /** Only these epochs are trained, reported and chosen from. The checkpoint has the earlier ones. */
  segment?: Segment;
  origin: Origin;
  report(step: Step): void;
}

export function isBetter(candidate: Metrics, best: Metrics, { name, goal }: Metric): boolean {
  return (goal === "maximize" ? 1 : -1) * (Number(candidate[name]) - Number(best[name])) > 0;
}

export function learningRate({ learning_rate, schedule, warmup }: Settings, step: number, totalSteps: number): number {
  const peak = learning_rate * Math.min(1, (step + 1) / (warmup * totalSteps));
  if (schedule === "exponential") return peak * 0.999 ** Math.floor(step / 100);
  return peak * Math.min(1, 2 * (1 - step / totalSteps));
}

function randomWindow(document: Document, sentences: number, random: Random): Example {
  return new Example(document, random.below(Math.max(1, document.sentences.length - sentences + 1)), sentences);
}

/** The mean of all `epochs` so far, in which each counts `averaging` times as much as the next. */
function averaged(average: NamedArrays, weights: NamedArrays, averaging: number, epochs: number): NamedArrays {
  const share = (1 - averaging) / (1 - averaging ** epochs);
  return Object.fromEntries(
    Object.entries(weights).map(([name, { shape, values }]) => {
      const before = average[name]?.values ?? values;
      return [name, { shape, values: values.map((value, at) => before[at] + share * (value - before[at])) }];
    }),
  );
}

export function train({ model, parameters }: BuiltModel, run: TrainingRun): Trained {
  const { settings, corpus, seed, metric, checkpointFolder, segment, origin, report } = run;
  const { after, until } = segment ?? { after: 0, until: settings.epochs };
  const checkpoint = loadCheckpoint(checkpointFolder);
  if (segment) checkSegment(segment, checkpoint, { settings, origin, parameters: parameters.all });
  if (checkpoint) parameters.import(checkpoint.weights);
  const optimiser = new Adam(parameters, settings.clip_norm, checkpoint?.optimiser, settings.weight_decay);
  const masks = new DropoutMasks(seed);
  let { curve, bestEpoch, bestWeights }: Trained = checkpoint ?? { curve: [], bestEpoch: 0, bestWeights: {} };
  let average = checkpoint?.average ?? {};
  curve.slice(after).forEach(report);

  for (let epoch = curve.length + 1; epoch <= until; epoch++) {
    if (settings.patience > 0 && epoch - bestEpoch > settings.patience) break;
    const random = new Random(seed, "epoch", epoch);
    const dropout = masks.drawnWith(random);
    const started = performance.now();
    let [words, summedLoss] = [0, 0];
    for (const document of random.shuffled(corpus.train)) {
      const example = randomWindow(document, settings.window, random);
      const rate = learningRate(settings, optimiser.steps, settings.epochs * corpus.train.length);
      const loss = optimiser.minimise(() => model.loss(example, dropout), rate);
      if (!Number.isFinite(loss)) {
        throw new Divergence(
          `the loss is ${loss} in epoch ${epoch}, at document "${document.id}". Lower learning_rate.`,
        );
      }
      words += example.words.length;
      summedLoss += loss * example.words.length;
    }
    const speed = (1000 * words) / (performance.now() - started);

    const weights = parameters.export();
    const isAveraged = settings.averaging > 0;
    average = isAveraged ? averaged(average, weights, settings.averaging, epoch) : {};
    if (isAveraged) parameters.import(average);
    const metrics = {
      "train/loss": summedLoss / words,
      "train/tokens_per_second": speed,
      ...evaluate(model, "dev", corpus.dev, [selectionThreshold(settings)]).atThresholds[0].metrics,
    };
    if (isAveraged) parameters.import(weights);

    if (epoch === after + 1 || isBetter(metrics, curve[bestEpoch - 1].metrics, metric))
      [bestEpoch, bestWeights] = [epoch, isAveraged ? average : weights];
    curve.push({ step: epoch, metrics });
    const state = { weights, average, optimiser: optimiser.export() };
    saveCheckpoint(checkpointFolder, { curve, bestEpoch, bestWeights, ...state, origin });
    report({ step: epoch, metrics });
  }
  optimiser.dispose();
  masks.dispose();
  return { curve, bestEpoch, bestWeights };
}
