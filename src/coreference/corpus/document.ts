/** The first and the last word of a mention, counted from 0 over the whole document. */
export type Span = [start: number, end: number];

export type Cluster = Span[];

export interface Document {
  /** Unique in its corpus. */
  id: string;
  /** What followed `#begin document` in a CoNLL file. The reference scorer pairs documents by this very text. */
  heading?: string;
  genre?: string;
  sentences: string[][];
  /** One name a sentence, empty where it is not known. */
  speakers?: string[];
  clusters: Cluster[];
}

export const SPLITS = ["train", "dev", "test"] as const;

export type Split = (typeof SPLITS)[number];

/** A document ready to train on: `clusters` has no singleton, no span twice and no mention over a sentence break. */
export interface TrainingDocument extends Document {
  /** Real mentions that `clusters` lacks: the withheld singletons, or those of a fuller annotation of the text. */
  unannotated: Span[];
}

export type Corpus = Record<Split, TrainingDocument[]>;

export function countWords({ sentences }: Pick<Document, "sentences">): number {
  return sentences.reduce((sum, words) => sum + words.length, 0);
}

// Sizes beyond which a document is taken for a broken file. docs/data.md lists them.
export const MAX_SENTENCE_WORDS = 2_000;
export const MAX_DOCUMENT_WORDS = 500_000;
/** Mentions over one word. */
export const MAX_NESTING = 100;
