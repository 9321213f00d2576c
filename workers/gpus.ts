// Finds the machine's cards. A MIG instance counts as a card, and the card that it is cut from does not.

import { existsSync } from "node:fs";
import { InputError, messageOf } from "../src/support/errors.js";
import { hasDriver, surveyCuda } from "../src/support/machine/nvidia-driver.js";
import { findProgram, runProgram } from "../src/support/machine/programs.js";
import { warning } from "../src/support/messages.js";
import type { DeviceChoice } from "../src/task/task.js";

/** A sound driver answers in a few seconds even when it must first wake eight cards. */
const NVIDIA_SMI_LIMIT_MS = 15_000;

/** It is there wherever AMD's driver is within reach. */
const AMD_DEVICE = "/dev/kfd";

/** How people and schedulers say "no card" in CUDA_VISIBLE_DEVICES. */
const NO_CARD = /^\s*($|-\d|NoDevFiles|none|void)/i;

export interface Gpu {
  /** As `nvidia-smi` counts. A MIG instance has its card's. */
  index: string;
  uuid: string;
  name: string;
  /** Whether its compute mode lets only one process use it at a time. */
  exclusive?: boolean;
  /** Whether CUDA may count it otherwise than `nvidia-smi`, as on a machine with MIG instances. */
  needsUuid?: boolean;
}

interface Card extends Gpu {
  instances: Gpu[];
}

/** `listing` is what `nvidia-smi -L` prints, where a card's instances are indented below it. */
function parseCards(table: string, listing: string): Card[] {
  const sections = listing.split(/^(?=GPU \d)/m);
  const needsUuid = listing.includes("(UUID: MIG-");
  return [...table.matchAll(/^\s*(\d+),\s*(GPU-[^,\s]+),?([^,\n]*)(.*)$/gm)].map(([, index, uuid, rest, mode]) => {
    const [name, section] = [rest.trim(), sections.find((text) => text.startsWith(`GPU ${index}:`)) ?? ""];
    const instances = [...section.matchAll(/^\s+(MIG \S+)\s.*\(UUID: (MIG-[^)]+)\)/gm)];
    return {
      index,
      uuid,
      name,
      exclusive: mode.includes("Exclusive"),
      needsUuid,
      instances: instances.map(([, size, uuid]) => ({ index, uuid, name: `${name} ${size}`, needsUuid })),
    };
  });
}

function usable({ instances, ...card }: Card): Gpu[] {
  return instances.length > 0 ? instances : [card];
}

/** CUDA's own rules: a UUID may be cut short while only one starts so, and an entry that names nothing ends the list. */
function allowedBy(visible: string, cards: Card[]): Gpu[] {
  const all = [...cards, ...cards.flatMap(({ instances }) => instances.map((gpu) => ({ ...gpu, instances: [] })))];
  const allowed = new Map<string, Gpu>();
  for (const entry of visible.split(",").map((text) => text.trim())) {
    const named = /^(GPU|MIG)-/.test(entry)
      ? all.filter(({ uuid }) => uuid.startsWith(entry))
      : cards.filter(({ index }) => index === entry);
    if (named.length !== 1) break;
    for (const gpu of usable(named[0])) allowed.set(gpu.uuid, gpu);
  }
  return [...allowed.values()];
}

export function askNvidiaSmi(...args: string[]): Promise<string> {
  return runProgram("nvidia-smi", args, { timeoutMs: NVIDIA_SMI_LIMIT_MS });
}

/** For a machine without `nvidia-smi` on its PATH, as WSL often is. The driver shows one MIG instance at most. */
async function askDriver(): Promise<Card[]> {
  const env = { ...process.env, CUDA_VISIBLE_DEVICES: undefined, CUDA_DEVICE_ORDER: "PCI_BUS_ID" };
  const { cards, problem } = await surveyCuda(env);
  if (cards.length === 0) throw new Error(`nvidia-smi is not on the PATH, and the driver names no card. ${problem}`);
  return cards.map(({ uuid, name, exclusive }, index) => ({
    index: String(index),
    uuid,
    name,
    exclusive,
    instances: [],
  }));
}

async function listCards(): Promise<Card[]> {
  if (!findProgram("nvidia-smi")) return hasDriver() ? askDriver() : [];
  return parseCards(
    ...(await Promise.all([
      askNvidiaSmi("--query-gpu=index,uuid,name,compute_mode", "--format=csv,noheader"),
      askNvidiaSmi("-L"),
    ])),
  );
}

/** The cards that the machine has and `CUDA_VISIBLE_DEVICES` allows. Rejects if that variable is wrong, and so hides all. */
export async function listGpus(): Promise<Gpu[]> {
  const visible = process.env.CUDA_VISIBLE_DEVICES;
  if (visible !== undefined && NO_CARD.test(visible)) return [];
  const cards = await listCards();
  if (visible === undefined) return cards.flatMap(usable);
  const gpus = allowedBy(visible, cards);
  if (gpus.length === 0 && cards.length > 0) {
    throw new Error(`CUDA_VISIBLE_DEVICES is "${visible}", which does not name one card that \`nvidia-smi -L\` lists`);
  }
  return gpus;
}

/** Indices where they are certain, since DeepSpeed and vLLM cannot read UUIDs. CUDA counts the fastest card first unless told. */
export function cardVariables(gpus: Gpu[]): Record<string, string> {
  const names = gpus.map(({ index, uuid, needsUuid }) => (needsUuid ? uuid : index));
  return { CUDA_VISIBLE_DEVICES: names.join(), CUDA_DEVICE_ORDER: "PCI_BUS_ID" };
}

/** The cards that a worker uses under `--device`. */
export async function chooseGpus(device: DeviceChoice, notify: (message: string) => void): Promise<Gpu[]> {
  if (device === "cpu") return [];
  let cause = "this machine has no NVIDIA driver or no card, or CUDA_VISIBLE_DEVICES hides them all";
  const gpus = await listGpus().catch((error) => {
    cause = messageOf(error);
    if (device === "auto") notify(warning(`trials will use the CPU, because ${cause}`));
    return [];
  });
  if (device === "gpu" && gpus.length === 0) {
    throw new InputError(`--device gpu found no GPU: ${cause}. Fix that, or use --device cpu.`);
  }
  if (gpus.length === 0 && existsSync(AMD_DEVICE)) {
    notify(
      "AMD's cards are not shared out: each trial sees them all. Start a worker for each, with ROCR_VISIBLE_DEVICES.",
    );
  }
  return gpus;
}
