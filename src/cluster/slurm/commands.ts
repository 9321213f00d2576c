// Slurm's commands.
import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../support/errors.js";
import type { JobKind } from "./script.js";
import { OPTION_VARIABLES } from "./settings.js";

const ENDED = /^(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|REVOKED|TIMEOUT)$/;
const AWAY =
  /Unable to contact slurm controller|timed out|temporarily un|backup controller|Connection (refused|reset)|Communication connection|authentication error|Munge|Zero Bytes were/i;
const PATIENCE_MS = 120_000;
/**
 * Slurm stores a job's environment, where the password has no place. The next would filter what is listed or cancelled,
 * and the last would have a job submitted where, or in a way that, it cannot be followed.
 */
const KEPT_FROM_SLURM =
  /^(REDIS(CLI)?_(URL|PASSWORD|AUTH)$|S(QUEUE|CANCEL|INFO)_|SBATCH_(ARRAY_INX|WAIT|CLUSTERS|ERROR)$)/;
const TRIES = 3;

/** Slurm's controller is busy or restarting, or something that it depends on is. */
export class SlurmAway extends InputError {}

export interface Job {
  id: string;
  name: string;
  state: string;
  /** Why it is pending. */
  reason: string;
}

export function hasEnded({ state }: Job): boolean {
  return ENDED.test(state);
}

function call(program: string, args: string[], input = ""): Promise<string> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !KEPT_FROM_SLURM.test(name) && !(name in OPTION_VARIABLES),
  );
  const options = { env: Object.fromEntries(inherited), timeout: PATIENCE_MS, maxBuffer: 2 ** 28 };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      // A list that is empty because of an error must not pass for one without jobs.
      if (!error && (stdout || program !== "squeue" || !/error/.test(stderr))) resolve(stdout);
      else if (error?.code === "ENOENT") {
        reject(new InputError(`${program} is not on the PATH. Run this on a login node of the Slurm cluster.`));
      } else {
        const message = stderr.trim() || `${program} ${error?.killed ? "timed out" : "failed"}`;
        // Only sbatch is given anything that the user could have got wrong.
        reject(program === "sbatch" && !AWAY.test(message) ? new InputError(message) : new SlurmAway(message));
      }
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** For commands that do no harm when they are repeated. */
async function callAgain(program: string, args: string[]): Promise<string> {
  for (let tries = 1; ; tries++) {
    try {
      return await call(program, args);
    } catch (error) {
      if (tries === TRIES || !(error instanceof SlurmAway)) throw error;
      await sleep(500 * tries);
    }
  }
}

/** The options are repeated as arguments, since variables such as SBATCH_ACCOUNT would override the script's. */
export async function submit({ options, script }: JobKind): Promise<string> {
  const reply = await call("sbatch", ["--parsable", ...options], script);
  const id = /^\d+(?=;|$)/m.exec(reply)?.[0];
  if (!id) throw new InputError(`sbatch gave no job id: ${reply.trim()}`);
  return id;
}

/** The user's jobs whose names hold `tag`. Slurm remembers those that have ended for a few minutes. */
export async function listJobs(tag: string): Promise<Job[]> {
  const flags = ["--noheader", "--all", "--states=all", `--user=${userInfo().uid}`, "--format=%i|%T|%j|%r"];
  return (await callAgain("squeue", flags))
    .split("\n")
    .map((line) => line.split("|"))
    .map(([id, state, name = "", ...reason]) => ({ id, state, name, reason: reason.join("|").trim() }))
    .filter(({ name }) => name.includes(tag));
}

export interface PartitionNode {
  address: string;
  partition: string;
  isDefault: boolean;
  hasCards: boolean;
}

/** A node comes once for each of its partitions. Some sites keep this from their users, and then there are none. */
export async function listNodes(): Promise<PartitionNode[]> {
  const table = await callAgain("sinfo", ["--noheader", "--all", "--Node", "--format=%o|%P|%G"]).catch(() => "");
  return [...table.matchAll(/^(.+)\|(.+?)(\*?)\|(.*)$/gm)].map(([, address, partition, star, resources]) => {
    return { address, partition, isDefault: star === "*", hasCards: /(^|,)gpu:/.test(resources) };
  });
}

export async function cancel(jobs: Job[]): Promise<void> {
  if (jobs.length > 0) await callAgain("scancel", ["--quiet", ...jobs.map(({ id }) => id)]);
}

/** Such as "2 jobs running, 3 pending (Priority)". Undefined for no jobs. */
export function summarize(jobs: Job[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { state, reason } of jobs.toSorted((a, b) => b.state.localeCompare(a.state))) {
    const label = state === "PENDING" && reason !== "None" ? `pending (${reason})` : state.toLowerCase();
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const parts = [...counts].map(([label, count], index) => {
    return index > 0 ? `${count} ${label}` : `${count} ${count === 1 ? "job" : "jobs"} ${label}`;
  });
  return parts.length > 0 ? parts.join(", ") : undefined;
}
