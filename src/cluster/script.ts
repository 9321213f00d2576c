// The batch script of one worker. Set-up lines are shell code, and all other text of the user's is quoted.
import { join } from "node:path";
import { resourcesKey } from "../queue/resources.js";
import { sha256 } from "../support/hash.js";
import { packageRoot } from "../support/machine/package.js";
import type { Resources } from "../task/task.js";
import type { Settings } from "./settings.js";

/** How long before its time limit a worker saves its trial and leaves, unless that is over a quarter of the limit. */
const WARNING_SECONDS = 120;

/** Where a sweep's jobs report to. */
export interface Home {
  /** The start of their names. */
  name: string;
  databaseId: string;
  /** Holds their logs. */
  folder: string;
  /** Holds the Redis URL, which only the user may read. */
  urlFile: string;
  /** That URL without its password. */
  address: string;
}

/** The jobs for trials that need the same resources. */
export interface JobKind {
  /** It changes with the script, so a later run adopts only the jobs that it would have submitted itself. */
  name: string;
  options: string[];
  script: string;
  /** The trials that one job runs at once. */
  slots: number;
}

function shellWord(text: string): string {
  return /^[\w/.,=:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** sbatch reads these lines with quoting rules of its own. */
function directive(option: string): string {
  const [, name, value] = /^(--[\w-]+=?|-\w)(.*)$/s.exec(option) as string[];
  const text = /^[\w/.,=:+@%&-]*$/.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&").replace(/\n/g, " ")}"`;
  return `#SBATCH ${name}${text}`;
}

export function logFile({ folder }: Home, job: string): string {
  return join(folder, `${job}.log`);
}

export function jobKind(resources: Resources = {}, settings: Settings, home: Home): JobKind {
  const { cpus, memoryBytes, tags = [] } = resources;
  const userSets = (pattern: RegExp): boolean => settings.options.some((option) => pattern.test(option));
  const userSetsGpus = userSets(/^(--gres=.*gpu|--gpus|-G)/);
  const wantsGpu = settings.device === "gpu" || (settings.device === "auto" && userSetsGpus);
  const gpus = resources.gpus ?? (wantsGpu ? 1 / settings.trialsPerGpu : 0);
  const slots = gpus > 0 && gpus < 1 ? Math.floor(1 / gpus + 1e-9) : 1;
  const warning = Math.min(WARNING_SECONDS, Math.ceil((settings.limitSeconds ?? Number.POSITIVE_INFINITY) / 4));
  const cores = Math.ceil((cpus ?? 1) * slots);
  const memory = memoryBytes && `${Math.ceil((memoryBytes * slots) / 2 ** 20)}M`;

  const options = [
    `--output=${join(home.folder.replaceAll("%", "%%"), "%j.log")}`,
    "--nodes=1",
    "--ntasks=1",
    `--cpus-per-task=${cores}`,
    memory && !userSets(/^--mem(=|-per)/) && `--mem=${memory}`,
    gpus > 0 && !userSetsGpus && `--gres=gpu:${Math.ceil(gpus)}`,
    tags.length > 0 && !userSets(/^(--constraint|-C)/) && `--constraint=${tags.join("&")}`,
    `--signal=B:TERM@${warning}`,
    "--no-requeue",
    ...settings.options,
  ].filter((option) => typeof option === "string");

  const worker = [
    ...[process.execPath, join(packageRoot, "dist/src/cli/main.js"), "worker", "--allow-commands"],
    ...["--only-folder", home.databaseId, `--only-resources=${resourcesKey(resources)}`],
    ...["--idle-exit", `${settings.idleSeconds}s`, "--concurrency", `${slots}`],
    ...(cpus ? ["--cpus", `${cores}`] : []),
    ...(memory ? ["--memory", memory] : []),
    // A job that asked for no card may still see other people's.
    ...["--device", gpus > 0 ? "gpu" : "cpu"],
    ...(resources.gpus === undefined && slots > 1 ? ["--trials-per-gpu", `${slots}`] : []),
    ...(tags.length > 0 ? [`--tags=${tags.join(",")}`] : []),
  ];
  const body = [
    "set -e",
    "# A trial has half of the warning to save, and its worker the rest to hand it back.",
    `export SWEEP_GRACE_SECONDS=\${SWEEP_GRACE_SECONDS:-${Math.ceil(warning / 2)}}`,
    ...settings.setup,
    "# The URL holds the password, which must show in no trace.",
    "set +x",
    `REDIS_URL=$(< ${shellWord(home.urlFile)})`,
    "export REDIS_URL",
    `exec ${worker.map(shellWord).join(" ")}`,
  ];
  const name = `${home.name}${sha256(JSON.stringify([options, body, home.address])).slice(0, 6)}`;
  options.unshift(`--job-name=${name}`);
  return { name, options, slots, script: ["#!/bin/bash", ...options.map(directive), "", ...body, ""].join("\n") };
}
