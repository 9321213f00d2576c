import { type Command, Option } from "commander";
import type { ScoreOptions } from "../coreference/metrics/files.js";
import type { Scores } from "../coreference/metrics/score.js";
import { spanEndOption } from "./data.js";
import { numberTable } from "./numbers.js";
import { notify } from "./options.js";

type Flags = Omit<ScoreOptions, "notify"> & { json?: boolean };

const LABELS = {
  mentions: "Mentions",
  muc: "MUC",
  bcub: "B³",
  ceafm: "CEAF-m",
  ceafe: "CEAF-e",
  blanc: "BLANC",
  lea: "LEA",
};

function formatScores(scores: Scores): string {
  const rows = (Object.keys(LABELS) as (keyof typeof LABELS)[]).map((metric) => {
    const { recall, precision, f1 } = scores[metric];
    return [LABELS[metric], ...[recall, precision, f1].map((value) => value.toFixed(2))];
  });
  return numberTable([["", "recall", "precision", "F1"], ...rows, ["CoNLL average", "", "", scores.conll.toFixed(2)]]);
}

export function registerScore(program: Command): void {
  program
    .command("score")
    .description("print the coreference metrics of a response against a key")
    .argument("<key>", "file, folder or quoted glob in CoNLL-2012, CoNLL-U, CoNLL-UA or JSON lines")
    .argument("<response>", "the same, in any of these formats")
    .addOption(
      new Option("--singletons <mode>", "drop scores a resolver as trials do, and drop-key a detector")
        .choices(["keep", "drop", "drop-key"])
        .default("keep"),
    )
    .addOption(
      new Option("--match <rule>", "when two mentions are the same; head and partial follow the CorefUD scorer")
        .choices(["exact", "head", "partial"])
        .default("exact"),
    )
    .addOption(
      new Option(
        "--heads <source>",
        "use the heads that the files mark, or those of the key's dependency tree",
      ).choices(["marked", "tree"]),
    )
    .addOption(spanEndOption("--span-end", "a JSON response"))
    .addOption(spanEndOption("--key-span-end", "a JSON key"))
    .option(
      "--lenient",
      "drop malformed mentions, read doubtful files, and score by position where the words do not line up",
    )
    .option("--json", "print unrounded figures as JSON")
    .action(async (key: string, response: string, { json, ...flags }: Flags) => {
      const { scoreFiles } = await import("../coreference/metrics/files.js");
      const scores = scoreFiles(key, response, { ...flags, notify });
      console.log(json ? JSON.stringify(scores, null, 2) : formatScores(scores));
    });
}
