// The card that this process trains on: the first that CUDA_VISIBLE_DEVICES allows. It knows no tensors.
import { InputError } from "../../../../support/errors.js";
import { type CardFacts, CU, Driver, requireRecentCard } from "./driver.js";
import { KernelLauncher, signatureOf } from "./launcher.js";
import { wordFrom } from "./library.js";
import { machineCode, programOf, type Variant } from "./machine-code.js";
import { findNvrtc, type Nvrtc } from "./nvrtc.js";
import { type Block, Pool } from "./pool.js";
import { Stream } from "./stream.js";

const SMALLER = "lower `window`, `hidden`, `antecedents` or `tuned_layers`";

/** The kernels index with 32 bits, and may work out an index a little past a tensor's end. */
const MOST_FLOATS = 2 ** 30;

const megabytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MB`;

export class Card {
  readonly driver = new Driver();
  readonly facts: CardFacts = this.driver.cards()[0];
  readonly nvrtc: Nvrtc;
  readonly stream: Stream;
  readonly pool: Pool;
  /** The file of each kernel that has been loaded, in order. */
  readonly loaded: string[] = [];
  private readonly blocks = new Map<number, Block>();

  constructor() {
    const { driver, facts } = this;
    const { api } = driver;
    requireRecentCard(facts);
    this.nvrtc = findNvrtc({ driver: driver.version, architecture: facts.architecture });
    const check = (status: number): void => driver.check(status, "opening the card");
    check(api.cuCtxSetCurrent(wordFrom((context) => check(api.cuDevicePrimaryCtxRetain(context, facts.device)))));
    this.stream = new Stream(driver);
    const source = {
      allocate: (bytes: number): number | undefined => {
        const address = new BigUint64Array(1);
        const status = api.cuMemAlloc_v2(address, bytes);
        if (status === CU.CUDA_ERROR_OUT_OF_MEMORY) return undefined;
        driver.check(status, "allocating memory");
        return Number(address[0]);
      },
      free: (address: number): void => {
        this.stream.finish();
        driver.check(api.cuMemFree_v2(address), "freeing memory");
      },
    };
    this.pool = new Pool(source, process.env.SWEEP_CUDA_POOL === "off");
  }

  allocate(floats: number): number {
    if (floats > MOST_FLOATS) {
      const limit = megabytes(4 * MOST_FLOATS);
      throw new InputError(`A tensor needs ${megabytes(4 * floats)}, and ${limit} is the most. To fix it, ${SMALLER}.`);
    }
    const block = this.pool.take(4 * floats);
    if (!block) {
      throw new InputError(
        `The card is out of memory: this trial holds ${megabytes(this.pool.held)} and needs ${megabytes(4 * floats)} ` +
          `more, and ${this.facts.name} has ${megabytes(this.freeBytes())} free of ${megabytes(this.facts.memoryBytes)}. ` +
          `Lower --trials-per-gpu, end what else \`nvidia-smi\` shows on the card, or ${SMALLER}.`,
      );
    }
    this.blocks.set(block.address, block);
    return block.address;
  }

  free(address: number): void {
    this.pool.give(this.blocks.get(address) as Block);
    this.blocks.delete(address);
  }

  /** What no process holds. */
  freeBytes(): number {
    const { driver } = this;
    return wordFrom((free) => driver.check(driver.api.cuMemGetInfo_v2(free, new BigUint64Array(1)), "counting memory"));
  }

  load(variant: Variant): KernelLauncher {
    const { driver, nvrtc } = this;
    const program = programOf(variant, nvrtc.architectureFor(this.facts.architecture) as number);
    const signature = signatureOf(program.source);
    const check = (status: number): void => driver.check(status, `loading ${program.name}`);
    const module = wordFrom((module) => check(driver.api.cuModuleLoadData(module, machineCode(nvrtc, program))));
    const handle = wordFrom((kernel) => check(driver.api.cuModuleGetFunction(kernel, module, signature.name)));
    this.loaded.push(variant.file);
    return new KernelLauncher(driver, this.stream, handle, signature, variant.sizes.THREADS);
  }
}
