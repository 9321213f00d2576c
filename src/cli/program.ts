// Each command's file imports what it needs inside its action, so that start-up loads nothing heavy.
import { Command } from "commander";
import { packageVersion } from "../support/machine/package.js";

const COMMANDS: Record<string, () => Promise<(program: Command) => void>> = {
  run: async () => (await import("./run.js")).registerRun,
  status: async () => (await import("./status.js")).registerStatus,
  logs: async () => (await import("./logs.js")).registerLogs,
  cancel: async () => (await import("./cancel.js")).registerCancel,
  worker: async () => (await import("./worker.js")).registerWorker,
  best: async () => (await import("./best.js")).registerBest,
  importance: async () => (await import("./importance.js")).registerImportance,
  report: async () => (await import("./report.js")).registerReport,
  ui: async () => (await import("./ui.js")).registerUi,
  export: async () => (await import("./export.js")).registerExport,
  import: async () => (await import("./import.js")).registerImport,
  list: async () => (await import("./list.js")).registerList,
  history: async () => (await import("./versions.js")).registerHistory,
  accept: async () => (await import("./versions.js")).registerAccept,
  restore: async () => (await import("./versions.js")).registerRestore,
  delete: async () => (await import("./remove.js")).registerDelete,
  gc: async () => (await import("./remove.js")).registerGc,
  score: async () => (await import("./score.js")).registerScore,
  data: async () => (await import("./data.js")).registerData,
  predict: async () => (await import("./predict.js")).registerPredict,
  metrics: async () => (await import("./metrics.js")).registerMetrics,
  init: async () => (await import("./init.js")).registerInit,
  setup: async () => (await import("./setup.js")).registerSetup,
  doctor: async () => (await import("./doctor/command.js")).registerDoctor,
};

/** The command that is `asked` for is the only one loaded. Help and errors need them all. */
export async function loadProgram(asked = ""): Promise<Command> {
  const program = new Command("sweep")
    .description("Run experiment sweeps and turn them into tables and figures")
    .version(packageVersion)
    .exitOverride();
  const loaders = Object.hasOwn(COMMANDS, asked) ? [COMMANDS[asked]] : Object.values(COMMANDS);
  for (const register of await Promise.all(loaders.map((load) => load()))) register(program);
  return program;
}
