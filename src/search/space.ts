import type { Json } from "../support/json.js";

/** The values that each parameter may take. */
export type Space = Record<string, { values: Json[] }>;
