// What each trial's processes use of the processor and the memory, from Linux's /proc. Elsewhere it finds nothing.
import { existsSync, readFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";

/** Linux reports times in these on every processor. */
const TICKS_A_SECOND = 100;

export interface ProcessTree {
  ids: number[];
  /** With that of the children that have ended. */
  cpuSeconds: number;
  memoryBytes: number;
}

function readProcFile(path: string): Promise<string> {
  return readFile(`/proc/${path}`, "latin1").catch(() => "");
}

async function readStat(id: number): Promise<{ parent: number; session: number; ticks: number }> {
  const stat = await readProcFile(`${id}/stat`);
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return { parent: Number(fields[1]), session: Number(fields[3]), ticks };
}

/** A data loader's processes share most of their pages, which the proportional size counts once. */
async function readMemory(id: number): Promise<number> {
  const [, kilobytes = 0] =
    /^Pss:\s*(\d+)/m.exec(await readProcFile(`${id}/smaps_rollup`)) ??
    /^VmRSS:\s*(\d+)/m.exec(await readProcFile(`${id}/status`)) ??
    [];
  return 1024 * Number(kilobytes);
}

/** A trial that python/sweep_hook/adapters/fork.py has had forked descends from no leader, and names its own. */
async function namedLeader(id: number): Promise<number> {
  return Number(/\0SWEEP_LEADER=(\d+)/.exec(await readProcFile(`${id}/environ`))?.[1] ?? 0);
}

export class ProcessTrees {
  /** The leader of each process, or 0 for one that is no trial's. Each is looked up once, while it stays listed. */
  private leaders = new Map<number, number>();

  /** Each of `leaders` began a session of its own. */
  async read(leaders: number[]): Promise<Map<number, ProcessTree>> {
    const listed = (await readdir("/proc").catch(() => [])).map(Number).filter(Number.isInteger);
    const trees = new Map<number, ProcessTree>();
    const known = new Map<number, number>();
    for (const id of listed.sort((a, b) => a - b)) {
      const before = this.leaders.get(id);
      if (before !== undefined) known.set(id, before);
      if (before !== undefined && !leaders.includes(before)) continue;
      const { parent, session, ticks } = await readStat(id);
      // One that the worker has started a moment ago leads a tree that is asked for next time.
      const leader =
        before ??
        (parent === process.pid ? id : (await namedLeader(id)) || known.get(session) || known.get(parent) || 0);
      known.set(id, leader);
      if (!leaders.includes(leader)) continue;
      const tree = trees.get(leader) ?? { ids: [], cpuSeconds: 0, memoryBytes: 0 };
      tree.ids.push(id);
      tree.cpuSeconds += ticks / TICKS_A_SECOND;
      tree.memoryBytes += await readMemory(id);
      trees.set(leader, tree);
    }
    this.leaders = known;
    return trees;
  }
}

/** How many processes the kernel has killed for lack of memory since the machine started. */
export function countMemoryKills(): number {
  const counts = existsSync("/proc/vmstat") ? readFileSync("/proc/vmstat", "latin1") : "";
  return Number(/^oom_kill (\d+)/m.exec(counts)?.[1] ?? 0);
}
