import { Parameters } from "../../tensor/parameters.js";
import type { Settings } from "../settings.js";
import { Encoder } from "./input/encoder.js";
import type { WordInputs } from "./input/lexicon.js";
import { LeeModel } from "./lee-model.js";
import type { Model } from "./model.js";
import { Multitask } from "./multitask.js";
import { SpanModel } from "./span-model.js";
import { TaggerModel } from "./tagger-model.js";

export interface BuiltModel {
  model: Model;
  parameters: Parameters;
}

export function buildModel(settings: Settings, inputs: WordInputs, seed: number): BuiltModel {
  const parameters = new Parameters(seed);
  const encoder = new Encoder(parameters, settings, inputs);
  const { genres } = inputs.lexicon;
  if (settings.model === "lee2017") return { model: new LeeModel(parameters, settings, encoder, genres), parameters };
  const multitask = settings.resolver ? new Multitask(parameters, settings, encoder, genres) : undefined;
  const Detector = settings.model === "span" ? SpanModel : TaggerModel;
  return { model: new Detector(parameters, settings, encoder, multitask), parameters };
}
