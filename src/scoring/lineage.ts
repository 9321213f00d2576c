// Population-based training, where a configuration is one generation of one member, and carries on from a parent.
import type { Configuration, ExperimentResults } from "./study.js";

export function isPopulation({ configurations }: ExperimentResults): boolean {
  return configurations.some(({ lineage }) => lineage);
}

/** Gives the configuration whose checkpoint another started from. */
export function parentsIn({ configurations }: ExperimentResults): (child: Configuration) => Configuration | undefined {
  const holders = new Map(configurations.flatMap((each) => each.trials.map(({ id }) => [id, each] as const)));
  return ({ lineage }) => {
    const parent = holders.get(lineage?.parent ?? "");
    // An edited export could make a trial its own ancestor.
    return Number(parent?.lineage?.generation) < Number(lineage?.generation) ? parent : undefined;
  };
}

/** From the first generation to `configuration` itself. */
export function ancestryOf(configuration: Configuration, parentOf: ReturnType<typeof parentsIn>): Configuration[] {
  const line: Configuration[] = [];
  for (let each: Configuration | undefined = configuration; each; each = parentOf(each)) line.push(each);
  return line.reverse();
}

/** Of `ranked`, those that neither continue nor are continued by a better one: one model should hold one place. */
export function separateLines<T extends { configuration: Configuration }>(
  experiment: ExperimentResults,
  ranked: T[],
): T[] {
  const parentOf = parentsIn(experiment);
  const [kept, continued] = [new Set<Configuration>(), new Set<Configuration>()];
  return ranked.filter(({ configuration }) => {
    const line = ancestryOf(configuration, parentOf);
    if (continued.has(configuration) || line.some((each) => kept.has(each))) return false;
    kept.add(configuration);
    for (const each of line) continued.add(each);
    return true;
  });
}
