// Whether a metric is better high or low, as far as its name tells.
import type { Metric } from "./task.js";

const HIGH = `acc accuracy accuracies f fscore fmeasure fbeta auc auroc auprc aupr rocauc prauc precision recall
  sensitivity specificity ap map iou miou jaccard dice mcc matthews kappa pearson pearsonr spearman spearmanr kendall
  corr correlation r2 bleu sacrebleu rouge rougel rougelsum meteor chrf cider comet bertscore em exactmatch ndcg mrr
  hit hits psnr ssim reward rewards rew return returns success win winrate likelihood loglikelihood elbo throughput
  silhouette nmi ari uas las sharpe`.split(/\s+/);
const LOW = `loss losses logloss error errors err mse rmse mae mape smape msle rmsle nll xent crossentropy bce
  perplexity ppl bpc bpb bpd wer cer ter eer fid kid lpips ece brier regret latency runtime cost`.split(/\s+/);
/** These make another quantity of a metric, as in `accuracy_drop` or `f1_at_best_loss`. */
const DERIVED = `std stdev sd var variance drop gap diff delta change gain reduction improvement decrease increase
  minus inv inverse per to until vs`.split(/\s+/);
/** These make a score its opposite, as in `recall_miss_rate`, or only qualify it. */
const CONTRARY = `distance dissimilarity divergence penalty deficit shortfall complement miss missed false fail failed
  failure fpr fnr fdr`.split(/\s+/);
/** Errors by other names. */
const ERRORS =
  /\b(jaccard|dice|iou|ssim|correlation|corr|pearson|spearman|kendall( tau)?) (distance|dist|dissimilarity)\b|\b(fpr|fnr|fdr)(?= at \d)/g;
/** As in `1-acc` and `val/100 - acc`, but not `top-1-acc` or `1-shot-acc`. */
const SUBTRACTION =
  /(^|[/(]|(?:train|val|valid|dev|eval|test)[_. -])(?:1|100)(?:\.0)? *[-−] *(?=[a-z(])(?!shot|way|nn|gram|step|best|hop)/i;
const PHRASES = /\b(cross) (entropy)\b|\b(exact) (match)\b|\b(r) (2)\b/g;

function tells(words: string[]): boolean {
  return words.some((word) => HIGH.includes(word) || LOW.includes(word));
}

function goalOfWords(all: string[]): Metric["goal"] | undefined {
  // What follows `at` only says where it was measured, as in `cost_at_95_recall`.
  const at = all.indexOf("at");
  if (at > 0 && !tells(all.slice(0, at)) && all.at(-1) !== "loss") return undefined;
  const words = at > 0 && /^\d/.test(all[at + 1] ?? "") && !all.includes("loss") ? all.slice(0, at) : all;
  const [isHigh, isLow, isContrary] = [HIGH, LOW, CONTRARY].map((list) => words.some((word) => list.includes(word)));
  if (isContrary && !isLow) return undefined;
  // `dice_loss` is a loss, whereas `acc_at_best_loss` is not.
  const isLoss = words.includes("loss") && !words.some((word) => /^(at|by|of|on|for|with|best|min)$/.test(word));
  if (isHigh === isLow && !isLoss) return undefined;
  const isNegated = words.some((word) => /^neg(ative|ated)?$/.test(word));
  // `neg_recall` and `neg_loss` may be those of the negative class, but scikit-learn's names are plain.
  if (
    isNegated &&
    !/^neg\w* (log lo|log li|mean |median |root |brier)/.test(
      words.slice(words.findIndex((word) => word.startsWith("neg"))).join(" "),
    )
  )
    return undefined;
  return isLow === isNegated ? "maximize" : "minimize";
}

function wordsOf(name: string): string[] {
  const spaced = name
    .replace(/\bm(?=AP|IoU)/g, "")
    .replace(/IoU/g, "Iou")
    .replace(/([a-z])([A-Z])|([A-Z])([A-Z][a-z])/g, "$1$3 $2$4")
    .toLowerCase()
    .replaceAll("@", " at ")
    .replace(/[^a-z\d]+/g, " ")
    .replace(/([a-z])(\d)|(\d)([a-z])/g, "$1$3 $2$4");
  // An F without its number is no F1.
  return spaced
    .replace(/\bf\b(?! (\d|score|measure))/g, "")
    .replace(ERRORS, "error")
    .replace(PHRASES, "$1$2$3$4$5$6")
    .split(" ");
}

/** Undefined where the name leaves doubt. Of `reward/loss`, the last part that says anything decides. */
export function goalOf(name: string): Metric["goal"] | undefined {
  const subtraction = SUBTRACTION.exec(name);
  if (subtraction) {
    // After a prefix, the 1 may number a class or a loader.
    const isError = subtraction[1] === "" && goalOf(name.slice(subtraction[0].length)) === "maximize";
    return isError ? "minimize" : undefined;
  }
  if (/^1 *\/|(^|[/(])[-−]/.test(name) || wordsOf(name).some((word) => DERIVED.includes(word))) return undefined;
  const parts = name.split("/").map(wordsOf);
  const last = parts.findLast(tells);
  const goal = last && goalOfWords(last);
  if (!last || last.includes("loss")) return goal;
  // `loss/dice` may be a loss or a score that is drawn beside the losses, but no loss is called accuracy.
  const isAccuracy = last.some((word) => /^acc(uracy)?$/.test(word));
  const disagrees = (words: string[]): boolean =>
    tells(words)
      ? goalOfWords(words) !== goal && !(isAccuracy && words.some((word) => /^loss(es)?$/.test(word)))
      : goal === "maximize" && words.some((word) => CONTRARY.includes(word));
  return parts.some(disagrees) ? undefined : goal;
}
