// What the store keeps of a sweep file. Runs of different experiments add up, so the record covers the earlier ones too.

import { basename, dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { isModule } from "../../spec/report.js";
import { sweepSettings } from "../../spec/schema.js";
import type { LoadOptions, SweepSpec } from "../../spec/spec.js";
import type { ExperimentRecord, Origin, SweepRecord } from "../../store/records.js";
import type { Store } from "../../store/store.js";
import { packageVersion } from "../../support/machine/package.js";
import { withoutSecrets } from "../../support/secrets.js";
import type { PathAliases } from "./path-aliases.js";
import { experimentRecord } from "./resume.js";

function portablePath(file: string): string {
  const path = relative(process.cwd(), resolve(file));
  return isAbsolute(path) || path.startsWith(`..${sep}`) ? basename(file) : path.split(sep).join("/");
}

/** One list of `--set` values that gives each experiment those that it ran under. */
function combinedSets(ran: ExperimentRecord[], latest: string[], names: string[]): string[] {
  const ownerOf = (flag: string): string | undefined => names.findLast((name) => flag.startsWith(`${name}.`));
  const isForSweep = (flag: string): boolean => [...Object.keys(sweepSettings), "name"].includes(flag.split(/[.=]/)[0]);
  const common = latest.filter((flag) => isForSweep(flag) || ran.every(({ set }) => set?.includes(flag)));
  const own = ran.flatMap(({ name, set = [] }) => {
    const rest = set.filter((flag) => !common.includes(flag) && !isForSweep(flag));
    const general = rest.filter((flag) => ownerOf(flag) === undefined).map((flag) => `${name}.${flag}`);
    return [...general, ...rest.filter((flag) => ownerOf(flag) === name)];
  });
  // Of two flags for one experiment the later wins, and the experiment's own must stay the winner.
  const isScoped = (flag: string): boolean => own.length > 0 && ownerOf(flag) !== undefined;
  return [...common.filter((flag) => !isScoped(flag)), ...own, ...common.filter(isScoped)];
}

function originOf(spec: SweepSpec, paths: PathAliases, before: Origin | undefined): Origin {
  return {
    folder: process.cwd(),
    file: spec.file,
    paths: { ...before?.paths, ...Object.fromEntries(paths.paths) },
    floats: { ...before?.floats, ...Object.fromEntries(spec.experiments.map(({ name, floats }) => [name, floats])) },
  };
}

export function sweepRecord(
  store: Store,
  spec: SweepSpec,
  options: LoadOptions,
  running: ExperimentRecord[],
  paths: PathAliases,
): SweepRecord {
  const set = (options.set ?? []).map((flag) => withoutSecrets(paths.hideWithin(flag)));
  const before = store.sweeps
    .find(spec.name)
    ?.experiments.filter(({ name }) => store.sweeps.hasMembers(spec.name, name));
  const known = [...running.map((record) => (set.length > 0 ? { ...record, set } : record)), ...(before ?? [])];
  const experiments = spec.allExperiments.map(
    (experiment) => known.find(({ name }) => name === experiment.name) ?? experimentRecord(experiment),
  );
  const ran = experiments.filter((record) => known.includes(record));
  const names = experiments.map(({ name }) => name).sort((a, b) => a.length - b.length);
  const flags = [
    ...(options.profile === undefined ? [] : ["--profile", options.profile]),
    ...(options.name ? ["--name", options.name] : []),
    ...(ran.length < experiments.length ? ran.flatMap(({ name }) => ["--only", name]) : []),
    ...combinedSets(ran, set, names).flatMap((flag) => ["--set", flag]),
  ];
  const command = options.source?.command(flags) ?? ["sweep", "run", portablePath(spec.file), ...flags];
  const { report } = spec;
  const hasModules = [...(report?.tables ?? []), ...(report?.figures ?? [])].some(({ kind }) => isModule(kind));
  const modules = hasModules && { modules: relative(store.dir, dirname(spec.file)) };
  const origin = originOf(spec, paths, store.sweeps.find(spec.name)?.origin);
  return { name: spec.name, command, version: packageVersion, experiments, report, ...modules, origin };
}
