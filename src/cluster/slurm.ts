// Slurm's three commands.
import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { InputError } from "../support/errors.js";
import type { JobKind } from "./script.js";

const ENDED = /^(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|REVOKED|TIMEOUT)$/;
const AWAY = /Unable to contact slurm controller|timed out|temporarily un|backup controller|Zero Bytes were/i;
const PATIENCE_MS = 120_000;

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

/** Whether an error of these commands says only that Slurm's controller is busy or restarting. */
export function isAway(error: unknown): boolean {
  return error instanceof InputError && AWAY.test(error.message);
}

function call(program: string, args: string[], input = ""): Promise<string> {
  // Slurm stores a job's environment, where the password has no place. The others would filter what is listed or cancelled.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(REDIS(CLI)?_(URL|PASSWORD|AUTH)$|SQUEUE_|SCANCEL_)/.test(name),
  );
  const options = { env: Object.fromEntries(inherited), timeout: PATIENCE_MS, maxBuffer: 2 ** 28 };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (error.code === "ENOENT") {
        reject(new InputError(`${program} is not on the PATH. Run this on a login node of the Slurm cluster.`));
      } else reject(new InputError(stderr.trim() || `${program} ${error.killed ? "timed out" : "failed"}`));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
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
  return (await call("squeue", flags))
    .split("\n")
    .map((line) => line.split("|"))
    .map(([id, state, name = "", ...reason]) => ({ id, state, name, reason: reason.join("|").trim() }))
    .filter(({ name }) => name.includes(tag));
}

export async function cancel(jobs: Job[]): Promise<void> {
  if (jobs.length > 0) await call("scancel", ["--quiet", ...jobs.map(({ id }) => id)]);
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
