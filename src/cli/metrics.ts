import type { Command } from "commander";
import { notify, redisOption, wholeNumber } from "./options.js";

export function registerMetrics(program: Command): void {
  program
    .command("metrics")
    .description("serve the queue, the workers and their failures as Prometheus metrics")
    .addOption(redisOption().makeOptionMandatory())
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <port>", "0 for any free one", wholeNumber(0), 9464)
    .action(async (options: { redis: string; host: string; port: number }) => {
      const { serveMetrics } = await import("../cluster/metrics.js");
      // As a container's first process it would otherwise ignore the signal.
      process.on("SIGTERM", () => process.exit());
      console.log(await serveMetrics(options, notify));
    });
}
