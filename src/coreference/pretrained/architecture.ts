// The shape of a pretrained encoder, from the config.json that Hugging Face's transformers writes.
import { join } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../../support/errors.js";
import { readText } from "../../support/files/text.js";

export const MODEL_FILES = { config: "config.json", tokenizer: "tokenizer.json", weights: "model.safetensors" };

const MODEL_TYPES = ["bert", "distilbert", "roberta", "xlm-roberta", "electra"] as const;

export interface Architecture {
  type: (typeof MODEL_TYPES)[number];
  layers: number;
  size: number;
  heads: number;
  epsilon: number;
  dropout: number;
  /** The row of the position embeddings for a window's first piece. */
  firstPosition: number;
  /** The most pieces that it reads at once, the two special ones included. */
  window: number;
}

/** Attention's cost grows with the square of this. */
const LONGEST_WINDOW = 512;

const count = z.int().positive();
const configSchema = z.object({
  num_hidden_layers: count,
  hidden_size: count,
  num_attention_heads: count,
  max_position_embeddings: z.int().min(8),
  layer_norm_eps: z.number().default(1e-12),
  hidden_dropout_prob: z.number().default(0.1),
  pad_token_id: z.int().nullish(),
  hidden_act: z.literal("gelu").optional(),
  position_embedding_type: z.literal("absolute").optional(),
  is_decoder: z.literal(false).optional(),
});

export function readJson(file: string): Record<string, unknown> {
  const text = readText(file);
  try {
    return z.record(z.string(), z.unknown(), "expected an object").parse(JSON.parse(text));
  } catch (error) {
    throw new InputError(`it is not a JSON object${error instanceof SyntaxError ? `: ${messageOf(error)}` : ""}.`, {
      file,
    });
  }
}

function withBertNames(config: Record<string, unknown>): Record<string, unknown> {
  const { n_layers, dim, n_heads, dropout, activation } = config;
  const sizes = { num_hidden_layers: n_layers, hidden_size: dim, num_attention_heads: n_heads };
  return { ...config, ...sizes, hidden_dropout_prob: dropout, hidden_act: activation };
}

export function readArchitecture(folder: string): Architecture {
  const file = join(folder, MODEL_FILES.config);
  const config = readJson(file);
  const type = MODEL_TYPES.find((known) => known === config.model_type);
  if (!type) {
    const supported = "BERT, RoBERTa, XLM-RoBERTa, ELECTRA and their distilled forms";
    throw new InputError(
      `sweep cannot run a model of type ${JSON.stringify(config.model_type)}. It runs ${supported} (model_type ${MODEL_TYPES.join(", ")}).`,
      { file },
    );
  }
  const { data, error } = configSchema.safeParse(type === "distilbert" ? withBertNames(config) : config);
  if (error) {
    const [{ path, message }] = error.issues;
    throw new InputError(`sweep cannot run a model with this ${String(path[0])}. ${message}.`, { file });
  }
  if (data.hidden_size % data.num_attention_heads !== 0) {
    throw new InputError(`${data.num_attention_heads} heads do not divide a size of ${data.hidden_size}.`, { file });
  }
  const firstPosition = type.endsWith("roberta") ? (data.pad_token_id ?? 1) + 1 : 0;
  return {
    type,
    layers: data.num_hidden_layers,
    size: data.hidden_size,
    heads: data.num_attention_heads,
    epsilon: data.layer_norm_eps,
    dropout: data.hidden_dropout_prob,
    firstPosition,
    window: Math.min(LONGEST_WINDOW, data.max_position_embeddings - firstPosition),
  };
}
