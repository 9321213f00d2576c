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
const PHRASES = /\b(cross) (entropy)\b|\b(exact) (match)\b|\b(r) (2)\b/g;

function goalOfWords(words: string[]): Metric["goal"] | undefined {
  const [isHigh, isLow] = [HIGH, LOW].map((list) => words.some((word) => list.includes(word)));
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
    .replace(/[^a-z\d]+/g, " ")
    .replace(/([a-z])(\d)|(\d)([a-z])/g, "$1$3 $2$4");
  // An F without its number is no F1.
  return spaced
    .replace(/\bf\b(?! (\d|score|measure))/g, "")
    .replace(PHRASES, "$1$2$3$4$5$6")
    .split(" ");
}

/** Undefined where the name leaves doubt. Of `Loss/accuracy`, the last part that says anything decides. */
export function goalOf(name: string): Metric["goal"] | undefined {
  if (wordsOf(name).some((word) => DERIVED.includes(word))) return undefined;
  const parts = name.split("/").map(wordsOf);
  const telling = parts.findLast((words) => words.some((word) => HIGH.includes(word) || LOW.includes(word)));
  return telling && goalOfWords(telling);
}
