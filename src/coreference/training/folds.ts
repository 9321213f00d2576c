// Cross-validation: the splits of one round, from all of a corpus's documents.
import { InputError } from "../../support/errors.js";
import { Random } from "../../support/random.js";
import type { Fold } from "../../task/task.js";
import { type Corpus, SPLITS, type Split, type TrainingDocument } from "../corpus/document.js";
import { textHash } from "../corpus/repeats.js";

/** Of the texts outside the fold, one in so many is for dev. */
const DEV_EVERY = 8;

const ONTONOTES_TEXT = /^[a-z]{2}\/.+_\d{4}$/;

/**
 * The documents that must stay together: the parts of one text, which share their people and topics, and copies under
 * other names. Part 2 of "name" is "name_2", where "name" is a document too or has the form of an OntoNotes text.
 */
export function textsOf(corpus: Corpus): TrainingDocument[][] {
  const all = SPLITS.flatMap((split) => corpus[split]);
  const ids = new Set(all.map(({ id }) => id));
  const texts = new Set<TrainingDocument[]>();
  const byKey = new Map<string, TrainingDocument[]>();
  const keysOf = (document: TrainingDocument): string[] => {
    const stem = document.id.replace(/_\d+$/, "");
    const isPart = ids.has(stem) || ONTONOTES_TEXT.test(stem);
    return [`name ${isPart ? stem : document.id}`, `words ${textHash(document)}`];
  };
  const keys = new Map(all.map((document) => [document, keysOf(document)]));
  for (const [document, own] of keys) {
    const related = new Set(own.map((key) => byKey.get(key)));
    const text = [...[...related].flatMap((other) => (other && texts.delete(other) ? other : [])), document];
    texts.add(text);
    for (const key of text.flatMap((part) => keys.get(part) ?? [])) byKey.set(key, text);
  }
  return [...texts];
}

/**
 * Texts are dealt out genre by genre, so each fold has its share of each. The deal depends on the corpus alone, so
 * all seeds and configurations are scored on the same documents, and each document is tested in exactly one round.
 */
export function splitsOfFold(corpus: Corpus, { index, count }: Fold): Corpus {
  const texts = textsOf(corpus);
  if (count > texts.length || texts.length - Math.ceil(texts.length / count) < 2) {
    const need = "Each fold needs a text to test on, and two outside it for training and dev.";
    throw new InputError(`folds is ${count}, but the corpus has ${texts.length} texts. ${need}`);
  }
  const byGenre = ([{ genre: a = "" }]: TrainingDocument[], [{ genre: b = "" }]: TrainingDocument[]): number =>
    Number(a > b) - Number(a < b);
  const dealt = new Random("folds").shuffled(texts).sort(byGenre);
  const others = dealt.filter((_, place) => place % count !== index);
  const firstDev = index % Math.min(DEV_EVERY, others.length);
  const splits = new Map<TrainingDocument, Split>();
  for (const [place, text] of others.entries()) {
    for (const document of text) splits.set(document, place % DEV_EVERY === firstDev ? "dev" : "train");
  }
  const inSplit = (split: Split): TrainingDocument[] =>
    SPLITS.flatMap((own) => corpus[own]).filter((document) => (splits.get(document) ?? "test") === split);
  return { train: inSplit("train"), dev: inSplit("dev"), test: inSplit("test") };
}
