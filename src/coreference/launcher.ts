// The built-in task as a worker sees it. It loads no TensorFlow.
import { join } from "node:path";
import { packageRoot } from "../support/machine/package.js";
import type { Launcher, LaunchRequest, Params } from "../task/task.js";
import { TRIALS_PER_GPU } from "../tensor/install/cuda.js";
import { computeEnvironment, provideRuntime } from "../tensor/install/runtime.js";
import { checkCard } from "./self-check/check.js";
import { IDENTITY, resolveSettings } from "./settings.js";

export const launcher: Launcher = {
  ...IDENTITY,
  trialsPerGpu: TRIALS_PER_GPU,
  async checkGpu(uuid, notify) {
    await checkCard(uuid, notify);
  },
  async launch(request: LaunchRequest, notify) {
    const runtime = await provideRuntime(notify, { gpu: request.device === "gpu" });
    return {
      program: process.execPath,
      args: [join(packageRoot, "dist/src/coreference/training/process.js"), JSON.stringify(request)],
      env: computeEnvironment(runtime, resolveSettings(request.payload as Params).threads),
    };
  },
};
