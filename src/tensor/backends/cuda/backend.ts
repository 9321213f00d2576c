// The `cuda` backend: the kernels of kernels/cuda, launched through NVIDIA's driver. docs/gpu.md says how it works.
import type { Backend } from "../../backend.js";
import type { Tensor } from "../../library.js";
import { versionText } from "./card/driver.js";
import { card } from "./kernel.js";
import { adamStep } from "./ops/adam.js";
import { greedyTags, lstm, lstmSteps } from "./ops/lstm.js";
import { mix } from "./ops/mix.js";
import { freeze, product } from "./ops/product.js";
import { maxPool, scatterRows, sumOfRows, takeRows } from "./ops/rows.js";
import { binaryLoss, rankingLoss, scoreRows } from "./ops/scoring.js";
import { attention, gelu, layerNorm } from "./ops/transformer.js";
import { addressOf } from "./tensors.js";

/** The card has room for one such read at a time. */
function startReading(scalar: Tensor): () => number {
  card.stream.startEarlyRead(addressOf(scalar));
  return () => card.stream.earlyRead();
}

export async function startBackend(): Promise<Backend> {
  const { facts, driver, nvrtc } = card;
  return {
    name: "cuda",
    device: facts.emulated ? "emulator" : "gpu",
    versions: { card: facts.name, driver: versionText(driver.version), nvrtc: versionText(nvrtc.version) },
    // Most documents are one block, and a block's layers take 40 MB each at the default size.
    blockSize: 65_536,
    kernelsUsed: () => card.loaded,
    ...{ product, sumOfRows, takeRows, scatterRows, mix, maxPool, freeze, layerNorm, gelu, attention },
    ...{ lstm, lstmSteps, greedyTags, scoreRows, binaryLoss, rankingLoss, adamStep, startReading },
  };
}
