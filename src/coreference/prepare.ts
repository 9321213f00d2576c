// Reads a corpus and its vectors once, and writes the files that its trials share.
import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import { InputError } from "../support/errors.js";
import { resolveUserPath, writeFileAtomically } from "../support/files/paths.js";
import { sha256, sha256OfFile } from "../support/hash.js";
import { cachePath } from "../support/machine/cache.js";
import { type DataSource, type InputFile, ParameterError, type TaskContext } from "../task/task.js";
import { SafetensorsFile } from "../tensor/safetensors.js";
import { type Corpus, type Document, SPLITS } from "./corpus/document.js";
import { loadCorpus } from "./corpus/load.js";
import { loadVectors, type WordVectors } from "./corpus/vectors.js";
import { contextSizeOf, joinVectors, type Lexicon, learnedFrom, vocabularyOf } from "./models/input/lexicon.js";
import { DATA_FILES, encodeVectors } from "./prepared-data.js";
import { ENCODED_FOLDER, type EncoderUse } from "./pretrained/encoded-corpus.js";
import { provideEncoding } from "./pretrained/encoding.js";
import { type PretrainedModel, provideModel, useOf } from "./pretrained/source.js";
import type { Settings } from "./settings.js";
import { textsOf } from "./training/folds.js";

export interface PreparedData {
  inputs: InputFile[];
  sources: DataSource[];
  /** Where `sweep predict` finds the encoder again. */
  encoder?: string;
  /** Set where some text has several documents, which folds then keep together. */
  deal?: string;
}

function cached(name: string, content: Buffer): InputFile {
  const hash = sha256(content);
  const path = cachePath("prepared", hash);
  if (!existsSync(path)) writeFileAtomically(path, content);
  return { name, path, sha256: hash, bytes: content.length };
}

/** Only these keys, in this order: the file's hash is part of each trial's id. */
function encodeCorpus(corpus: Corpus): Buffer {
  const keys = [...SPLITS, "id", "genre", "sentences", "speakers", "clusters", "unannotated"];
  return Buffer.from(JSON.stringify(corpus, keys));
}

async function encodeWith(
  settings: Settings,
  documents: Document[],
  context: TaskContext,
): Promise<{ model: PretrainedModel; use: EncoderUse; inputs: InputFile[] }> {
  const model = await provideModel(settings.encoder, context.directory, context).catch((error: unknown) => {
    throw error instanceof InputError ? new ParameterError("encoder", error.message) : error;
  });
  const use = useOf(model, settings);
  const request = { folder: model.folder, use, documents, cache: cachePath("encoded") };
  const inputs: InputFile[] = [];
  for (const { name, path } of await provideEncoding(request, context)) {
    const content = { sha256: await sha256OfFile(path), bytes: statSync(path).size };
    inputs.push({ name: `${ENCODED_FOLDER}/${name}`, path, ...content, derived: true });
  }
  return { model, use, inputs };
}

export async function prepareData(settings: Settings, context: TaskContext): Promise<PreparedData> {
  const { corpus, ...about } = await loadCorpus(settings.corpus, { ...context, lenient: settings.lenient });
  const documents = SPLITS.flatMap((split) => corpus[split]);
  const inputs = [cached(DATA_FILES.corpus, encodeCorpus(corpus))];
  const sources: DataSource[] = [{ role: "corpus", sha256: inputs[0].sha256, ...about }];

  const vocabulary = vocabularyOf(documents);
  const tables: WordVectors[] = [];
  for (const source of [settings.vectors, settings.extra_vectors]) {
    if (source !== "none") tables.push(await loadVectors(source, vocabulary, context));
  }
  const vectorWords = [...vocabulary].filter((word) => tables.some(({ vectors }) => vectors.has(word)));
  for (const table of tables) {
    const hash = sha256(new Uint8Array(joinVectors(vectorWords, [table]).values.buffer));
    sources.push({ role: "vectors", name: table.name, sha256: hash, credit: table.credit });
  }

  let contextSize = 0;
  if (settings.context !== "none") {
    const path = resolveUserPath(settings.context, context.directory);
    contextSize = contextSizeOf(new SafetensorsFile(path), documents);
    const hash = await sha256OfFile(path);
    inputs.push({ name: DATA_FILES.context, path, sha256: hash, bytes: statSync(path).size });
    sources.push({ role: "context", name: basename(path), sha256: hash });
  }

  const encoded = settings.encoder === "none" ? undefined : await encodeWith(settings, documents, context);
  if (encoded) {
    inputs.push(...encoded.inputs);
    sources.push({ role: "encoder", name: encoded.model.name, sha256: encoded.model.sha256 });
  }

  const lexicon: Lexicon = {
    vectorWords,
    vectorSources: tables.map(({ name, dimension }) => ({ name, dimension })),
    ...learnedFrom(corpus.train),
    contextSize,
    encoder: encoded?.use,
  };
  inputs.push(cached(DATA_FILES.vectors, encodeVectors(joinVectors(vectorWords, tables), lexicon)));
  const deal = textsOf(corpus).length < documents.length ? "by text" : undefined;
  return { inputs, sources, deal, encoder: encoded?.model.source };
}
