import type { Command } from "commander";
import { plural } from "../coordinator/format.js";
import { dirOption, notify, redisOption } from "./options.js";

export function registerCancel(program: Command): void {
  program
    .command("cancel")
    .description("stop a sweep's queued and running trials, keeping the finished ones")
    .argument("<name>", "the sweep")
    .addOption(redisOption())
    .addOption(dirOption())
    .action(async (name: string, options: { dir: string; redis?: string }) => {
      const { cancelSweep } = await import("../coordinator/cancel.js");
      console.log(`${name}: ${plural(await cancelSweep(name, { ...options, notify }), "trial")} cancelled`);
    });
}
