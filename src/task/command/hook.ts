// Sets a trial up for the hook in python/, which gives the parameters their types and reads the loggers' metrics.
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Json } from "../../support/json.js";
import { packageRoot } from "../../support/machine/package.js";
import { HOOK_FILE, STAGES_FOLDER } from "../protocol.js";
import type { Launch, LaunchRequest, Params } from "../task.js";
import { argumentForm } from "./macros.js";
import { hydraText, pythonText, yamlText } from "./values.js";

export const HOOK_FOLDER = join(packageRoot, "python");
/** The input that the adapters in python/sweep_hook/ read: a pickled function, or the state of a study. */
export const ATTACHMENT = `${STAGES_FOLDER}/.attachment`;
const PARAMETERS_FILE = "parameters.json";

export function mentionsWandb({ text }: { text: string }): boolean {
  return /wandb/i.test(text);
}

/** Some programs take the sweep's values only if the run has a sweep's id. */
export function asksForSweep({ text }: { text: string }): boolean {
  return /(run|experiment)\.sweep_id\b|WANDB_SWEEP_ID/.test(text);
}

export function withHook(pythonPath: string | undefined): string {
  return pythonPath ? HOOK_FOLDER + delimiter + pythonPath : HOOK_FOLDER;
}

function textForHydra(value: Json): string | null {
  try {
    return hydraText(value);
  } catch {
    // Only a Hydra program minds, and the hook then says so.
    return null;
  }
}

/** In the form of W&B's own file, with what python/sweep_hook/parameters.py needs besides. */
function parametersText(params: Params): string {
  const entry = (value: Json): Params => ({ value, text: pythonText(value), hydra: textForHydra(value) });
  return yamlText(Object.fromEntries(Object.entries(params).map(([name, value]) => [name, entry(value)])));
}

/** `own` is the sweep file's `env`, which counts as the user's environment. */
export function hookSetup(
  command: string[],
  params: Params,
  own: Record<string, string>,
  { folder, inputsFolder, outputFolder, metric }: LaunchRequest,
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
  if (command.some((word) => word.startsWith("sweep_hook."))) env.SWEEP_ATTACHMENT = join(inputsFolder, ATTACHMENT);
  if (mode !== "online") env.WANDB_ERROR_REPORTING = setting("WANDB_ERROR_REPORTING") ?? "false";
  // W&B's service knows no such sweep, so a run that does not need the id stays fit for `wandb sync`.
  if (mode !== "online" && needsSweepId) env.WANDB_SWEEP_ID = setting("WANDB_SWEEP_ID") ?? "sweep";
  if (!setting("MLFLOW_TRACKING_URI")) {
    // Trials that start together would race to create MLflow's default database, which mlflow-skinny cannot open at all.
    env.MLFLOW_TRACKING_URI = env.SWEEP_MLFLOW_URI = pathToFileURL(`${outputFolder}/mlruns`).href;
    env.MLFLOW_ALLOW_FILE_STORE = "true";
  }
  if (Object.keys(params).length === 0) return { env, files: {} };
  env.SWEEP_PARAMETERS = join(folder, PARAMETERS_FILE);
  env.SWEEP_ARGUMENT_FORM = argumentForm(command) ?? "";
  // wandb reads this itself, so the values arrive even where the hook is shut out, as by `python -I`.
  if (mode !== "disabled") env.WANDB_SWEEP_PARAM_PATH = env.SWEEP_PARAMETERS;
  return { env, files: { [PARAMETERS_FILE]: parametersText(params) } };
}
