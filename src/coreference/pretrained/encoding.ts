// Encodes documents once, in a child process, into files that are named by all that decides their content.

import { existsSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { InputError, messageOf } from "../../support/errors.js";
import { writeFileAtomically } from "../../support/files/paths.js";
import { sha256 } from "../../support/hash.js";
import { withLock } from "../../support/machine/cache.js";
import { hasDriver, surveyCuda } from "../../support/machine/nvidia-driver.js";
import { ProgramFailure } from "../../support/machine/programs.js";
import { runScript } from "../../support/machine/script.js";
import { warning } from "../../support/messages.js";
import type { TaskContext } from "../../task/task.js";
import { computeEnvironment, provideRuntime, requestedBackend } from "../../tensor/install/runtime.js";
import { countWords, type Document } from "../corpus/document.js";
import { checkCard } from "../self-check/check.js";
import { type EncoderUse, layerName, shardName, tunedLayers } from "./encoded-corpus.js";

type Text = Pick<Document, "id" | "sentences" | "speakers">;

export interface EncodingJob {
  /** The pretrained model's. */
  folder: string;
  use: EncoderUse;
  layers: { path: string; layer: number }[];
  shards: { path: string; documents: Text[] }[];
}

export type Audience = Pick<TaskContext, "notify" | "progress" | "device">;

/** Rises whenever the same encoder and text would give other files. */
const FORMAT = 1;

/** About 15 MB for a base model: little is lost to an interruption, and no file is too large to send to a worker. */
const SHARD_WORDS = 10_000;

/** No trial can start before the corpus is encoded, but a cluster's login node is not ours alone. */
const MOST_THREADS = 8;

function inShards(documents: Text[], { speakerNames }: EncoderUse): Text[][] {
  const shards: Text[][] = [];
  let words = SHARD_WORDS;
  for (const { id, sentences, speakers } of documents) {
    if (words >= SHARD_WORDS) {
      shards.push([]);
      words = 0;
    }
    shards[shards.length - 1].push({ id, sentences, speakers: speakerNames && speakers });
    words += countWords({ sentences });
  }
  return shards;
}

function wordsIn({ shards }: EncodingJob): number {
  return shards.flatMap(({ documents }) => documents).reduce((sum, document) => sum + countWords(document), 0);
}

function unfinished(job: EncodingJob): EncodingJob {
  const isMissing = ({ path }: { path: string }): boolean => !existsSync(path);
  return { ...job, layers: job.layers.filter(isMissing), shards: job.shards.filter(isMissing) };
}

function isEmpty({ layers, shards }: EncodingJob): boolean {
  return layers.length + shards.length === 0;
}

/** This machine's first card, if it has one that passes its self-check. */
async function usableCard({ device, notify }: Audience): Promise<string | undefined> {
  if (device === "cpu" || (requestedBackend() ?? "cuda") !== "cuda" || !hasDriver()) return undefined;
  const [card] = (await surveyCuda()).cards;
  if (!card) return undefined;
  try {
    await checkCard(card.uuid, notify);
    notify(`Encoding the corpus on ${card.name}.`);
    return card.uuid;
  } catch (error) {
    if (requestedBackend()) throw error;
    notify(warning(`the corpus is encoded on the CPU, because the card's self-check failed: ${messageOf(error)}`));
    return undefined;
  }
}

async function runMissing(whole: EncodingJob, jobFile: string, audience: Audience): Promise<void> {
  const { notify, progress } = audience;
  const job = unfinished(whole);
  if (isEmpty(job)) return;
  const threads = Math.min(availableParallelism(), MOST_THREADS);
  const card = await usableCard(audience);
  const runtime = await provideRuntime(notify, { gpu: Boolean(card) });
  const env = { ...process.env, ...computeEnvironment(runtime, threads), ...(card && { CUDA_VISIBLE_DEVICES: card }) };
  const total = wordsIn(whole);
  let done = total - wordsIn(job);
  const advance = (words: number): void => {
    done += words;
    progress?.("Encoding words", done, total);
  };
  advance(0);
  writeFileAtomically(jobFile, JSON.stringify(job));
  try {
    await runScript("coreference/pretrained/process.js", [jobFile], {
      env,
      onLine: (line) => advance(Number(line) || 0),
    });
  } catch (error) {
    if (!(error instanceof ProgramFailure)) throw error;
    const fix = "Run the command again to carry on from there.";
    throw new InputError(`encoding stopped after ${done} of ${total} words. ${fix} ${error.message}`);
  } finally {
    rmSync(jobFile, { force: true });
  }
}

/** Gives the files of an `EncodedCorpus`, by the names that it reads, having made those that `cache` lacked. */
export async function provideEncoding(
  { folder, use, documents, cache }: { folder: string; use: EncoderUse; documents: Text[]; cache: string },
  audience: Audience,
): Promise<{ name: string; path: string }[]> {
  const pathOf = (...content: unknown[]): string => join(cache, sha256(JSON.stringify([FORMAT, ...content])));
  const layers = tunedLayers(use).map((layer) => ({ path: pathOf(use.sha256, layer), layer }));
  const shards = inShards(documents, use).map((shard) => ({ path: pathOf(use, shard), documents: shard }));
  const job = { folder, use, layers, shards };
  if (!isEmpty(unfinished(job))) {
    const jobFile = `${pathOf(use)}.json`;
    await withLock(jobFile, () => runMissing(job, jobFile, audience), audience.notify);
  }
  return [
    ...layers.map(({ path, layer }) => ({ name: layerName(layer), path })),
    ...shards.map(({ path }, index) => ({ name: shardName(index), path })),
  ];
}
