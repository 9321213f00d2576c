// The built-in task, `task: mentions`, as the coordinator sees it. It loads no TensorFlow.
import { existsSync } from "node:fs";
import { InputError } from "../support/errors.js";
import { resolveUserPath } from "../support/files/paths.js";
import { ParameterError, type Task, type TaskContext } from "../task/task.js";
import { checkCorpus } from "./corpus/load.js";
import { checkVectors } from "./corpus/vectors.js";
import { checkMetric, defaultMetric } from "./metric-names.js";
import { type PreparedData, prepareData } from "./prepare.js";
import { checkEncoder } from "./pretrained/source.js";
import { DATA_KEYS, type DataSettings, hasThreshold, IDENTITY, resolveSettings, trainingSettings } from "./settings.js";

function checkContext(source: string, directory: string): void {
  const path = resolveUserPath(source, directory);
  if (!existsSync(path)) throw new InputError(`there are no contextual vectors "${source}": ${path} is not a file.`);
}

function checkSources(settings: DataSettings, directory: string): void {
  const checks = {
    corpus: checkCorpus,
    vectors: checkVectors,
    extra_vectors: checkVectors,
    context: checkContext,
    encoder: checkEncoder,
  };
  for (const key of Object.keys(checks) as (keyof typeof checks)[]) {
    try {
      if (key === "corpus" || settings[key] !== "none") checks[key](settings[key], directory);
    } catch (error) {
      throw error instanceof InputError ? new ParameterError(key, error.message) : error;
    }
  }
  if (settings.encoder === "none" && settings.tuned_layers !== 0) {
    throw new ParameterError("tuned_layers", "there is no encoder to tune. Set one, such as `encoder: roberta-base`.");
  }
  if (settings.encoder === "none" && settings.speaker_names) {
    throw new ParameterError("speaker_names", "only an encoder reads them. Set one, such as `encoder: roberta-base`.");
  }
}

export function createTask(context: TaskContext): Task {
  const prepared = new Map<string, Promise<PreparedData>>();
  return {
    ...IDENTITY,
    listParameters: ["tau", "encoder_layers"],
    check(params, metric) {
      const settings = resolveSettings(params);
      checkSources(settings, context.directory);
      if (metric) checkMetric(settings, metric);
    },
    defaultMetric: (params) => defaultMetric(resolveSettings(params)),
    async prepare(params) {
      const settings = resolveSettings(params);
      const key = JSON.stringify(DATA_KEYS.map((name) => settings[name]));
      const data = prepared.get(key) ?? prepareData(settings, context);
      prepared.set(key, data);
      const training = trainingSettings(settings);
      const scoring = hasThreshold(settings) ? { tau: settings.tau } : undefined;
      const { inputs, sources, deal, encoder: source } = await data;
      return {
        inputs,
        sources,
        training,
        scoring: scoring ?? {},
        payload: { ...training, ...scoring, ...(source && { encoder: source }) },
        steps: settings.epochs,
        deal,
      };
    },
  };
}

export { launcher } from "./launcher.js";
