// The entry of a built-in trial's process. Its one argument is the launch request, as JSON.
import { writeSync } from "node:fs";
import { InputError } from "../../support/errors.js";
import { packageVersion } from "../../support/machine/package.js";
import type { Notice } from "../../task/protocol.js";
import type { LaunchRequest, Metrics, Params } from "../../task/task.js";
import { wouldUseCpu } from "../self-check/check.js";

/** Training never yields to the event loop, so a line must be written whole before it goes on. */
function send(message: Notice | Metrics): void {
  let rest = Buffer.from(`${JSON.stringify(message)}\n`);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(1, rest));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
    }
  }
}

function fail(reason: string): never {
  send({ sweep: "failure", reason });
  process.exit(1);
}

const request: LaunchRequest = JSON.parse(process.argv[2]);

// A backend that cannot start says why as it is imported.
const { backend, tf } = await import("../../tensor/tf.js").catch((error: unknown) => {
  if (error instanceof InputError) fail(error.message);
  throw error;
});
const [{ Divergence }, { runTrial }] = await Promise.all([import("./train.js"), import("./trial.js")]);
// A library has put in a handler, which could never run while training blocks the event loop.
process.removeAllListeners("SIGTERM");
const versions = { sweep: packageVersion, node: process.versions.node, tfjs: tf.version_core };
send({
  sweep: "runtime",
  backend: backend.name,
  device: backend.device,
  versions: { ...versions, ...backend.versions },
});

if (request.device === "gpu" && backend.device === "cpu") fail(wouldUseCpu(backend.name));

try {
  const { SWEEP_SEED, SWEEP_CHECKPOINT_DIR, SWEEP_OUTPUT_DIR } = process.env as Record<string, string>;
  const result = runTrial({
    params: request.payload as Params,
    seed: Number(SWEEP_SEED),
    metric: request.metric,
    fold: request.fold,
    segment: request.segment,
    folders: { inputs: ".", checkpoint: SWEEP_CHECKPOINT_DIR, output: SWEEP_OUTPUT_DIR },
    report: ({ step, metrics }) => send({ step, ...metrics }),
  });
  send({ sweep: "result", ...result });
} catch (error) {
  if (error instanceof Divergence || error instanceof InputError) fail(error.message);
  throw error;
}
