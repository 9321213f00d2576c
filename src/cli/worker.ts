import { type Command, Option } from "commander";
import type { WorkerOptions } from "../../workers/serve.js";
import { deviceOption, duration, notify, redisOption, size, trialsPerGpuOption, wholeNumber } from "./options.js";

export function tagList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((tag) => tag.trim())].filter(Boolean);
}

export function registerWorker(program: Command): void {
  program
    .command("worker")
    .description("take trials from Redis until stopped")
    .addOption(redisOption().makeOptionMandatory())
    .option("--allow-commands", "also run command trials: any program of anyone who can reach that Redis", false)
    .addOption(
      new Option("--concurrency <n>", "trials at once (default: as many as the cards hold, or 1)").argParser(
        wholeNumber(1),
      ),
    )
    .addOption(deviceOption())
    .addOption(trialsPerGpuOption())
    .addOption(
      new Option("--threads <n>", "threads a trial (default: the machine's cores, shared out)").argParser(
        wholeNumber(1),
      ),
    )
    .option("--tags <a,b>", "names that a sweep may ask for under resources.tags", tagList)
    .option("--cpus <n>", "cores that its trials may ask for together (default: the machine's)", wholeNumber(1))
    .option("--memory <size>", "memory that its trials may ask for together (default: the machine's)", size)
    .option("--idle-exit <time>", "exit after this long without a trial, such as 5m", duration)
    .addOption(new Option("--only-folder <id>", "take only the trials of the sweep folder with this id").hideHelp())
    .addOption(new Option("--only-resources <key>", "take only the trials whose resources have this key").hideHelp())
    .action(async (options: WorkerOptions) => {
      const { serve } = await import("../../workers/serve.js");
      const cause = await serve(options, { notify, narrate: notify });
      // Whatever a launcher was still installing must not keep the process.
      process.exit(cause === "SIGINT" ? 130 : 0);
    });
}
