// Sets a trial up for the hook in python/, which gives wandb the parameters and reads the loggers' metrics.
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { packageRoot } from "../../support/machine/package.js";
import { HOOK_FILE } from "../protocol.js";
import type { Launch, LaunchRequest, Params } from "../task.js";
import type { Source } from "./imports.js";
import { yamlText } from "./values.js";

const HOOK_FOLDER = join(packageRoot, "python");
const CONFIG_FILE = "wandb-config.json";
/** After `.config`: what only writes to it. */
const WRITES = String.raw`\.(update|setdefaults)\(|(\.\w+|\[[^\]\n]*\])?\s*=[^=]`;

export function mentionsWandb({ text }: Source): boolean {
  return /wandb/i.test(text);
}

/** Whether the code seems to take values from `wandb.config`, under that name or a run's. */
export function readsWandbConfig(code: Source[]): boolean {
  if (!code.some(mentionsWandb)) return false;
  const text = code.map((file) => file.text).join("\n");
  const aliases = text.matchAll(/\b(\w+)\s*=\s*\w+\.init\(|\.init\([^:]*\) as (\w+):|\bimport wandb as (\w+)/g);
  const names = ["wandb", "run", "experiment", ...[...aliases].flatMap((match) => match.slice(1).filter(Boolean))];
  const reading = String.raw`(\b(${names.join("|")})|\.init\(.*\))\.config\b(?!${WRITES})|\bfrom wandb import .*\bconfig\b`;
  return new RegExp(reading).test(text);
}

/** Some programs take the sweep's values only if the run has a sweep's id. */
export function asksForSweep({ text }: Source): boolean {
  return /(run|experiment)\.sweep_id\b|WANDB_SWEEP_ID/.test(text);
}

export function withHook(pythonPath: string | undefined): string {
  return pythonPath ? HOOK_FOLDER + delimiter + pythonPath : HOOK_FOLDER;
}

/** `own` is the sweep file's `env`, which counts as the user's environment. */
export function hookSetup(
  params: Params,
  own: Record<string, string>,
  { folder, outputFolder, metric }: LaunchRequest,
  needsSweepId = false,
): Required<Pick<Launch, "env" | "files">> {
  const setting = (name: string): string | undefined => own[name] ?? process.env[name];
  const mode = setting("WANDB_MODE") || "offline";
  const env: Record<string, string> = {
    PYTHONPATH: withHook(setting("PYTHONPATH")),
    SWEEP_HOOK_FILE: join(folder, HOOK_FILE),
    SWEEP_METRIC: metric?.name ?? "",
    // The program may change WANDB_MODE, and only the user may ask for W&B's service.
    SWEEP_WANDB_MODE: mode,
    WANDB_MODE: mode,
    MLFLOW_DISABLE_TELEMETRY: setting("MLFLOW_DISABLE_TELEMETRY") ?? "true",
    // Otherwise Hydra prints its errors without the exception, and a failed trial could not name it.
    HYDRA_FULL_ERROR: setting("HYDRA_FULL_ERROR") ?? "1",
  };
  if (mode !== "online") env.WANDB_ERROR_REPORTING = setting("WANDB_ERROR_REPORTING") ?? "false";
  // W&B's service knows no such sweep, so a run that does not need the id stays fit for `wandb sync`.
  if (mode !== "online" && needsSweepId) env.WANDB_SWEEP_ID = setting("WANDB_SWEEP_ID") ?? "sweep";
  if (!setting("MLFLOW_TRACKING_URI")) {
    // Trials that start together would race to create MLflow's default database, which mlflow-skinny cannot open at all.
    env.MLFLOW_TRACKING_URI = env.SWEEP_MLFLOW_URI = pathToFileURL(`${outputFolder}/mlruns`).href;
    env.MLFLOW_ALLOW_FILE_STORE = "true";
  }
  if (Object.keys(params).length === 0) return { env, files: {} };
  env.SWEEP_WANDB_CONFIG = join(folder, CONFIG_FILE);
  // wandb reads this itself, so the values arrive even where the hook is shut out, as by `python -I`.
  if (mode !== "disabled") env.WANDB_SWEEP_PARAM_PATH = env.SWEEP_WANDB_CONFIG;
  const config = Object.fromEntries(Object.entries(params).map(([name, value]) => [name, { value }]));
  return { env, files: { [CONFIG_FILE]: yamlText(config) } };
}
