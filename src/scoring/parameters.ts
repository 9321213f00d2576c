// A configuration's parameters by their dotted names, so that a nested one stands on its own.
import { own } from "../support/collections.js";
import { isWholeFloat, type Json } from "../support/json.js";
import type { Params } from "../task/task.js";

/** Each value under its dotted name. */
export function flatten(params: Params, prefix = ""): [string, Json][] {
  const entries: [string, Json][] = [];
  for (const [key, value] of Object.entries(params)) {
    const isGroup = value !== null && typeof value === "object" && !Array.isArray(value) && !isWholeFloat(value);
    if (isGroup) entries.push(...flatten(value, `${prefix}${key}.`));
    else entries.push([prefix + key, value]);
  }
  return entries;
}

/** The value under a name that may be dotted. */
export function parameterAt(params: Params, name: string): Json | undefined {
  const value = own(params, name);
  return value === undefined ? flatten(params).find(([dotted]) => dotted === name)?.[1] : value;
}
