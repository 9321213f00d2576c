// Prints the comparisons behind docs/reproduction.md, by the report's own test, uncorrected for their number.
//   node dist/scripts/claims.js [reports/soft-target-ontogum-encoder/results.json]
import { compare } from "../src/scoring/comparison.js";
import { crossValidated } from "../src/scoring/folds.js";
import type { Score } from "../src/scoring/scores.js";
import { type Choice, scoresOf, select, variantValues } from "../src/scoring/selection.js";
import { experimentOf, studyOf } from "../src/scoring/study.js";
import { readExport } from "../src/store/export.js";

const results = readExport(process.argv[2] ?? "reports/soft-target-ontogum-encoder/results.json");
const study = studyOf(results);

function chosen(name: string): Choice | undefined {
  if (!results.trials.some(({ experiment }) => experiment === name)) return undefined;
  const variant = name.startsWith("detect") ? 0.5 : undefined;
  return crossValidated(select(experimentOf(study, name), { variant }), "same-fold", variant);
}

const signed = (value = Number.NaN): string => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;

function print(
  names: [string, string],
  metric: string,
  note = "",
  scores = (choice: Choice): Score[] => scoresOf(choice, metric),
): void {
  const [row, baseline] = names.map(chosen);
  if (!row || !baseline) return;
  const parts = results.sweep.report?.means?.[metric] ?? [metric];
  const { difference, low, high, noise } = compare(scores(row), scores(baseline), parts);
  console.log(
    `${names.join(" − ")}, ${metric}${note}: ${signed(difference)} [${signed(low)}, ${signed(high)}] (${noise})`,
  );
}

for (const name of ["tagger", "span-width", "span-attention"])
  print([`detect-${name}`, "detect-span"], "test/mention_f1");
for (const name of ["tagger", "lee2017"]) print(["span", name], "test/conll_f1");

const epochs = Math.max(...(chosen("span")?.trials ?? []).map(({ steps }) => steps.length));
for (let epoch = 1; epoch <= epochs; epoch++) {
  const scores = ({ trials }: Choice): Score[] =>
    trials.map(({ seed, fold, steps }) => {
      const soFar = steps.slice(0, epoch).map(({ metrics }) => Number(metrics["dev/conll_f1"]));
      return { seed, fold, value: Math.max(...soFar) };
    });
  print(["span", "lee2017"], "dev/conll_f1", ` by epoch ${epoch}`, scores);
}

for (const model of ["tagger", "span"]) {
  for (const loss of ["weighted", "soft", "ratio"]) {
    for (const metric of ["mention_recall", "mention_f1", "conll_f1"])
      print([`${model}-${loss}`, model], `test/${metric}`);
  }
  print([`${model}-weighted`, `${model}-soft`], "test/conll_f1");
}

for (const variant of variantValues(chosen("detect-span")?.trials ?? [])) {
  const scores = (choice: Choice): Score[] => scoresOf({ ...choice, variant }, "test/detector_recall");
  print(["detect-span-soft", "detect-span"], "test/detector_recall", ` at τ=${variant}`, scores);
}

for (const [name, plain] of [
  ["span-soft", "span"],
  ["span-weighted", "span"],
  ["span-ratio", "span"],
  ["tagger-weighted", "tagger"],
]) {
  const budgets = plain === "span" ? ["recall_at_0.2", "unannotated_recall_at_0.2"] : [];
  for (const metric of ["detector_recall", "unannotated_recall", ...budgets]) {
    for (const prefix of ["detect-", ""]) print([prefix + name, prefix + plain], `test/${metric}`);
  }
}
