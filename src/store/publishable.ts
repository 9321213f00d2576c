// Reports and exports get published, so they name no machine and no one's home folder.
import { homedir, hostname } from "node:os";
import { distinct } from "../support/collections.js";
import type { SweepResults, TrialRecord } from "./records.js";

const PSEUDONYM = /^worker-\d+$/;

const escaped = (text: string): string => text.replace(/[^\w]/g, "\\$&");

/** Numbers what it is given in the order of first sight, so that what differed still differs. */
function numbering(): (text: string) => number {
  const seen = new Map<string, number>();
  return (text) => seen.get(text) ?? seen.set(text, seen.size + 1).size;
}

function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)])) as T;
}

/** The first home folder becomes `~`, and those of others `~2` and so on. */
function homeHider(): (text: string) => string {
  const ours = homedir().length > 1 ? [escaped(homedir())] : [];
  const homes = [...ours, "/(?:home|Users)/[\\w.@-]+", "/root", "[A-Za-z]:\\\\Users\\\\[^\\\\]+"];
  const pattern = new RegExp(`(?:file://|(?<![\\w.~/]))(${homes.join("|")})(?![\\w.@-])`, "g");
  const numberOf = numbering();
  return (text) => text.replace(pattern, (_, home: string) => (numberOf(home) > 1 ? `~${numberOf(home)}` : "~"));
}

/** A worker's name is its host's and a process id. */
function hostHider(trials: TrialRecord[]): (text: string) => string {
  const workers = distinct(trials.flatMap(({ worker }) => (worker && !PSEUDONYM.test(worker) ? worker : [])));
  if (workers.length === 0) return (text) => text;
  const full = [hostname(), ...workers.map((worker) => worker.replace(/-\d+$/, ""))];
  const hosts = distinct([...full, ...full.map((host) => host.split(".")[0])]).filter(Boolean);
  const pattern = new RegExp(
    `(?<![\\w-])(?:${hosts.map(escaped).join("|")})(?:-\\d+|(?:\\.[a-z][\\w-]*)+)?(?![\\w-])`,
    "gi",
  );
  return (text) => text.replace(pattern, "HOST");
}

export function withoutHomeFolders<T>(value: T): T {
  return mapStrings(value, homeHider());
}

/** Doing it again changes nothing. */
export function publishable({ sweep, trials }: SweepResults): SweepResults {
  const [withoutHomes, withoutHosts, numberOf] = [homeHider(), hostHider(trials), numbering()];
  const anonymous = (text: string): string => withoutHosts(withoutHomes(text));
  return {
    trials: trials.map(({ worker, error, runtime, ...trial }) => ({
      ...trial,
      ...mapStrings({ params: trial.params, sources: trial.sources }, withoutHomes),
      ...mapStrings({ ...(error !== undefined && { error }), ...(runtime && { runtime }) }, anonymous),
      ...(worker !== undefined && { worker: `worker-${numberOf(worker)}` }),
    })),
    sweep: mapStrings(sweep, withoutHomes),
  };
}
