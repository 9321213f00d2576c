import { messageOf } from "../../src/support/errors.js";
import { provideCpuRuntime } from "../../src/tensor/install/runtime.js";
import { provideTensorflow } from "../../src/tensor/install/tensorflow.js";

/** The backends that run without a card, installed if need be. The first is the one that trials use. */
export async function provideRuntimes() {
  const [best, tensorflow] = await Promise.all([
    provideCpuRuntime(console.warn),
    provideTensorflow(console.warn, false).catch((error) =>
      console.warn(`Skipping the tensorflow backend's tests: ${messageOf(error)}`),
    ),
  ]);
  const others = [
    ...(tensorflow ? [{ backend: "tensorflow", ...tensorflow } as const] : []),
    { backend: "wasm", detail: "", env: {} } as const,
  ];
  return [best, ...others.filter(({ backend }) => backend !== best.backend)];
}
