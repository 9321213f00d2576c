// The entry of `sweep predict`'s child process. It takes a folder with a model and a job, and prints chains as JSON.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SafetensorsFile } from "../../tensor/safetensors.js";
import { buildModel } from "../models/build-model.js";
import { Example } from "../models/input/example.js";
import { listOfSpans } from "../models/spans/spans.js";
import { ENCODED_FOLDER, EncodedCorpus } from "../pretrained/encoded-corpus.js";
import { resolveSettings } from "../settings.js";
import { loadModel } from "../training/model-file.js";
import { JOB_FILE, type PredictJob } from "./predict.js";

const folder = process.argv[2];
const job: PredictJob = JSON.parse(readFileSync(join(folder, JOB_FILE), "utf8"));
const { settings, lexicon, vectors, bestWeights, encoder } = loadModel(folder);
const pretrained = encoder && { corpus: new EncodedCorpus(join(folder, ENCODED_FOLDER)), scaling: encoder.scaling };
const context = job.context ? new SafetensorsFile(job.context) : undefined;
const { model, parameters } = buildModel(resolveSettings(settings), { lexicon, vectors, context, pretrained }, 0);
parameters.import(bestWeights);

const chains = job.documents.map((document) => {
  const example = new Example({ ...document, clusters: [] });
  if (example.words.length === 0) return [];
  const [{ clusters, detected }] = model.decode(example, [job.tau]).predictions;
  return clusters ?? listOfSpans(detected).map((span) => [span]);
});
console.log(JSON.stringify(chains));
