// The built-in task as a worker sees it. It loads no TensorFlow.
import { join } from "node:path";
import { packageRoot } from "../support/machine/package.js";
import type { Launcher, LaunchRequest, Params } from "../task/task.js";
import { computeEnvironment, provideRuntime } from "../tensor/install/runtime.js";
import { IDENTITY, resolveSettings } from "./settings.js";

export const launcher: Launcher = {
  ...IDENTITY,
  async launch(request: LaunchRequest, notify) {
    return {
      program: process.execPath,
      args: [join(packageRoot, "dist/src/coreference/training/process.js"), JSON.stringify(request)],
      env: computeEnvironment(await provideRuntime(notify), resolveSettings(request.payload as Params).threads),
    };
  },
};
