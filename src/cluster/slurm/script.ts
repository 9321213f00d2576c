// The batch script of one worker. Set-up lines are shell code, and all other text of the user's is quoted.
import { join } from "node:path";
import { resourcesKey } from "../../queue/resources.js";
import { sha256 } from "../../support/hash.js";
import { packageRoot } from "../../support/machine/package.js";
import type { Resources } from "../../task/task.js";
import { shellWord } from "../files.js";
import type { JobSettings } from "./settings.js";

/** How long before its time limit a worker saves its trial and leaves, unless that is over a quarter of the limit. */
const WARNING_SECONDS = 120;

/** Where a sweep's jobs report to. */
export interface JobContext {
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

/** sbatch reads these lines with quoting rules of its own. */
function directive(option: string): string {
  const [, name, value] = /^(--[\w-]+=?|-\w)(.*)$/s.exec(option) as string[];
  const text = /^[\w/.,=:+@%&-]*$/.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&").replace(/\n/g, " ")}"`;
  return `#SBATCH ${name}${text}`;
}

export function logFile({ folder }: JobContext, job: string): string {
  return join(folder, `${job}.log`);
}

/** What a job asks for. Slurm refuses two options on one topic, or heeds only the last. */
const TOPICS = {
  gpus: /^(--gres=(gres[/:])?gpu(:|$)|--gpus(-per-\w+)?=|-G)/,
  cpus: /^(--cpus-per-|-c)/,
  memory: /^--mem(=|-per-)/,
  tags: /^(--constraint|-C)/,
  partition: /^(--partition|-p)/,
  time: /^(--time=|-t)/,
};

function splitGres(options: string[]): string[] {
  return options.flatMap((option) =>
    option.startsWith("--gres=")
      ? option
          .slice(7)
          .split(",")
          .map((part) => `--gres=${part}`)
      : option,
  );
}

/** On each topic, the last layer that has an option decides. What remains of `--gres` becomes one option again. */
function layOver(...layers: string[][]): string[] {
  const options = layers.map(splitGres).reduce((below, above) => {
    const settled = Object.values(TOPICS).filter((topic) => above.some((option) => topic.test(option)));
    return [...below.filter((option) => !settled.some((topic) => topic.test(option))), ...above];
  });
  const gres = options.filter((option) => option.startsWith("--gres="));
  const byName = new Map(gres.map((option) => [option.slice(7).split(":")[0], option.slice(7)]));
  return [
    ...options.filter((option) => !gres.includes(option)),
    ...(gres.length > 0 ? [`--gres=${[...byName.values()].join()}`] : []),
  ];
}

/** The options among these that ask for cards. */
export function cardOptions(options: string[]): string[] {
  return splitGres(options).filter((option) => TOPICS.gpus.test(option));
}

export function jobKind(resources: Resources = {}, settings: JobSettings, context: JobContext): JobKind {
  const { cpus, memoryBytes, tags = [] } = resources;
  const { device, trialsPerGpu, defaults } = settings;
  const wantsGpu =
    device === "gpu" || (device === "auto" && cardOptions([...defaults, ...settings.options]).length > 0);
  const gpus = resources.gpus ?? (wantsGpu ? 1 / (trialsPerGpu ?? 1) : 0);
  const slots = gpus > 0 && gpus < 1 ? Math.floor(1 / gpus + 1e-9) : 1;
  const warning = Math.min(WARNING_SECONDS, Math.ceil((settings.limitSeconds ?? Number.POSITIVE_INFINITY) / 4));
  const cores = Math.ceil((cpus ?? 1) * slots);
  const memory = memoryBytes && `${Math.ceil((memoryBytes * slots) / 2 ** 20)}M`;

  // A variable that asks for as many cards as the sweep does may also say of which kind.
  const [defaultCards] = cardOptions(defaults);
  const keepsCards =
    gpus > 0 &&
    defaultCards &&
    (resources.gpus === undefined || Number(/[:=](\d+)$/.exec(defaultCards)?.[1] ?? 1) === Math.ceil(gpus));
  const own = [
    `--output=${join(context.folder.replaceAll("%", "%%"), "%j.log")}`,
    "--nodes=1",
    "--ntasks=1",
    // Otherwise the site's own number of cores for a card applies.
    (cpus || slots > 1) && `--cpus-per-task=${cores}`,
    memory && `--mem=${memory}`,
    gpus > 0 && !keepsCards && `--gres=gpu:${Math.ceil(gpus)}`,
    tags.length > 0 && `--constraint=${tags.join("&")}`,
    `--signal=B:TERM@${warning}`,
    "--no-requeue",
  ].filter((option) => typeof option === "string");
  const fitting = splitGres(defaults).filter(
    (option) => gpus > 0 || !(TOPICS.gpus.test(option) || /-per-gpu=/.test(option)),
  );
  const options = layOver(fitting, own, settings.options);
  const isPacked = gpus > 0 && resources.gpus === undefined && trialsPerGpu === undefined;

  const worker = [
    ...[process.execPath, join(packageRoot, "dist/src/cli/main.js"), "worker", "--allow-commands"],
    ...["--only-folder", context.databaseId, `--only-resources=${resourcesKey(resources)}`],
    ...["--idle-exit", `${settings.idleSeconds}s`, ...(isPacked ? [] : ["--concurrency", `${slots}`])],
    ...(cpus ? ["--cpus", `${cores}`] : []),
    ...(memory ? ["--memory", memory] : []),
    // A job that asked for no card may still see other people's.
    ...["--device", gpus > 0 ? "gpu" : "cpu"],
    ...(gpus > 0 && resources.gpus === undefined && trialsPerGpu ? ["--trials-per-gpu", `${slots}`] : []),
    ...(tags.length > 0 ? [`--tags=${tags.join(",")}`] : []),
  ];
  const body = [
    "set -e",
    "# A trial has half of the warning to save, and its worker the rest to hand it back.",
    `export SWEEP_GRACE_SECONDS=\${SWEEP_GRACE_SECONDS:-${Math.ceil(warning / 2)}}`,
    ...settings.setup,
    "# The URL holds the password, which must show in no trace.",
    "set +x",
    `REDIS_URL=$(< ${shellWord(context.urlFile)})`,
    "export REDIS_URL",
    `exec ${worker.map(shellWord).join(" ")}`,
  ];
  const name = `${context.name}${sha256(JSON.stringify([options, body, context.address])).slice(0, 6)}`;
  options.unshift(`--job-name=${name}`);
  return { name, options, slots, script: ["#!/bin/bash", ...options.map(directive), "", ...body, ""].join("\n") };
}
