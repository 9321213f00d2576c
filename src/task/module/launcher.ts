// The worker's side of a user's own task. The user's code runs in the trial's process and never in the worker's, where
// it could end every other trial.
import { join } from "node:path";
import type { Json } from "../../support/json.js";
import { packageRoot } from "../../support/machine/package.js";
import { threadEnvironment } from "../command/launcher.js";
import { expandStages } from "../command/macros.js";
import type { Launcher, LaunchRequest } from "../task.js";

const REQUEST_FILE = "request.json";

export type ModulePayload = {
  /** The module's name among the inputs. */
  entry: string;
  /** Where it lies on the coordinator's machine. */
  origin: string;
  subfolder: string;
  /** The user's own. */
  payload: Json;
};

/** What process.ts is given. */
export interface ModuleRequest {
  request: LaunchRequest;
  entry: string;
  /** The folders above which its packages may be installed. */
  projects: string[];
}

export const moduleLauncher: Launcher = {
  kind: "module",
  version: 1,

  async launch(request) {
    const { entry, origin, subfolder, payload } = request.payload as ModulePayload;
    const content: ModuleRequest = {
      request: { ...request, payload: expandStages(payload, request) },
      entry: join(request.inputsFolder, entry),
      projects: [origin, process.cwd()],
    };
    return {
      program: process.execPath,
      args: [join(packageRoot, "dist/src/task/module/process.js"), join(request.folder, REQUEST_FILE)],
      env: threadEnvironment(request.threads),
      subfolder,
      files: { [REQUEST_FILE]: JSON.stringify(content) },
    };
  },
};
