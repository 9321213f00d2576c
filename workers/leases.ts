// Leases cards by UUID, which, unlike an index, is the same in every container.
import type { TakeLease } from "../src/queue/claim.js";
import type { Gpu } from "./gpus.js";

export interface GpuLease {
  gpu: Gpu;
  lost: AbortSignal;
  release(): Promise<void>;
}

/** A free place on a card, if there is one. No card gets a second trial while another has none. */
export async function leaseGpu(gpus: Gpu[], trialsPerGpu: number, take: TakeLease): Promise<GpuLease | undefined> {
  const loss = new AbortController();
  for (let place = 0; place < trialsPerGpu; place++) {
    for (const gpu of gpus) {
      const release = await take(`${gpu.uuid}.${place}`, () => loss.abort());
      if (release) return { gpu, lost: loss.signal, release };
    }
  }
  return undefined;
}
