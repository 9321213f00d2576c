// The NVRTC that `sweep setup` installs from conda-forge, for machines without a CUDA toolkit. It needs no card.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { installFromCondaForge } from "../../support/machine/programs.js";

/** It compiles for every card from Pascal to Blackwell, and any driver from 525 on runs its machine code. */
export const NVRTC_VERSION = "12.9";

const folder = (): string => cachePath("runtime", `nvrtc-${NVRTC_VERSION}-${process.platform}-${process.arch}`);

/** The library's path, once it is installed whole. */
export function installedNvrtc(): string | undefined {
  return existsSync(join(folder(), "ready")) ? join(folder(), "lib", "libnvrtc.so.12") : undefined;
}

export function installNvrtc(notify: (message: string) => void): Promise<string> {
  return withLock(folder(), async () => {
    if (!installedNvrtc()) {
      notify(`Installing NVRTC ${NVRTC_VERSION} from conda-forge in ${folder()}. This happens once.`);
      await installFromCondaForge(folder(), [`cuda-nvrtc=${NVRTC_VERSION}`]);
      writeFileSync(join(folder(), "ready"), "");
    }
    return installedNvrtc() as string;
  });
}
