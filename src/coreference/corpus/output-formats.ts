// Apart from write.ts, so that the command line can list the formats without loading their writers.
export const OUTPUT_FORMATS = ["conll", "conllu", "jsonlines", "brackets"] as const;

export type OutputFormat = (typeof OUTPUT_FORMATS)[number];
