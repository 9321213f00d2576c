import { type Command, Option } from "commander";
import { describeDropped } from "../coreference/corpus/dropped.js";
import type { ReadOptions } from "../coreference/corpus/formats/draft.js";
import type { Stats } from "../coreference/corpus/stats.js";
import { InputError } from "../support/errors.js";
import { numberTable } from "./numbers.js";
import { notify } from "./options.js";

const COUNTS = ["documents", "sentences", "tokens", "mentions", "entities", "singletons"] as const;

export function spanEndOption(flag: string, files: string): Option {
  const help = `whether a span in ${files} ends at its last word or after it (default: by the layout)`;
  return new Option(`${flag} <end>`, help).choices(["inclusive", "exclusive"]);
}

function formatStats(stats: Stats): string {
  const columns = Object.entries({ ...stats.splits, total: stats });
  const rows = COUNTS.map((name) => [name, ...columns.map(([, counts]) => counts[name].toLocaleString("en-US"))]);
  const table = numberTable(stats.splits ? [["", ...columns.map(([split]) => split)], ...rows] : rows);
  const dropped = describeDropped(stats.dropped).map((phrase) => `\n  ${phrase}`);
  return dropped.length > 0 ? `${table}\n\nLeft out or changed for training:${dropped.join("")}` : table;
}

async function get(name: string): Promise<void> {
  const { CATALOGUE, CORPUS_NAMES, isCorpusName } = await import("../coreference/corpus/catalogue/catalogue.js");
  const { GLOVE, provideGlove } = await import("../coreference/corpus/vectors/glove.js");
  if (name === GLOVE.name) {
    console.log(await provideGlove(notify));
    notify(GLOVE.credit);
  } else if (isCorpusName(name)) {
    const { provideCorpus, provideFuller } = await import("../coreference/corpus/catalogue/provide.js");
    const folder = await provideCorpus(name, notify);
    await provideFuller(name, notify);
    console.log(folder);
    notify(CATALOGUE[name].credit);
  } else {
    const { suggestion } = await import("../support/errors.js");
    throw new InputError(`there is no "${name}" to fetch. ${suggestion(name, [...CORPUS_NAMES, GLOVE.name])}`);
  }
}

export function registerData(program: Command): void {
  const data = program.command("data").description("fetch and inspect corpora and word vectors");
  data
    .command("get")
    .description("fetch a corpus or word vectors into the cache, and print the path")
    .argument("<name>", "ontogum, gum, litbank or glove-100d")
    .action(get);
  data
    .command("stats")
    .description("count what a corpus holds, and what training leaves out")
    .argument("<path...>", "files, folders or globs in CoNLL-2012, CoNLL-U, CoNLL-UA or JSON lines")
    .addOption(spanEndOption("--span-end", "JSON"))
    .option("--lenient", "drop and count malformed mentions, and read doubtful files")
    .option("--json", "print JSON")
    .action(async (paths: string[], { json, ...flags }: ReadOptions & { json?: boolean }) => {
      const { corpusStats } = await import("../coreference/corpus/stats.js");
      const stats = corpusStats(paths, { ...flags, notify });
      console.log(json ? JSON.stringify(stats, null, 2) : formatStats(stats));
    });
}
