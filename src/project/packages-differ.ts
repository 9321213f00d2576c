// Imports nothing, since the dashboard's page uses it too.

/** The packages of which these trials loaded more than one version. */
export function differingPackages(
  trials: readonly { packages?: Record<string, string> }[],
): { name: string; versions: string[] }[] {
  const found = new Map<string, Set<string>>();
  for (const packages of new Set(trials.map((trial) => trial.packages ?? {}))) {
    for (const [name, version] of Object.entries(packages))
      found.set(name, (found.get(name) ?? new Set()).add(version));
  }
  const differing = [...found].filter(([, versions]) => versions.size > 1);
  return differing.map(([name, versions]) => ({ name, versions: [...versions].sort() }));
}
