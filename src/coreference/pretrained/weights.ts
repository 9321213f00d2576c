// A pretrained encoder's weights under one set of names, whatever its family calls them.
import { join } from "node:path";
import { InputError } from "../../support/errors.js";
import { type NamedArray, type NamedArrays, SafetensorsFile } from "../../tensor/safetensors.js";
import { type Architecture, MODEL_FILES } from "./architecture.js";

const BERT_LAYER = {
  query: "attention.self.query",
  key: "attention.self.key",
  value: "attention.self.value",
  mix: "attention.output.dense",
  attentionNorm: "attention.output.LayerNorm",
  expand: "intermediate.dense",
  contract: "output.dense",
  outputNorm: "output.LayerNorm",
};

const DISTILBERT_LAYER: typeof BERT_LAYER = {
  query: "attention.q_lin",
  key: "attention.k_lin",
  value: "attention.v_lin",
  mix: "attention.out_lin",
  attentionNorm: "sa_layer_norm",
  expand: "ffn.lin1",
  contract: "ffn.lin2",
  outputNorm: "output_layer_norm",
};

const PIECE_EMBEDDINGS = "embeddings.word_embeddings.weight";

function stacked(parts: NamedArray[]): NamedArray {
  const [{ shape, values: first }] = parts;
  const values = new Float32Array(parts.length * first.length);
  for (const [index, part] of parts.entries()) values.set(part.values, index * first.length);
  return { shape: [parts.length * shape[0], ...shape.slice(1)], values };
}

/** A dense part is `NAME/weight` [outputs, inputs] and `NAME/bias`. A layer norm's gain is its `NAME/weight`. */
export class PretrainedWeights {
  private readonly file: SafetensorsFile;
  /** A model that was saved with a head has its family's name before each of the encoder's. */
  private readonly prefix: string;

  constructor(
    folder: string,
    private readonly architecture: Architecture,
  ) {
    this.file = new SafetensorsFile(join(folder, MODEL_FILES.weights));
    const pieces = this.file.names().find((name) => name.endsWith(PIECE_EMBEDDINGS));
    this.prefix = pieces?.slice(0, -PIECE_EMBEDDINGS.length) ?? "";
    const stored = this.file.names().filter((name) => /(query|q_lin)\.weight$/.test(name)).length;
    if (stored < architecture.layers) throw this.misfit(`it has ${stored} layers, not ${architecture.layers}`);
  }

  /** `pieces`, `positions`, `norm`, and where the family has them `types` and ELECTRA's `project`. */
  embeddings(): NamedArrays {
    const { size, firstPosition, window } = this.architecture;
    const types = "embeddings.token_type_embeddings.weight";
    const positions = this.read("embeddings.position_embeddings.weight");
    if (positions.shape[0] < firstPosition + window) throw this.misfit(`it has only ${positions.shape[0]} positions`);
    return {
      pieces: this.read(PIECE_EMBEDDINGS),
      positions,
      ...(this.has(types) && { types: this.read(types) }),
      ...this.part("norm", "embeddings.LayerNorm"),
      ...(positions.shape[1] !== size && this.part("project", "embeddings_project")),
    };
  }

  /** Counted from 1. `attend` gives the queries, keys and values side by side. */
  layer(number: number): NamedArrays {
    const { type, size } = this.architecture;
    const { query, key, value, ...others } = type === "distilbert" ? DISTILBERT_LAYER : BERT_LAYER;
    const base = `${type === "distilbert" ? "transformer" : "encoder"}.layer.${number - 1}`;
    const attend = (kind: string): NamedArray =>
      stacked([query, key, value].map((name) => this.read(`${base}.${name}.${kind}`)));
    const layer = { "attend/weight": attend("weight"), "attend/bias": attend("bias") };
    const inputs = layer["attend/weight"].shape[1];
    if (inputs !== size) throw this.misfit(`its layers have a size of ${inputs}, not ${size}`);
    return Object.assign(layer, ...Object.entries(others).map(([ours, name]) => this.part(ours, `${base}.${name}`)));
  }

  /** BERT's first checkpoints call a layer norm's two vectors gamma and beta. */
  private part(ours: string, name: string): NamedArrays {
    const [weight, bias] = this.has(`${name}.gamma`) ? ["gamma", "beta"] : ["weight", "bias"];
    return { [`${ours}/weight`]: this.read(`${name}.${weight}`), [`${ours}/bias`]: this.read(`${name}.${bias}`) };
  }

  private has(name: string): boolean {
    return this.file.shapeOf(this.prefix + name) !== undefined;
  }

  private read(name: string): NamedArray {
    return this.file.read(this.prefix + name);
  }

  private misfit(reason: string): InputError {
    return new InputError(`it does not fit the ${MODEL_FILES.config} beside it: ${reason}.`, { file: this.file.path });
  }
}
