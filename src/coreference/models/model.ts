// What training and evaluation need of a model.

import type { Dropout } from "../../tensor/dropout.js";
import type { Tensor } from "../../tensor/tf.js";
import type { Cluster } from "../corpus/document.js";
import type { Example } from "./input/example.js";
import type { Spans } from "./spans/spans.js";

export interface Prediction {
  detected: Spans;
  /** A resolver's chains, without singletons. */
  clusters?: Cluster[];
  /** Whether more spans passed the threshold than the resolver takes. */
  capped?: boolean;
}

export interface Decoded {
  /** One for each threshold. A model without a threshold gives the same for all. */
  predictions: Prediction[];
  /** The best spans, as many as there are words, best first. Only the span scorer ranks them. */
  ranking?: Spans;
}

export interface Model {
  /** The training loss, per word. */
  loss(example: Example, dropout: Dropout): Tensor;
  decode(example: Example, thresholds: number[]): Decoded;
}
