// Cross-validation: the splits of one round, from all of a corpus's documents.
import { InputError } from "../../support/errors.js";
import { Random } from "../../support/random.js";
import type { Fold } from "../../task/task.js";
import { type Corpus, SPLITS, type Split, type TrainingDocument } from "../corpus/document.js";

/** Of the documents outside the fold, one in so many is for dev. */
const DEV_EVERY = 8;

/**
 * Documents are dealt out genre by genre, so each fold has its share of each. The deal depends on the corpus alone, so
 * all seeds and configurations are scored on the same documents, and each document is tested in exactly one round.
 */
export function splitsOfFold(corpus: Corpus, { index, count }: Fold): Corpus {
  const all = SPLITS.flatMap((split) => corpus[split]);
  if (count > all.length || all.length - Math.ceil(all.length / count) < 2) {
    const need = "Each fold needs a document to test on, and two outside it for training and dev.";
    throw new InputError(`folds is ${count}, but the corpus has ${all.length} documents. ${need}`);
  }
  const byGenre = ({ genre: a = "" }: TrainingDocument, { genre: b = "" }: TrainingDocument): number =>
    Number(a > b) - Number(a < b);
  const dealt = new Random("folds").shuffled(all).sort(byGenre);
  const others = dealt.filter((_, place) => place % count !== index);
  const firstDev = index % Math.min(DEV_EVERY, others.length);
  const splits = new Map(
    others.map((document, place): [TrainingDocument, Split] => [
      document,
      place % DEV_EVERY === firstDev ? "dev" : "train",
    ]),
  );
  const inSplit = (split: Split): TrainingDocument[] =>
    all.filter((document) => (splits.get(document) ?? "test") === split);
  return { train: inSplit("train"), dev: inSplit("dev"), test: inSplit("test") };
}
