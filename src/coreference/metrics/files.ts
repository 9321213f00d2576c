// Scores a response file or folder against a key.

import { InputError } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { cleanDocument } from "../corpus/clean.js";
import { countMentions, withoutRepeats } from "../corpus/clusters.js";
import type { Cluster, Document } from "../corpus/document.js";
import { amongSpans, doubt } from "../corpus/doubt.js";
import { type Dropped, describeDropped, sumDropped } from "../corpus/dropped.js";
import type { SourceDocument, SpanEnd } from "../corpus/formats/draft.js";
import { LAYOUTS_READ } from "../corpus/formats/unread.js";
import { readSources } from "../corpus/read.js";
import { compareDocuments, refuseCopies } from "../corpus/repeats.js";
import { lacksHeads, withTreeHead } from "./heads.js";
import { distinctChains, type LooseMatch, matchMentions } from "./matching.js";
import { compareWords, pairDocuments } from "./pairing.js";
import { onWordsOf } from "./retokenise.js";
import { type Scores, scoreTallies, tallyDocument } from "./score.js";

export interface ScoreOptions {
  /** "drop" cleans both sides as a corpus is cleaned for training, and "drop-key" the key alone. */
  singletons: "keep" | "drop" | "drop-key";
  /** Also scores by position where the words do not line up. */
  lenient?: boolean;
  /** When two mentions are the same. Default: "exact". */
  match?: "exact" | LooseMatch;
  /** Whether heads are those that the files mark or those of the key's tree. By default, the files must mark some. */
  heads?: "marked" | "tree";
  /** For a response in JSON. */
  spanEnd?: SpanEnd;
  keySpanEnd?: SpanEnd;
  notify(message: string): void;
}

/** One side of a document: the chains that count, and the losses that the user did not ask for. */
interface Side {
  clusters: Cluster[];
  dropped: Dropped;
}

function prepare(document: Document, clean: boolean): Side {
  if (clean) {
    const cleaned = cleanDocument(document);
    return { clusters: cleaned.document.clusters, dropped: { ...cleaned.dropped, singletons: 0, crossing_pairs: 0 } };
  }
  const clusters = withoutRepeats(document.clusters);
  return { clusters, dropped: { duplicate_spans: countMentions(document.clusters) - countMentions(clusters) } };
}

function exactSides(key: SourceDocument, response: SourceDocument | undefined, { singletons }: ScoreOptions): Side[] {
  return [key, response].map((source, side) => {
    // The key's sentences decide for both, since a response may have none.
    const document = { ...key.document, clusters: source?.document.clusters ?? [] };
    const { clusters, dropped } = prepare(document, dropsSingletons(singletons, side));
    return { clusters, dropped: sumDropped([source?.dropped ?? {}, dropped]) };
  });
}

function looseSides(
  key: SourceDocument,
  response: SourceDocument | undefined,
  match: LooseMatch,
  { singletons, heads }: ScoreOptions,
): Side[] {
  const sides = [key, response].map((source, side) => {
    const marked = source?.chains ?? [];
    const headed =
      heads === "tree" ? marked.map((chain) => chain.map((one) => withTreeHead(one, key.parents))) : marked;
    const { chains, repeats } = distinctChains(headed, match, dropsSingletons(singletons, side));
    // Gaps and empty nodes are scored as they stand.
    return {
      chains,
      dropped: { ...source?.dropped, mentions_on_empty_nodes: 0, gaps_in_mentions: 0, duplicate_spans: repeats },
    };
  });
  const matched = matchMentions(sides[0].chains, sides[1].chains, match);
  return sides.map(({ dropped }, side) => ({ clusters: matched[side], dropped }));
}

/** The key is side 0. */
function dropsSingletons(singletons: ScoreOptions["singletons"], side: number): boolean {
  return singletons === "drop" || (singletons === "drop-key" && side === 0);
}

/** A score of 0 has one cause that is not the system's: a layout that we do not read. */
function checkMentions(keys: SourceDocument[], responses: SourceDocument[], { notify }: ScoreOptions): void {
  const [inKey, inResponse] = [keys, responses].map((side) => side.some(({ entitySizes }) => entitySizes.length > 0));
  if (inKey && inResponse) return;
  notify(warning(`the ${inKey ? "response" : "key"} has no mention at all. We looked for ${LAYOUTS_READ}.`));
}

function checkHeads(keys: SourceDocument[], responses: SourceDocument[], options: ScoreOptions): void {
  const hasTree = keys.some(({ parents }) => parents.some((parent) => parent >= 0));
  if (options.heads === "tree") {
    if (hasTree) return;
    throw new InputError("--heads tree needs a key in CoNLL-U whose HEAD column is filled.", keys[0].location);
  }
  if (options.heads === "marked") return;
  // Partial matching does not use the response's heads.
  const sides = { key: keys, response: options.match === "head" ? responses : [] };
  const fix = `Pass ${hasTree ? "--heads tree for the key's dependency tree, or " : ""}--heads marked for first words.`;
  for (const [side, sources] of Object.entries(sides)) {
    const mentions = sources.flatMap(({ chains }) => chains.flat());
    if (!lacksHeads(mentions)) continue;
    const reason = `the ${side} seems to mark no heads: each starts at its mention's first word. ${fix}`;
    doubt(amongSpans(mentions.length, options), reason);
  }
}

function checkWords(pairs: Map<SourceDocument, SourceDocument>, { lenient, notify }: ScoreOptions): void {
  const faults = [...pairs].flatMap(([key, response]) => compareWords(key, response) ?? []);
  const fatal = faults.find((fault) => fault.fatal);
  if (fatal && !lenient) {
    throw new InputError(`${fatal.message} Give both the same tokens, or score by position with --lenient.`);
  }
  if (faults.length === 0) return;
  const others = faults.length > 1 ? ` Other documents like it: ${faults.length - 1}.` : "";
  notify(warning(`${(fatal ?? faults[0]).message} They are scored by position.${others}`));
}

export function scoreFiles(keyPath: string, responsePath: string, options: ScoreOptions): Scores {
  const { match = "exact", lenient, notify } = options;
  const withHeads = match !== "exact";
  if (options.heads === "tree" && !withHeads) throw new InputError("--heads needs --match head or --match partial.");
  const keys = readSources([keyPath], { lenient, notify, withHeads, side: "key", spanEnd: options.keySpanEnd });
  if (keys.length === 0) throw new InputError("the key has no document.", { file: keyPath });
  const found = readSources([responsePath], { lenient, notify, withHeads, side: "response", spanEnd: options.spanEnd });
  refuseCopies(keys);
  refuseCopies(found);
  const pairs = pairDocuments(keys, found, notify);
  for (const [key, response] of pairs) pairs.set(key, onWordsOf(key, response));
  checkWords(pairs, options);
  checkMentions(keys, found, options);
  if (withHeads) checkHeads(keys, found, options);

  // The order of a corpus, so that sums round as they do in a trial.
  const documents = keys
    .toSorted((a, b) => compareDocuments(a.document, b.document))
    .map((key) =>
      withHeads ? looseSides(key, pairs.get(key), match, options) : exactSides(key, pairs.get(key), options),
    );
  for (const [side, name] of ["key", "response"].entries()) {
    const dropped = sumDropped(documents.map((sides) => sides[side].dropped));
    for (const phrase of describeDropped(dropped)) notify(warning(`in the ${name}, ${phrase}.`));
  }
  return scoreTallies(documents.map(([key, response]) => tallyDocument(key.clusters, response.clusters)));
}
