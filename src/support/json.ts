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

/** A float that JSON alone cannot hold: a whole one such as `1.0`, or `inf`, `-inf` or `nan`. */
export type WrittenFloat<T = number | string> = { $float: T };

export function isNotFinite(value: unknown): value is WrittenFloat<string> {
  return (
    typeof (value as WrittenFloat | null | undefined)?.$float === "string" && Object.keys(value as object).length === 1
  );
}

export function isWholeFloat(value: unknown): value is WrittenFloat<number> {
  return (
    typeof (value as WrittenFloat | null | undefined)?.$float === "number" && Object.keys(value as object).length === 1
  );
}
