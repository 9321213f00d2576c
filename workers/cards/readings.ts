// How full and how busy each card is, and who holds its memory.
import { askNvidiaSmi, type Gpu } from "../gpus.js";

const MEGABYTE = 2 ** 20;

export interface CardReading {
  totalBytes: number;
  freeBytes: number;
  /** The part of the last moment in which it ran kernels. Some cards do not tell. */
  busy?: number;
  /** Bytes, by the process ids of the host, which are not those of a container. */
  processes: Map<number, number>;
}

async function query(fields: string): Promise<[uuid: string, numbers: number[]][]> {
  const table = await askNvidiaSmi(fields, "--format=csv,noheader,nounits").catch(() => "");
  return table.split("\n").map((line) => {
    const [uuid, ...rest] = line.split(",");
    return [uuid.trim(), rest.map(Number.parseFloat)];
  });
}

/** By UUID. It leaves out a card whose memory `nvidia-smi` does not tell, such as a MIG instance. */
export async function readCards(gpus: Gpu[]): Promise<Map<string, CardReading>> {
  const [cards, programs] = await Promise.all([
    query("--query-gpu=uuid,memory.total,memory.free,utilization.gpu"),
    query("--query-compute-apps=gpu_uuid,pid,used_memory"),
  ]);
  const readings = new Map<string, CardReading>();
  for (const [uuid, [total, free, percent]] of cards) {
    const gpu = gpus.find((gpu) => gpu.uuid === uuid);
    if (!gpu || !(total > 0 && free >= 0)) continue;
    const own = programs.filter(([card]) => card === uuid);
    readings.set(uuid, {
      totalBytes: total * MEGABYTE,
      freeBytes: gpu.exclusive && own.length > 0 ? 0 : free * MEGABYTE,
      busy: percent >= 0 ? percent / 100 : undefined,
      processes: new Map(own.flatMap(([, [id, megabytes]]) => (megabytes >= 0 ? [[id, megabytes * MEGABYTE]] : []))),
    });
  }
  return readings;
}

export function usedBytes({ totalBytes, freeBytes }: CardReading): number {
  return totalBytes - freeBytes;
}

/** What the driver, a desktop and the like may hold of a card that still counts as empty. */
export function negligibleBytes({ totalBytes }: CardReading): number {
  return Math.min(totalBytes / 4, Math.max(totalBytes / 20, 1536 * MEGABYTE));
}
