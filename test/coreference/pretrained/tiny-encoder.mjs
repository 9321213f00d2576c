// Writes a tiny encoder with random weights, in the files and under the names that transformers would give it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Random } from "../../../dist/src/support/random.js";
import { encodeSafetensors } from "../../../dist/src/tensor/safetensors.js";

export const FAMILIES = ["bert", "distilbert", "roberta", "electra"];
export const SIZE = 12;
const [LAYERS, HEADS, INNER, WINDOW] = [3, 2, 20, 32];

/** One sentence with a word of several pieces, a word of unknown ones, and punctuation. */
export const WORDS = ["The", "cat", "saw", "Zoë", "'s", "hat", ",", "he", "said", "."];

const PRINTABLE = Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index));
const indexed = (pieces) => Object.fromEntries(pieces.map((piece, id) => [piece, id]));

function added(pieces) {
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  return pieces.map((content, id) => ({ id, content, ...flags }));
}

function wordPieceTokenizer() {
  const specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];
  const words = ["The", "the", "he", "she", "said", "##at", "##ed"];
  return {
    added_tokens: added(specials),
    normalizer: { type: "BertNormalizer", clean_text: true, handle_chinese_chars: true, lowercase: false },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", cls: ["[CLS]", 2], sep: ["[SEP]", 3] },
    decoder: null,
    model: {
      type: "WordPiece",
      unk_token: "[UNK]",
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
      vocab: indexed([...specials, ...PRINTABLE, ...PRINTABLE.map((letter) => `##${letter}`), ...words]),
    },
  };
}

function byteTokenizer() {
  const specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"];
  const merges = ["h e", "Ġ he", "a t", "Ġ s", "Ġ T", "ĠT he"];
  const bytes = Array.from({ length: 163 }, (_, index) => String.fromCharCode(161 + index));
  return {
    added_tokens: added(specials),
    normalizer: null,
    pre_tokenizer: { type: "ByteLevel", add_prefix_space: false, trim_offsets: true },
    post_processor: {
      type: "RobertaProcessing",
      cls: ["<s>", 0],
      sep: ["</s>", 2],
      trim_offsets: true,
      add_prefix_space: false,
    },
    decoder: null,
    model: {
      type: "BPE",
      merges,
      vocab: indexed([...specials, ...PRINTABLE, ...bytes, ...merges.map((pair) => pair.replace(" ", ""))]),
    },
  };
}

function configOf(family, vocab_size) {
  const shared = { model_type: family, vocab_size, max_position_embeddings: WINDOW + (family === "roberta" ? 2 : 0) };
  if (family === "distilbert") return { ...shared, n_layers: LAYERS, dim: SIZE, n_heads: HEADS, hidden_dim: INNER };
  return {
    ...shared,
    ...{ num_hidden_layers: LAYERS, hidden_size: SIZE, num_attention_heads: HEADS, intermediate_size: INNER },
    ...(family === "roberta" && { layer_norm_eps: 1e-5, pad_token_id: 1 }),
    ...(family === "electra" && { embedding_size: 8 }),
  };
}

function weightsOf(family, config, seed) {
  const weights = {};
  const add = (name, shape, mean = 0) => {
    const random = new Random(seed, name);
    const values = Float32Array.from({ length: shape[0] * (shape[1] ?? 1) }, () => mean + 0.3 * random.normal());
    // ELECTRA stands for a model that was saved without a head.
    weights[family === "electra" ? name : `${family}.${name}`] = { shape, values };
  };
  const dense = (name, inputs, outputs) => {
    add(`${name}.weight`, [outputs, inputs]);
    add(`${name}.bias`, [outputs]);
  };
  const norm = (name, size) => {
    add(`${name}.${family === "bert" ? "gamma" : "weight"}`, [size], 1);
    add(`${name}.${family === "bert" ? "beta" : "bias"}`, [size]);
  };
  const width = config.embedding_size ?? SIZE;
  add("embeddings.word_embeddings.weight", [config.vocab_size, width]);
  add("embeddings.position_embeddings.weight", [config.max_position_embeddings, width]);
  if (family !== "distilbert") add("embeddings.token_type_embeddings.weight", [2, width]);
  norm("embeddings.LayerNorm", width);
  if (width !== SIZE) dense("embeddings_project", width, SIZE);
  for (let layer = 0; layer < LAYERS; layer++) {
    const [base, attention, feedForward, norms] =
      family === "distilbert"
        ? [
            "transformer",
            ["q_lin", "k_lin", "v_lin", "out_lin"],
            ["ffn.lin1", "ffn.lin2"],
            ["sa_layer_norm", "output_layer_norm"],
          ]
        : [
            "encoder",
            ["self.query", "self.key", "self.value", "output.dense"],
            ["intermediate.dense", "output.dense"],
            ["attention.output.LayerNorm", "output.LayerNorm"],
          ];
    const at = `${base}.layer.${layer}`;
    for (const name of attention) dense(`${at}.attention.${name}`, SIZE, SIZE);
    dense(`${at}.${feedForward[0]}`, SIZE, INNER);
    dense(`${at}.${feedForward[1]}`, INNER, SIZE);
    for (const name of norms) norm(`${at}.${name}`, SIZE);
  }
  return weights;
}

/** The model's files, by name. */
export function tinyEncoder(family = "roberta", { seed = 1, config = {} } = {}) {
  const tokenizer = family === "roberta" ? byteTokenizer() : wordPieceTokenizer();
  const described = configOf(family, Object.keys(tokenizer.model.vocab).length);
  return {
    "config.json": JSON.stringify({ ...described, ...config }),
    "tokenizer.json": JSON.stringify({ version: "1.0", ...tokenizer }),
    "tokenizer_config.json": JSON.stringify({ do_lower_case: false }),
    "model.safetensors": encodeSafetensors(weightsOf(family, described, seed), {}),
  };
}

export function writeTinyEncoder(folder, family, options) {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(tinyEncoder(family, options)))
    writeFileSync(join(folder, name), content);
  return folder;
}
