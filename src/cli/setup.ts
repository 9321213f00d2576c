import type { Command } from "commander";
import { notify } from "./options.js";

export function registerSetup(program: Command): void {
  program
    .command("setup")
    .description("install native TensorFlow and the CPU kernels for the built-in task, if they are missing")
    .action(async () => {
      const { provideRuntime } = await import("../tensor/install/runtime.js");
      const { backend, detail } = await provideRuntime(notify);
      if (backend === "tensorflow") console.log(`Native TensorFlow is ready: ${detail}`);
      else process.exitCode = 1;
    });
}
