import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { OUTPUT_FORMATS, type OutputFormat } from "../coreference/corpus/output-formats.js";
import { InputError } from "../support/errors.js";
import { ownVariant } from "../task/variants.js";
import { dirOption, notify, progress } from "./options.js";

interface Flags {
  dir: string;
  format: OutputFormat;
  tau?: number;
  vectors?: string[];
  context?: string;
  encoder?: string;
  lenient?: boolean;
}

function parseThreshold(text: string): number {
  if (Number(text) > 0 && Number(text) < 1) return Number(text);
  throw new InvalidArgumentError("It must be a number between 0 and 1, such as 0.3.");
}

export function registerPredict(program: Command): void {
  program
    .command("predict")
    .description("find mentions and chains with a trained model")
    .argument("<trial>", "a completed trial's id, or the start of it")
    .argument("<file>", "plain text, or a corpus file, folder or glob")
    .addOption(new Option("--format <format>", "what to write").choices(OUTPUT_FORMATS).default("conll"))
    .option("--tau <threshold>", "a span model's threshold (default: the trial's own)", parseThreshold)
    .option("--vectors <file>", "word vectors for new words (repeatable)", (file, all: string[] = []) => [...all, file])
    .option("--context <file>", "contextual vectors of this text, for a model trained with them")
    .option("--encoder <model>", "where the model's pretrained encoder is now: a folder, or a name on the hub")
    .option("--lenient", "go on without unreadable files, and without the vectors of new words")
    .addOption(dirOption())
    .action(async (prefix: string, file: string, { dir, format, vectors = [], ...flags }: Flags) => {
      await (await import("../task/on-demand.js")).provideBuiltinPackages(notify);
      const { openStore } = await import("../store/store.js");
      const { readForPrediction } = await import("../coreference/corpus/read.js");
      const { writeDocuments } = await import("../coreference/corpus/write.js");
      const { predict } = await import("../coreference/prediction/predict.js");
      const store = openStore(dir, { readOnly: true });
      const trial = store.trial(prefix);
      const { id, task, state } = trial;
      const folder = store.modelFolder(id);
      store.close();
      if (task.kind !== "mentions") throw new InputError(`trial ${id} ran a command, so sweep cannot load its model.`);
      if (state !== "completed") throw new InputError(`trial ${id} is ${state}. Only a completed trial has a model.`);
      if (!existsSync(folder)) {
        throw new InputError(`trial ${id} has no model here; an export holds none. Copy its folder to ${folder}.`);
      }
      const documents = await predict(
        folder,
        ownVariant(trial),
        readForPrediction(file, { notify, lenient: flags.lenient }),
        {
          ...flags,
          vectors,
          notify,
          progress,
        },
      );
      process.stdout.write(writeDocuments(documents, format, notify));
    });
}
