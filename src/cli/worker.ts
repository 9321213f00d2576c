import { type Command, Option } from "commander";
import type { WorkerOptions } from "../../workers/serve.js";
import { deviceOption, notify, redisOption, trialsPerGpuOption, wholeNumber } from "./options.js";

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
    .action(async (options: WorkerOptions) => {
      const { serve } = await import("../../workers/serve.js");
      const signal = await serve(options, notify);
      // Whatever a launcher was still installing must not keep the process.
      process.exit(signal === "SIGINT" ? 130 : 0);
    });
}
