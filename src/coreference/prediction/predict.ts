// Tags documents with a stored model. The model runs in a child process, whose environment selects TensorFlow.

import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { InputError, messageOf } from "../../support/errors.js";
import { runScript } from "../../support/machine/script.js";
import { computeEnvironment, provideRuntime } from "../../tensor/install/runtime.js";
import { SafetensorsFile } from "../../tensor/safetensors.js";
import type { Cluster, Document } from "../corpus/document.js";
import { doubt } from "../corpus/doubt.js";
import { GLOVE } from "../corpus/vectors/glove.js";
import { loadVectors, type WordVectors } from "../corpus/vectors.js";
import { contextSizeOf, joinVectors, type Lexicon, vocabularyOf } from "../models/input/lexicon.js";
import { ENCODED_FOLDER } from "../pretrained/encoded-corpus.js";
import { type Audience, provideEncoding } from "../pretrained/encoding.js";
import { provideModel } from "../pretrained/source.js";
import { hasThreshold, resolveSettings, selectionThreshold } from "../settings.js";
import { loadModel, MODEL_FILE, type StoredModel, saveModel } from "../training/model-file.js";

export interface PredictOptions extends Audience {
  tau?: number;
  /** Where to find words that the training corpus lacked, one for each source that the model was trained with. */
  vectors: string[];
  context?: string;
  /** The model's encoder, where it is no longer to be had as training named it. */
  encoder?: string;
  lenient?: boolean;
}

/** What the child process reads, as JSON, beside its model. */
export interface PredictJob {
  documents: Document[];
  tau: number;
  context?: string;
}

export const JOB_FILE = "job.json";

async function loadSources(
  { vectorSources }: Lexicon,
  words: string[],
  { vectors, notify }: PredictOptions,
): Promise<WordVectors[]> {
  const tables: WordVectors[] = [];
  for (const [index, { name, dimension }] of vectorSources.entries()) {
    const source = vectors[index] ?? (name === GLOVE.name ? name : undefined);
    if (!source) throw new Error(`the model keeps only its corpus's part of "${name}". Name that file with --vectors`);
    // These are the words that the model lacks, so the vectors may well lack them too.
    const table = await loadVectors(source, new Set(words), { directory: ".", notify }, false);
    if (table.dimension !== dimension) {
      const reason = `these vectors have ${table.dimension} values, but the model's ("${name}") have ${dimension}.`;
      throw new InputError(reason, { file: source });
    }
    tables.push(table);
  }
  return tables;
}

async function withVectorsFor(
  model: StoredModel,
  documents: Document[],
  options: PredictOptions,
): Promise<StoredModel> {
  const { lexicon, vectors } = model;
  if (options.vectors.length > lexicon.vectorSources.length) {
    throw new InputError(`--vectors is given too often: the model reads ${lexicon.vectorSources.length} such files.`);
  }
  const known = new Set(lexicon.vectorWords);
  const missing = [...vocabularyOf(documents)].filter((word) => !known.has(word));
  if (missing.length === 0 || lexicon.vectorSources.length === 0) return model;
  try {
    const added = joinVectors(missing, await loadSources(lexicon, missing, options));
    const values = new Float32Array(vectors.values.length + added.values.length);
    values.set(vectors.values);
    values.set(added.values, vectors.values.length);
    const vectorWords = [...lexicon.vectorWords, ...missing];
    return {
      ...model,
      lexicon: { ...lexicon, vectorWords },
      vectors: { shape: [vectorWords.length, vectors.shape[1]], values },
    };
  } catch (error) {
    if (options.vectors.length > 0) throw error;
    doubt(options, `${missing.length} distinct words get no word vector: ${messageOf(error).replace(/\.?$/, ".")}`);
    return model;
  }
}

function checkContext({ contextSize }: Lexicon, documents: Document[], path?: string): void {
  if (!path) {
    if (contextSize === 0) return;
    throw new InputError("this model reads contextual vectors. Name a file of them for this text with --context.");
  }
  const size = contextSizeOf(new SafetensorsFile(path), documents);
  if (size !== contextSize) {
    throw new InputError(`these vectors have ${size} values a word, but the model reads ${contextSize}.`, {
      file: path,
    });
  }
}

/** Leaves in `folder` what the model's pretrained encoder makes of the documents. */
async function encodeInto(
  folder: string,
  model: StoredModel,
  documents: Document[],
  options: PredictOptions,
): Promise<void> {
  const use = model.lexicon.encoder;
  if (!use || !model.encoder) {
    if (options.encoder) throw new InputError("--encoder is for a model that was trained with one, and this was not.");
    return;
  }
  const source = options.encoder ?? model.encoder.source;
  const fix = `Name a copy of the one that it was trained with (${model.encoder.source}) with --encoder.`;
  const found = await provideModel(source, ".", options).catch((error: unknown) => {
    throw error instanceof InputError ? new InputError(`${error.message} This model needs its encoder. ${fix}`) : error;
  });
  if (found.sha256 !== use.sha256)
    throw new InputError(`the files of "${source}" are not those of this model's encoder. ${fix}`);
  const cache = join(folder, ENCODED_FOLDER);
  mkdirSync(cache);
  const files = await provideEncoding({ folder: found.folder, use, documents, cache }, { ...options, device: "cpu" });
  for (const { name, path } of files) renameSync(path, join(cache, name));
}

/** A resolver's chains, or a detector's mentions as chains of one. `storedTau` is the trial's own threshold. */
export async function predict(
  modelFolder: string,
  storedTau: number | undefined,
  documents: Document[],
  options: PredictOptions,
): Promise<Document[]> {
  const model = loadModel(modelFolder);
  const settings = resolveSettings(model.settings);
  if (options.tau !== undefined && !hasThreshold(settings)) {
    throw new InputError(`--tau is for span models; "${settings.model}" has no threshold.`, {
      file: join(modelFolder, MODEL_FILE),
    });
  }
  checkContext(model.lexicon, documents, options.context);
  const job: PredictJob = {
    // An encoded corpus finds a document by its id, and those of a user's files may repeat.
    documents:
      model.encoder && !options.context
        ? documents.map((document, index) => ({ ...document, id: String(index) }))
        : documents,
    tau: options.tau ?? storedTau ?? selectionThreshold(settings),
    context: options.context,
  };
  const extended = await withVectorsFor(model, documents, options);
  const env = { ...process.env, ...computeEnvironment(await provideRuntime(options.notify), settings.threads) };

  const folder = mkdtempSync(join(tmpdir(), "sweep-predict-"));
  try {
    await encodeInto(folder, model, job.documents, options);
    saveModel(folder, extended);
    writeFileSync(join(folder, JOB_FILE), JSON.stringify(job));
    const clusters = await runScript<Cluster[][]>("coreference/prediction/process.js", [folder], { env });
    return documents.map((document, index) => ({ ...document, clusters: clusters[index] }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
