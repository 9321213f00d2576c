import type { Command } from "commander";
import { alignColumns } from "../../coordinator/format.js";
import { dirOption, redisOption } from "../options.js";

export function registerDoctor(program: Command): void {
  program
    .command("doctor")
    .description("say what works on this machine, and how to mend what does not")
    .option("--json", "print JSON")
    .addOption(redisOption())
    .addOption(dirOption())
    .action(async (options: { dir: string; redis?: string; json?: boolean }) => {
      const { examine } = await import("./checks.js");
      const checks = await examine(options);
      const ok = checks.every(({ status }) => status !== "error");
      const table = alignColumns(checks.map(({ status, name, detail }) => [status, name, detail]));
      console.log(options.json ? JSON.stringify({ ok, checks }, null, 2) : table.join("\n"));
      if (!ok) process.exitCode = 2;
    });
}
