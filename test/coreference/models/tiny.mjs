// Small models and a small document, for tests on either backend.
export const DOCUMENT = {
  id: "tiny",
  genre: "story",
  sentences: ["Ann met her old friend Bo .", "He waved", "Hi", "The cat of Bo saw her and it ran ."].map((text) =>
    text.split(" "),
  ),
  speakers: ["a", "b", "", "a"],
  clusters: [
    [
      [0, 0],
      [2, 2],
      [15, 15],
    ],
    [
      [2, 5],
      [7, 7],
      [13, 13],
    ],
    [
      [10, 13],
      [17, 17],
    ],
  ],
  unannotated: [],
};

export const INPUTS = {
  lexicon: {
    vectorWords: ["met", "cat"],
    vectorSources: [],
    learnedWords: ["her", "bo", "."],
    genres: ["story"],
    contextSize: 0,
  },
  vectors: { shape: [2, 2], values: Float32Array.of(0.6, 0.8, 1, 0) },
};

export const SIZES = {
  embedding_size: 3,
  char_filters: 2,
  hidden: 4,
  scorer_size: 6,
  candidate_size: 5,
  vector_scale: 1,
};

export const MODELS = {
  span: {},
  "span, soft and weighted": { rho: 0.1, w: 0.3 },
  "span with width": { width_embedding: true },
  "span with attention": { attention: true, max_width: 5 },
  "span resolver": { resolver: true, rho: 0.1 },
  tagger: { model: "tagger" },
  "tagger, soft and weighted, with a hidden layer": { model: "tagger", rho: 0.1, w: 0.3, tag_hidden: 5 },
  "tagger resolver": { model: "tagger", resolver: true },
  lee2017: { model: "lee2017" },
  "span resolver, with antecedents from the whole document": {
    resolver: true,
    antecedents_from: "document",
    word_match: true,
  },
};
