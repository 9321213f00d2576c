// Small helpers that the dashboard's page uses too, so they import nothing.

export function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function distinct<T>(items: T[]): T[] {
  return [...new Set(items)];
}

/** A value under a name that a user chose, which may be `constructor`. */
export function own<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** Orders text by code unit, where `localeCompare` would depend on the machine. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** The least and the most, of more values than Math.min could take as arguments. */
export function extentOf(values: readonly number[]): [number, number] {
  let [least, most] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < least) least = value;
    if (value > most) most = value;
  }
  return [least, most];
}
