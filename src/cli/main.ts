#!/usr/bin/env node
// Each command's file imports what it needs inside its action, so that start-up loads nothing heavy.
import { Command, CommanderError } from "commander";
import { InputError } from "../support/errors.js";
import { packageVersion } from "../support/package.js";
import { registerCancel } from "./cancel.js";
import { registerData } from "./data.js";
import { registerDoctor } from "./doctor.js";
import { registerExport } from "./export.js";
import { registerImport } from "./import.js";
import { registerInit } from "./init.js";
import { registerLogs } from "./logs.js";
import { registerPredict } from "./predict.js";
import { registerReport } from "./report.js";
import { registerRun } from "./run.js";
import { registerScore } from "./score.js";
import { registerSetup } from "./setup.js";
import { registerStatus } from "./status.js";
import { registerUi } from "./ui.js";
import { registerWorker } from "./worker.js";

const program = new Command("sweep")
  .description("Run experiment sweeps and turn them into tables and figures")
  .version(packageVersion)
  .exitOverride();

registerRun(program);
registerStatus(program);
registerLogs(program);
registerCancel(program);
registerWorker(program);
registerReport(program);
registerUi(program);
registerExport(program);
registerImport(program);
registerScore(program);
registerData(program);
registerPredict(program);
registerInit(program);
registerSetup(program);
registerDoctor(program);

// A reader that has had enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

// Past a file-size limit a write must fail, and say so. The lock-file library would end the process instead.
process.on("SIGXFSZ", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof InputError) {
    console.error(`error: ${error.message}`);
    process.exitCode = 2;
  } else {
    throw error;
  }
}
