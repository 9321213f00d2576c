import type { Json } from "../support/json.js";
import type { Params } from "./task.js";

/** A trial that chooses its own parameters prints this, with `"sweep": "choice"`. It is kept however the trial ends. */
export interface Choice {
  params: Params;
  /** Whether it stopped itself early, and so must not be ranked. */
  pruned: boolean;
  /** For the search that proposed it. No export holds it. */
  data: Json;
}
