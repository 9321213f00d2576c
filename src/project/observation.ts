// What a worker reports of a trial's dealings with its project.
import type { Reads } from "./reads.js";

export type Observation = {
  snapshot: string;
  reads: Reads;
  packages: Record<string, string>;
  /** As a user would type it in `folder` of the project, without secrets. */
  command: { folder: string; words: string[] };
};
