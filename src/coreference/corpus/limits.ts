// Sizes beyond which a document is taken for a broken file. docs/data.md lists them.
export const MAX_SENTENCE_WORDS = 2_000;
export const MAX_DOCUMENT_WORDS = 500_000;
/** Mentions over one word. */
export const MAX_NESTING = 100;
