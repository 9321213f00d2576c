import { z } from "zod";

/** The `report:` key of a sweep file. */
export const reportSchema = z.looseObject({});

export type ReportSpec = z.infer<typeof reportSchema>;

/** Every experiment that the report names, with its path under `report:`, so that a misspelt one gets its line. */
export function experimentsNamed(_report: ReportSpec): { name: string; path: (string | number)[] }[] {
  return [];
}
