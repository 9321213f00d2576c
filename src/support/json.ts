export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

function withSortedKeys(value: unknown): unknown {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(withSortedKeys);
  // Assigning to "__proto__" would lose that key on an ordinary object.
  const sorted: Record<string, unknown> = Object.hasOwn(value, "__proto__") ? Object.create(null) : {};
  for (const key of Object.keys(value).sort()) sorted[key] = withSortedKeys((value as typeof sorted)[key]);
  return sorted;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(withSortedKeys(value));
}

/** A whole number that its file wrote as a float, such as `1.0`. JSON alone cannot tell it from the integer. */
export type WholeFloat = { $float: number };

export function isWholeFloat(value: unknown): value is WholeFloat {
  return (
    typeof (value as WholeFloat | null | undefined)?.$float === "number" && Object.keys(value as object).length === 1
  );
}
