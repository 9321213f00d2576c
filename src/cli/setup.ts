import type { Command } from "commander";
import { notify } from "./options.js";

export function registerSetup(program: Command): void {
  program
    .command("setup")
    .description("compile or install what the built-in task trains on, for the CPU and for this machine's cards")
    .action(async () => {
      await (await import("../task/on-demand.js")).provideBuiltinPackages(notify);
      const { provideRuntime, requestedBackend } = await import("../tensor/install/runtime.js");
      const { chooseGpus } = await import("../../workers/gpus.js");
      const hasCard = (await chooseGpus("auto", notify)).length > 0;
      // With a card and no choice made, both are needed: `sweep predict` uses the CPU.
      for (const gpu of hasCard && !requestedBackend() ? [false, true] : [hasCard]) {
        const { backend, detail } = await provideRuntime(notify, { gpu });
        if (backend === "wasm") process.exitCode = 1;
        else console.log(`The ${backend} backend is ready: ${detail}`);
      }
    });
}
