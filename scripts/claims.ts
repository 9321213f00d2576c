// Prints the comparisons behind docs/reproduction.md, by the report's own test, uncorrected for their number.
//   node scripts/claims.mjs [reports/soft-target-ontogum-encoder/results.json]
import { compare } from "../dist/src/scoring/comparison.js";
import { crossValidated } from "../dist/src/scoring/folds.js";
import { scoresOf, select, variantValues } from "../dist/src/scoring/selection.js";
import { experimentOf, studyOf } from "../dist/src/scoring/study.js";
import { readExport } from "../dist/src/store/export.js";

const results = readExport(process.argv[2] ?? "reports/soft-target-ontogum-encoder/results.json");
const study = studyOf(results);
function chosen(name) {
  const variant = name.startsWith("detect") ? 0.5 : undefined;
  return crossValidated(select(experimentOf(study, name), { variant }), "same-fold", variant);
}
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;

function print(names, metric, note = "", scores = (choice) => scoresOf(choice, metric)) {
  const choices = names.map(chosen);
  if (choices.includes(undefined)) return;
  const { difference, low, high, noise } = compare(
    ...choices.map(scores),
    results.sweep.report.means[metric] ?? [metric],
  );
  console.log(
    `${names.join(" − ")}, ${metric}${note}: ${signed(difference)} [${signed(low)}, ${signed(high)}] (${noise})`,
  );
}

for (const name of ["tagger", "span-width", "span-attention"])
  print([`detect-${name}`, "detect-span"], "test/mention_f1");
for (const name of ["tagger", "lee2017"]) print(["span", name], "test/conll_f1");

const epochs = Math.max(...chosen("span").trials.map(({ steps }) => steps.length));
for (let epoch = 1; epoch <= epochs; epoch++) {
  const bestSoFar = ({ steps }) => Math.max(...steps.slice(0, epoch).map(({ metrics }) => metrics["dev/conll_f1"]));
  const scores = ({ trials }) => trials.map((trial) => ({ value: bestSoFar(trial) }));
  print(["span", "lee2017"], "dev/conll_f1", ` by epoch ${epoch}`, scores);
}

for (const model of ["tagger", "span"]) {
  for (const loss of ["weighted", "soft"]) {
    for (const metric of ["mention_recall", "mention_f1", "conll_f1"])
      print([`${model}-${loss}`, model], `test/${metric}`);
  }
  print([`${model}-weighted`, `${model}-soft`], "test/conll_f1");
}

for (const variant of variantValues(chosen("detect-span")?.trials ?? [])) {
  const scores = (choice) => scoresOf({ ...choice, variant }, "test/detector_recall");
  print(["detect-span-soft", "detect-span"], "test/detector_recall", ` at τ=${variant}`, scores);
}

for (const [name, plain] of [
  ["span-soft", "span"],
  ["span-weighted", "span"],
  ["tagger-weighted", "tagger"],
]) {
  const budgets = plain === "span" ? ["recall_at_0.2", "unannotated_recall_at_0.2"] : [];
  for (const metric of ["detector_recall", "unannotated_recall", ...budgets]) {
    for (const prefix of ["detect-", ""]) print([prefix + name, prefix + plain], `test/${metric}`);
  }
}
