import { join } from "node:path";
import { scoreFiles } from "../../../src/coreference/metrics/files.js";
import { scratch } from "../../support/cli.js";

/** Scores two files with this content. */
export function score(key: string, response: string, options = {}) {
  const folder = scratch({ key, response });
  const warnings: string[] = [];
  const notify = (message: string) => warnings.push(message);
  const scores = scoreFiles(join(folder, "key"), join(folder, "response"), { singletons: "keep", notify, ...options });
  return { ...scores, warnings };
}
