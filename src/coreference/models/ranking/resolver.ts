// The mention-ranking resolver (Eq. 12). s_c reads both spans, their product, and distance, speaker and genre.

import type { ScoredRows } from "../../../tensor/backend.js";
import type { Dropout } from "../../../tensor/dropout.js";
import { noDropout } from "../../../tensor/dropout.js";
import { ChosenSums } from "../../../tensor/mixtures.js";
import { dense, fusedLoss, mixRows, rows, sumOverBlocks, withoutGradients } from "../../../tensor/ops.js";
import { glorot, type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import type { Mixture } from "../../../tensor/sparse-matrix.js";
import { backend, type Tensor, tf, valuesOf } from "../../../tensor/tf.js";
import type { Cluster } from "../../corpus/document.js";
import type { Settings } from "../../settings.js";
import type { Example } from "../input/example.js";
import { ScoringHead } from "../scoring/scoring-head.js";
import { FEATURE_SIZE } from "../spans/span-representation.js";
import type { Spans } from "../spans/spans.js";
import { COARSE_CELLS, CoarseScorer } from "./coarse-scorer.js";
import {
  featureCombinations,
  linkCandidates,
  PAIR_FEATURES,
  type PairBlock,
  pairBlocks,
  pairFeatures,
} from "./pairs.js";
import { rankingLoss } from "./ranking-loss.js";
import { MATCHES, type WordMatch, wordMatch } from "./word-match.js";

export interface Candidates {
  example: Example;
  spans: Spans;
  /** [candidates, representation's size] */
  represented: Tensor;
  /** s_m, [candidates, 1] */
  scores: Tensor;
}

/** `vectors` is [candidates, candidate_size]. `table` has their terms as anaphor, then as antecedent, then the features'. */
type Projected = [table: Tensor, vectors: Tensor];

/** The pairs that get the costly score. */
interface Pairs {
  blocks: PairBlock[];
  /** Each block's [pairs, 1] coarse scores, where those chose them. */
  coarse: Tensor[];
  match?: WordMatch;
}

/** Most pairs are wrong, so a new resolver should lean to the dummy. */
const STARTING_SCORE = -3;

export class Resolver {
  private readonly projection: Parameter;
  private readonly projectionBias: Parameter;
  private readonly first: Record<"anaphor" | "antecedent" | "product" | "bias", Parameter>;
  private readonly features: Record<keyof typeof PAIR_FEATURES | "genre", [embeddings: Parameter, weights: Parameter]>;
  private readonly matches?: [embeddings: Parameter, weights: Parameter];
  private readonly combinations: Mixture;
  private readonly coarse?: CoarseScorer;
  private readonly head: ScoringHead;

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    representationSize: number,
    private readonly genres: string[],
  ) {
    const { candidate_size, scorer_size } = settings;
    this.projection = parameters.matrix("pairs/projection", representationSize, candidate_size);
    this.projectionBias = parameters.add("pairs/projection_bias", [candidate_size], 0);
    const firstLayer = glorot(3 * candidate_size + 4 * FEATURE_SIZE, scorer_size);
    const part = (name: string, inputs: number): Parameter =>
      parameters.add(`pairs/${name}`, [inputs, scorer_size], firstLayer);
    const feature = (name: string, values: number): [Parameter, Parameter] => [
      parameters.add(`pairs/${name}_embeddings`, [values, FEATURE_SIZE], uniform(1)),
      part(name, FEATURE_SIZE),
    ];
    this.first = {
      anaphor: part("anaphor", candidate_size),
      antecedent: part("antecedent", candidate_size),
      product: part("product", candidate_size),
      bias: parameters.add("pairs/bias", [scorer_size], 0),
    };
    this.features = {
      distance: feature("distance", PAIR_FEATURES.distance),
      sentenceDistance: feature("sentence_distance", PAIR_FEATURES.sentenceDistance),
      speaker: feature("speaker", PAIR_FEATURES.speaker),
      genre: feature("genre", genres.length + 1),
    };
    if (settings.word_match) this.matches = feature("word_match", MATCHES);
    this.combinations = featureCombinations([...Object.values(PAIR_FEATURES), ...(this.matches ? [MATCHES] : [])]);
    if (settings.antecedents_from === "document") this.coarse = new CoarseScorer(parameters, candidate_size);
    this.head = new ScoringHead(parameters, "pairs", scorer_size, STARTING_SCORE);
  }

  /** Summed over anaphors. There must be two candidates or more. */
  loss(candidates: Candidates, dropout: Dropout): Tensor {
    const { example, spans, scores: mentionScores } = candidates;
    const count = spans.starts.length;
    const entities = Array.from(spans.starts, (start, index) => example.entityOf(start, spans.ends[index]));
    const projected = this.project(candidates, dropout);
    const pairs = this.pairs(candidates, projected);

    const inputs = [mentionScores, ...projected, this.first.product.value, ...this.head.weights, ...pairs.coarse];
    return fusedLoss(inputs, () => {
      const atCoarse: Tensor[] = [];
      const [loss, ...gradients] = sumOverBlocks([...pairs.blocks.entries()], ([index, block]) => {
        const { scores, backward } = this.forward(candidates, projected, pairs, index);
        const { loss, gradient } = rankingLoss(scores, block, entities);
        if (this.coarse) atCoarse.push(tf.keep(gradient));
        const [asAnaphor, asAntecedent] = [block.anaphors, block.antecedents].map((side) =>
          backend.scatterRows(gradient, side, count),
        );
        return [loss, tf.add(asAnaphor, asAntecedent), ...backward(gradient, this.settings.sample_below)];
      });
      gradients.push(...atCoarse.map((gradient) => tf.reshape(gradient, gradient.shape)));
      tf.dispose(atCoarse);
      return { loss, gradients };
    });
  }

  /** There must be two candidates or more. */
  resolve(candidates: Candidates): Cluster[] {
    return withoutGradients(() => {
      const projected = this.project(candidates, noDropout);
      const pairs = this.pairs(candidates, projected);
      const scores = pairs.blocks.map((_, index) =>
        tf.tidy(() => this.forward(candidates, projected, pairs, index).scores),
      );
      const byEntity = this.settings.link_to === "entity";
      return linkCandidates(candidates.spans, pairs.blocks, valuesOf(tf.concat(scores)), byEntity);
    });
  }

  private pairs({ example, spans, scores }: Candidates, [, vectors]: Projected): Pairs {
    const { coarse } = this;
    const [count, { antecedents }] = [spans.starts.length, this.settings];
    const match = this.matches && wordMatch(example, spans);
    if (!coarse) return { blocks: pairBlocks(count, antecedents, backend.blockSize), coarse: [], match };
    const blocks = pairBlocks(count, antecedents, Math.min(backend.blockSize, (COARSE_CELLS / count) * antecedents));
    return {
      blocks,
      coarse: blocks.map((block) => tf.tidy(() => coarse.choose(block, vectors, scores, match))),
      match,
    };
  }

  private project({ example, represented }: Candidates, dropout: Dropout): Projected {
    const vectors = dropout(
      dense(represented, this.projection.value, this.projectionBias.value),
      this.settings.dropout,
    );
    const features = [...Object.values(this.features), ...(this.matches ? [this.matches] : [])];
    const [distance, sentenceDistance, speaker, genres, ...matches] = features.map(([embeddings, weights]) =>
      dense(embeddings.value, weights.value),
    );
    const genre = rows(genres, Int32Array.of(this.genres.indexOf(example.genre ?? "") + 1));
    const anaphors = dense(vectors, this.first.anaphor.value, tf.add(this.first.bias.value, tf.reshape(genre, [-1])));
    const antecedents = dense(vectors, this.first.antecedent.value);
    const combined = mixRows(this.combinations, tf.concat([distance, sentenceDistance, speaker, ...matches]));
    return [tf.concat([anaphors, antecedents, combined]), vectors];
  }

  private forward(
    { example, spans, scores: mentionScores }: Candidates,
    [table, vectors]: Projected,
    { blocks, coarse, match }: Pairs,
    index: number,
  ): ScoredRows {
    const { anaphors, antecedents } = blocks[index];
    const mixture = new ChosenSums([
      { size: spans.starts.length, indices: anaphors },
      { size: spans.starts.length, indices: antecedents },
      { size: this.combinations.rows, indices: pairFeatures(example, spans, blocks[index], match) },
    ]);
    const pairs = { vectors, weights: this.first.product.value, left: anaphors, right: antecedents };
    const { scores, backward } = backend.scoreRows({ mixture, table, pairs }, this.head.weights);
    const mentions = tf.add(backend.takeRows(mentionScores, anaphors), backend.takeRows(mentionScores, antecedents));
    return { scores: tf.add(scores, this.coarse ? tf.add(mentions, coarse[index]) : mentions), backward };
  }
}
