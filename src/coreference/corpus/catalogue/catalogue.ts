// The corpora that can be fetched by name. Each JSON file gives the SHA-256 of every file, by split.
import type { Split } from "../document.js";
import gum from "./gum.json" with { type: "json" };
import litbank from "./litbank.json" with { type: "json" };
import ontogum from "./ontogum.json" with { type: "json" };

export const CORPUS_NAMES = ["ontogum", "gum", "litbank"] as const;

export type CorpusName = (typeof CORPUS_NAMES)[number];

export interface CatalogueEntry {
  /** On GitHub. */
  repository: string;
  commit: string;
  folder: string;
  checksums: Record<Split, Record<string, string>>;
  credit: string;
  /** Another corpus that marks more mentions in the same texts. */
  fuller?: CorpusName;
}

const GUM_RELEASE = { repository: "amir-zeldes/gum", commit: "72ce5ac14978a324c2fd18d49484e65292cbe316" };
const GUM_CREDIT =
  "GUM 11.1 (Zeldes 2017), less its Reddit texts. Annotations CC BY 4.0; texts under their own licences, some non-commercial.";

export const CATALOGUE: Record<CorpusName, CatalogueEntry> = {
  ontogum: {
    ...GUM_RELEASE,
    folder: "coref/ontogum/conllu",
    checksums: ontogum,
    credit: `OntoGUM (Zhu, Pradhan and Zeldes 2021), from ${GUM_CREDIT}`,
    fuller: "gum",
  },
  gum: { ...GUM_RELEASE, folder: "dep", checksums: gum, credit: GUM_CREDIT },
  litbank: {
    repository: "dbamman/litbank",
    commit: "3e50db0ffc033d7ccbb94f4d88f6b99210328ed8",
    folder: "coref/conll",
    checksums: litbank,
    credit: "LitBank (Bamman, Lewke and Mansoor 2020), fold 0 of its ten. CC BY 4.0.",
  },
};

export function isCorpusName(name: string): name is CorpusName {
  return Object.hasOwn(CATALOGUE, name);
}
