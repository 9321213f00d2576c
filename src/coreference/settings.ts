// The built-in task's parameters: their ranges, their defaults, and which of them matter to which model.
import { z } from "zod";
import { suggestion } from "../support/errors.js";
import { ParameterError, type Params } from "../task/task.js";

/** A number may stand in quotes. */
function number(mend: string, allowed: (value: number) => boolean): z.ZodType<number> {
  const unquoted = (value: unknown): unknown => (typeof value === "string" && value.trim() ? Number(value) : value);
  return z.preprocess(unquoted, z.number(mend).refine(allowed, mend));
}

function whole(least: number, most: number): z.ZodType<number> {
  const mend = `a whole number from ${least} to ${most}`;
  return number(mend, (value) => Number.isInteger(value) && value >= least && value <= most);
}

function choice<const Options extends readonly [string, ...string[]]>(...options: Options): z.ZodType<Options[number]> {
  return z.enum(options, `one of ${options.join(", ")}`);
}

const flag = z.boolean("true or false");
const positive = number("a number above 0", (value) => value > 0);
const fraction = number("a number from 0 up to, but not including, 1", (value) => value >= 0 && value < 1);
const threshold = number("a number between 0 and 1", (value) => value > 0 && value < 1);
const source = z.string("a name or a path").min(1, "a name or a path");
const optionalSource = z.preprocess((value) => (value === null ? "none" : value), source).default("none");

const MOST_LAYERS = 999;
const LAYERS_FORM = "a layer's number, a list of them, or a range such as 7-10";

function layersIn(value: unknown): unknown[] {
  const [, first, last] = (typeof value === "string" && /^(\d{1,3}) ?- ?(\d{1,3})$/.exec(value)) || [];
  if (first === undefined) return [value];
  const length = Number(last) - Number(first) + 1;
  return length > 0 ? Array.from({ length }, (_, index) => Number(first) + index) : [value];
}

const layerList = z.preprocess(
  (value) => [value].flat().flatMap(layersIn),
  z.array(number(LAYERS_FORM, Number.isInteger)).min(1, LAYERS_FORM),
);

const dataShape = {
  corpus: source.default("sample"),
  lenient: flag.default(false),
  vectors: optionalSource,
  extra_vectors: optionalSource,
  context: optionalSource,
  encoder: optionalSource,
  encoder_layers: layerList.optional(),
  speaker_names: flag.default(false),
};

const tuningShape = {
  tuned_layers: z.union([z.literal("all"), whole(0, MOST_LAYERS)], "a number of layers, or all").default(0),
  encoder_learning_rate: positive.default(2e-5),
};

const sharedShape = {
  model: choice("span", "tagger", "lee2017").default("span"),
  resolver: flag.default(false),
  vector_scale: positive.default(5),
  embedding_size: whole(0, 2048).optional(),
  char_filters: whole(1, 512).default(20),
  hidden: whole(1, 2048).default(100),
  input_dropout: fraction.default(0.3),
  dropout: fraction.default(0.3),
  epochs: whole(1, 10_000).default(10),
  patience: whole(0, 10_000).default(0),
  learning_rate: positive.default(0.002),
  schedule: choice("linear", "exponential").default("linear"),
  clip_norm: positive.default(5),
  window: whole(1, 100_000).default(300),
  // The number of threads decides the order of a product's sums, so it is the trial's to set and not the worker's.
  threads: whole(1, 256).default(1),
};

const mentionLossShape = {
  rho: fraction.default(0),
  w: number("a number above 0 and at most 1", (value) => value > 0 && value <= 1).default(1),
};

const scorerShape = { scorer_size: whole(1, 4096).default(150), sample_below: fraction.default(0) };

const spanShape = {
  width_embedding: flag.default(false),
  attention: flag.default(false),
  max_width: whole(0, 10_000).optional(),
};

const taggerShape = { beam: whole(1, 1024).default(4), tag_hidden: whole(0, 4096).default(0) };

const resolverShape = { candidate_size: whole(1, 4096).default(150), antecedents: whole(1, 1000).default(50) };

/** Trials from before a setting existed keep their ids, so long as it has its default. */
const LATER_DEFAULTS = {
  antecedents_from: "nearest",
  word_match: false,
  link_to: "mention",
  warmup: 0,
  weight_decay: 0,
  averaging: 0,
  entity_ratio: 0,
} as const;

const laterSharedShape = {
  warmup: fraction.default(LATER_DEFAULTS.warmup),
  weight_decay: fraction.default(LATER_DEFAULTS.weight_decay),
  averaging: fraction.default(LATER_DEFAULTS.averaging),
};

const laterResolverShape = {
  antecedents_from: choice("nearest", "document").default(LATER_DEFAULTS.antecedents_from),
  word_match: flag.default(LATER_DEFAULTS.word_match),
  link_to: choice("mention", "entity").default(LATER_DEFAULTS.link_to),
};

const ratioShape = {
  entity_ratio: fraction.default(LATER_DEFAULTS.entity_ratio),
  entity_ratio_weight: positive.default(0.5),
};

const capShape = { candidates_per_word: positive.default(0.4) };

const pruningShape = { train_tau: threshold.default(0.3), gold_candidates: flag.default(true) };

const DEFAULT_TAUS = Array.from({ length: 19 }, (_, index) => (index + 1) / 20);
const thresholds = z.array(threshold).min(1, "at least one threshold").max(1000, "at most 1000 thresholds");

const schema = z.object({
  ...dataShape,
  ...tuningShape,
  ...sharedShape,
  ...mentionLossShape,
  ...scorerShape,
  ...spanShape,
  ...taggerShape,
  ...resolverShape,
  ...laterSharedShape,
  ...laterResolverShape,
  ...ratioShape,
  ...capShape,
  ...pruningShape,
  tau: z.preprocess((value) => (Array.isArray(value) ? value : [value]), thresholds).default(DEFAULT_TAUS),
});

export type Settings = z.infer<typeof schema> & { embedding_size: number; max_width: number };

export type DataSettings = Pick<Settings, keyof typeof dataShape | "tuned_layers">;

/** Trials that agree on these read the same prepared files. */
export const DATA_KEYS = [...Object.keys(dataShape), "tuned_layers"] as (keyof DataSettings)[];

/** Lee et al.'s limit, which attention takes too unless it is given another. */
const LIMITED_WIDTH = 10;

export function resolveSettings(params: Params): Settings {
  const known = Object.keys(schema.shape);
  const unknown = Object.keys(params).find((key) => !known.includes(key));
  if (unknown) {
    throw new ParameterError(unknown, `the task has no parameter "${unknown}". ${suggestion(unknown, known)}`);
  }
  const { data, error } = schema.safeParse(params);
  if (error) {
    const key = String(error.issues[0].path[0]);
    throw new ParameterError(key, `${key} is ${JSON.stringify(params[key])}. It must be ${error.issues[0].message}.`);
  }
  const given = data.model === "lee2017" ? { ...data, resolver: true, attention: true, width_embedding: true } : data;
  const pretrained = [given.vectors, given.extra_vectors, given.context, given.encoder].some((name) => name !== "none");
  const settings = {
    ...given,
    embedding_size: given.embedding_size ?? (pretrained ? 0 : 100),
    max_width: given.max_width ?? (given.attention ? LIMITED_WIDTH : 0),
    tau: [...new Set(given.tau)].sort((a, b) => a - b),
  };
  checkTogether(settings);
  return settings;
}

function checkTogether({ model, rho, w, entity_ratio, attention, max_width }: Settings): void {
  if (entity_ratio > 0 && (model !== "span" || rho > 0 || w < 1)) {
    const reason =
      "it is a loss of the span scorer, in place of rho and w. Set `model: span`, and leave those two out.";
    throw new ParameterError("entity_ratio", `entity_ratio is ${entity_ratio}, but ${reason}`);
  }
  if (model === "tagger" && rho >= 0.25) {
    throw new ParameterError(
      "rho",
      `rho is ${rho}. The tagger needs it below 0.25, or "-" is no word's likeliest tag.`,
    );
  }
  if (model !== "tagger" && attention && !(max_width >= 1 && max_width <= 100)) {
    throw new ParameterError("max_width", `max_width is ${max_width}. Attention needs a limit from 1 to 100.`);
  }
}

/** The settings that change how this model trains, so that any other can differ and the trial is still reused. */
export function trainingSettings(settings: Settings): Params {
  const { model, resolver } = settings;
  const shapes = [
    sharedShape,
    settings.tuned_layers !== 0 && tuningShape,
    model !== "lee2017" && mentionLossShape,
    (model !== "tagger" || resolver) && scorerShape,
    model === "tagger" ? taggerShape : spanShape,
    resolver && resolverShape,
    laterSharedShape,
    resolver && laterResolverShape,
    settings.entity_ratio > 0 && ratioShape,
    resolver && model !== "tagger" && capShape,
    resolver && model === "span" && pruningShape,
  ];
  const keys = shapes.flatMap((shape) => (shape ? Object.keys(shape) : [])) as Exclude<
    keyof Settings,
    "encoder_layers"
  >[];
  const later: Params = LATER_DEFAULTS;
  return Object.fromEntries(keys.flatMap((key) => (settings[key] === later[key] ? [] : [[key, settings[key]]])));
}

export function hasThreshold({ model }: Settings): boolean {
  return model === "span";
}

/** The threshold at which epochs are compared. */
export function selectionThreshold({ resolver, train_tau }: Settings): number {
  return resolver ? train_tau : 0.5;
}

/** Raise the version with any change that moves a trial's numbers. training.native.test.ts holds it to that. */
export const IDENTITY = { kind: "mentions", version: 1 };
