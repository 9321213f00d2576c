// One trial from start to end: train, or take a model that is already trained; keep it; score it at every τ.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../support/hash.js";
import { type Step, TRAINED_FOLDER, type TrialResult } from "../../task/protocol.js";
import type { Fold, Metric, Params, Segment } from "../../task/task.js";
import type { Corpus } from "../corpus/document.js";
import { defaultMetric } from "../metric-names.js";
import { buildModel } from "../models/build-model.js";
import type { Model } from "../models/model.js";
import { readPreparedData } from "../prepared-data.js";
import { hasThreshold, resolveSettings, type Settings, selectionThreshold, trainingSettings } from "../settings.js";
import { evaluate } from "./evaluate.js";
import { loadModel, MODEL_FILE, saveModel } from "./model-file.js";
import { isBetter, train } from "./train.js";

export interface TrialRequest {
  params: Params;
  seed: number;
  metric?: Metric;
  fold?: Fold;
  segment?: Segment;
  folders: { inputs: string; checkpoint: string; output: string };
  report(step: Step): void;
}

function score(model: Model, corpus: Corpus, settings: Settings, metric: Metric): TrialResult & { tau?: number } {
  const chosen = selectionThreshold(settings);
  const listed = hasThreshold(settings) ? settings.tau : [];
  const thresholds = listed.length > 0 && (settings.resolver || listed.includes(chosen)) ? listed : [...listed, chosen];
  const dev = evaluate(model, "dev", corpus.dev, thresholds);
  const test = evaluate(model, "test", corpus.test, thresholds);
  const results = thresholds.map((tau, index) => {
    const { metrics, counts } = test.atThresholds[index];
    return { tau, metrics: { ...dev.atThresholds[index].metrics, ...metrics }, counts };
  });
  if (!hasThreshold(settings)) return { metrics: results[0].metrics, counts: results[0].counts };

  // The training loss says nothing of a threshold.
  const criterion = metric.name.startsWith("dev/") ? metric : defaultMetric(settings);
  const { tau, metrics } = settings.resolver
    ? results.reduce((best, result) => (isBetter(result.metrics, best.metrics, criterion) ? result : best))
    : results[thresholds.indexOf(chosen)];
  return { metrics: { ...metrics, ...dev.atBudgets, ...test.atBudgets }, tau, by_tau: results.slice(0, listed.length) };
}

export function runTrial({ params, seed, folders, report, fold, segment, ...request }: TrialRequest): TrialResult {
  const settings = resolveSettings(params);
  const metric = request.metric ?? defaultMetric(settings);
  const { corpus, inputs } = readPreparedData(folders.inputs, fold);
  const built = buildModel(settings, inputs, seed);

  const earlier = join(folders.inputs, TRAINED_FOLDER);
  const stored = existsSync(join(earlier, MODEL_FILE)) ? loadModel(earlier) : undefined;
  stored?.curve.slice(segment?.after).forEach(report);
  const { lexicon, vectors, pretrained } = inputs;
  const origin = { settings: trainingSettings(settings), data: sha256(JSON.stringify([corpus, lexicon])) };
  const { curve, bestEpoch, bestWeights } =
    stored ??
    train(built, { settings, corpus, seed, metric, checkpointFolder: folders.checkpoint, segment, origin, report });
  const encoder = pretrained && { source: settings.encoder, scaling: pretrained.scaling };
  saveModel(folders.output, { settings: origin.settings, lexicon, vectors, encoder, curve, bestEpoch, bestWeights });

  built.parameters.import(bestWeights);
  const result = score(built.model, corpus, settings, metric);
  built.parameters.dispose();
  const training = Object.entries(curve[bestEpoch - 1].metrics).filter(([name]) => name.startsWith("train/"));
  return { ...result, metrics: { ...Object.fromEntries(training), ...result.metrics }, best_step: bestEpoch };
}
