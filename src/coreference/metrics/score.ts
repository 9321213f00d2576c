import { withoutRepeats } from "../corpus/clusters.js";
import type { Cluster } from "../corpus/document.js";
import { bcub, blancCoref, blancNoncoref, ceafe, ceafm, lea, mentions, muc, overlapsOf } from "./measures.js";
import { type Score, scoreTally, sumTallies, type Tally } from "./tally.js";

export type Measure = "mentions" | "muc" | "bcub" | "ceafm" | "ceafe" | "lea" | "blanc_coref" | "blanc_noncoref";

export const METRICS = ["mentions", "muc", "bcub", "ceafm", "ceafe", "blanc", "lea"] as const;

/** `conll` is the mean F1 of MUC, B³ and CEAF-e. */
export type Scores = Record<(typeof METRICS)[number], Score> & { conll: number };

/** A span that stands twice on one side counts once, in the chain that begins first. */
export function tallyDocument(key: Cluster[], response: Cluster[]): Record<Measure, Tally> {
  const [keyClusters, responseClusters] = [withoutRepeats(key), withoutRepeats(response)];
  const sides = [overlapsOf(keyClusters, responseClusters), overlapsOf(responseClusters, keyClusters)] as const;
  return {
    mentions: mentions(...sides),
    muc: muc(...sides),
    bcub: bcub(...sides),
    ceafm: ceafm(...sides),
    ceafe: ceafe(...sides),
    lea: lea(...sides),
    blanc_coref: blancCoref(...sides),
    blanc_noncoref: blancNoncoref(...sides),
  };
}

/** The mean over the kinds of link that the key has. */
function scoreBlanc(kinds: Tally[]): Score {
  const scores = kinds.filter(([, keyLinks]) => keyLinks > 0).map(scoreTally);
  const mean = (part: keyof Score): number => scores.reduce((sum, score) => sum + score[part] / scores.length, 0);
  return { recall: mean("recall"), precision: mean("precision"), f1: mean("f1") };
}

export function scoreTallies(documents: Record<Measure, Tally>[]): Scores {
  const total = (measure: Measure): Tally => sumTallies(documents.map((tallies) => tallies[measure]));
  const scores = {
    mentions: scoreTally(total("mentions")),
    muc: scoreTally(total("muc")),
    bcub: scoreTally(total("bcub")),
    ceafm: scoreTally(total("ceafm")),
    ceafe: scoreTally(total("ceafe")),
    blanc: scoreBlanc([total("blanc_coref"), total("blanc_noncoref")]),
    lea: scoreTally(total("lea")),
  };
  return { ...scores, conll: (scores.muc.f1 + scores.bcub.f1 + scores.ceafe.f1) / 3 };
}
