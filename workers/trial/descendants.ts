// Finds, on Linux, the processes of an attempt that left its process group, as torchrun's and any daemon's do.
import { existsSync, openSync, readFileSync, readSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { constants } from "node:os";

/** Descendants inherit this variable. */
export const ATTEMPT_VARIABLE = "SWEEP_ATTEMPT";

/** Within this time, process ids cannot have come full circle. */
const BRIEF_MS = 1000;
const AT_ONCE = 32;

/** Signals a process, or with a negative id a process group, and gives false if that has ended already. */
export function kill(id: number, signal: NodeJS.Signals | 0 = "SIGKILL"): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

function readProcFile(path: string): Promise<string> {
  return readFile(path, "latin1").catch(() => "");
}

/** It stays open, since it is read after every trial. */
let loadFile: number | undefined;
const loadLine = Buffer.alloc(128);

function newestProcess(): number {
  try {
    loadFile ??= openSync("/proc/loadavg", "r");
    const length = readSync(loadFile, loadLine, 0, loadLine.length, 0);
    return Number(loadLine.toString("latin1", 0, length).split(" ")[4]);
  } catch {
    return 0;
  }
}

function idsIn(text: string): number[] {
  return text.match(/\d+/g)?.map(Number) ?? [];
}

async function environmentsOf(ids: number[]): Promise<[id: number, environment: string][]> {
  const read: [number, string][] = [];
  for (let start = 0; start < ids.length; start += AT_ONCE) {
    const batch = ids.slice(start, start + AT_ONCE);
    const environments = await Promise.all(batch.map((id) => readProcFile(`/proc/${id}/environ`)));
    read.push(...batch.map((id, index): [number, string] => [id, environments[index]]));
  }
  return read;
}

function readAncestors(): number[] {
  const ids = new Set([1]);
  for (let id = process.ppid; id > 1; ) {
    ids.add(id);
    id = Number(/.*\) \S (\d+)/s.exec(readFileSync(`/proc/${id}/stat`, "latin1"))?.[1]);
  }
  return [...ids];
}

let ancestors: number[] | undefined;
/** Children of the ancestors that belong to no trial. Each is read once, for as long as it stays listed. */
let strangers = new Set<number>();

/**
 * The children of this process's ancestors, less the known strangers. Linux hands a process whose parent has ended to
 * one of those, or to the first process. Undefined where /proc hides them, or an ancestor has just gone.
 */
function adopted(): number[] | undefined {
  try {
    ancestors ??= readAncestors();
    const children = ancestors.flatMap((id) => idsIn(readFileSync(`/proc/${id}/task/${id}/children`, "latin1")));
    strangers = new Set(children.filter((id) => strangers.has(id)));
    return children.filter((id) => !strangers.has(id));
  } catch {
    ancestors = undefined;
    return undefined;
  }
}

export class Descendants {
  private readonly since = performance.now();
  private hasLeftSome = false;

  constructor(
    private readonly leader: number,
    private readonly mark: string,
  ) {}

  async list(): Promise<number[]> {
    const recent = this.recent();
    if (recent) return this.marked(recent);
    // Reading all of /proc would cost a worker of many slots more than all else, so it first looks for an orphan. A dying
    // process shows no mark but still has its children, so that is enough only if none has had to be killed.
    if (!this.hasLeftSome && !kill(-this.leader, 0) && !(await this.mayHaveOrphans())) return [];
    this.hasLeftSome = true;
    return this.marked((await readdir("/proc").catch(() => [])).map(Number).filter(Number.isInteger));
  }

  private async marked(ids: number[]): Promise<number[]> {
    return (await environmentsOf(ids)).flatMap(([id, environment]) => (this.isMarked(environment) ? id : []));
  }

  private isMarked(environment: string): boolean {
    return environment.includes(`${ATTEMPT_VARIABLE}=${this.mark}`);
  }

  private async mayHaveOrphans(): Promise<boolean> {
    const ids = adopted();
    if (!ids) return true;
    const read = await environmentsOf(ids);
    for (const [id, environment] of read) if (environment && !environment.includes(ATTEMPT_VARIABLE)) strangers.add(id);
    return read.some(([, environment]) => this.isMarked(environment));
  }

  async handleSigterm(): Promise<boolean> {
    const statuses = await Promise.all((await this.list()).map((id) => readProcFile(`/proc/${id}/status`)));
    const caught = statuses.map((status) => Number.parseInt(/^SigCgt:.*(\w{4})$/m.exec(status)?.[1] ?? "0", 16));
    return caught.some((signals) => signals & (1 << (constants.signals.SIGTERM - 1)));
  }

  /** Sends SIGTERM to those that a signal to the group has not reached. */
  async terminateOutsiders(): Promise<void> {
    for (const id of await this.list()) {
      const stat = await readProcFile(`/proc/${id}/stat`);
      const [_state, _parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      if (Number(group) !== this.leader) kill(id, "SIGTERM");
    }
  }

  /** Looks again after each round, since one of them may have forked meanwhile. */
  async killAll(): Promise<void> {
    const killed = new Set<number>();
    for (let before = -1; killed.size > before; ) {
      before = killed.size;
      for (const id of await this.list()) {
        kill(id);
        killed.add(id);
      }
    }
  }

  /** After a short trial, the few ids that have been given out since it began. */
  private recent(): number[] | undefined {
    const count = newestProcess() - this.leader;
    if (count >= 0 && count < 8 * AT_ONCE && performance.now() - this.since < BRIEF_MS) {
      const ids = Array.from({ length: count }, (_, index) => this.leader + index + 1);
      // Threads take ids too, and those of this process need no look.
      return ids.filter((id) => existsSync(`/proc/${id}`) && !existsSync(`/proc/self/task/${id}`));
    }
    return undefined;
  }
}
