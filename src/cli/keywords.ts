// The keywords of `sweeprun.run`: the flags of `sweep run`, and the keys of a sweep file. Each value comes as YAML.
import { Command, InvalidArgumentError, type Option } from "commander";
import { parse, parseDocument, type YAMLMap } from "yaml";
import { z } from "zod";
import type { RunOptions } from "../coordinator/options.js";
import { fileSchema } from "../spec/schema.js";
import { InputError, suggestion } from "../support/errors.js";
import { registerRun } from "./run.js";

/** It gives no results. */
const LEFT_OUT = "dry_run";

function flagsOfRun(): Map<string, Option> {
  const program = new Command();
  registerRun(program);
  const flags = new Map(program.commands[0].options.map((flag) => [flag.name().replaceAll("-", "_"), flag]));
  flags.delete(LEFT_OUT);
  return flags;
}

function flagValue(keyword: string, flag: Option, given: unknown): unknown {
  const refuse = (reason: string): never => {
    throw new InputError(reason, { file: keyword });
  };
  if (flag.isBoolean()) return typeof given === "boolean" ? given : refuse("It must be True or False.");
  const items = [given].flat();
  if (items.some((item) => typeof item !== "string" && typeof item !== "number"))
    refuse("It must be text or a number.");
  const texts = flag.flags.includes(",") ? [items.join()] : items.map(String);
  try {
    const value = texts.reduce<unknown>((earlier, text) => flag.parseArg?.(text, earlier) ?? text, undefined);
    return texts.length === 1 || Array.isArray(value) ? value : refuse("It takes one value.");
  } catch (error) {
    if (error instanceof InvalidArgumentError) refuse(error.message);
    throw error;
  }
}

export function readKeywords(keywords: Record<string, string>): { options: RunOptions; keys: Record<string, string> } {
  const flags = flagsOfRun();
  const known = [...Object.keys(fileSchema(z.unknown()).shape), ...flags.keys()];
  const unknown = Object.keys(keywords).find((keyword) => !known.includes(keyword));
  if (unknown) throw new InputError(`there is no such keyword. ${suggestion(unknown, known)}`, { file: unknown });
  const options = [...flags].flatMap(([keyword, flag]) => {
    const given = parse(keywords[keyword] ?? "null") ?? ((flag.envVar && process.env[flag.envVar]) || undefined);
    const value = given === undefined ? flag.defaultValue : flagValue(keyword, flag, given);
    return value === undefined ? [] : [[flag.attributeName(), value]];
  });
  const keys = Object.entries(keywords).filter(([keyword]) => !flags.has(keyword));
  return { options: Object.fromEntries(options), keys: Object.fromEntries(keys) };
}

/** Keys that are laid over a sweep file, as `--set` values. */
export function asOverrides({ parameters = "{}", ...settings }: Record<string, string>): string[] {
  const { items } = parseDocument(parameters).contents as YAMLMap.Parsed;
  if (!parameters.startsWith("{")) throw new InputError("It must be a dict.", { file: "parameters" });
  return [
    ...Object.entries(settings).map(([key, value]) => `${key}=${value}`),
    ...items.map(({ key, value }) => `${key}=${parameters.slice(value?.range[0], value?.range[1])}`),
  ];
}

/** The keyword that an error is about, if it is about one. */
export function keywordOf({ location, reason }: InputError, keywords: Record<string, string>): string | undefined {
  const place = location?.file ?? /--[\w-]+/.exec(reason)?.[0] ?? "";
  const [, overridden] = /^--set ([^=]+)=/.exec(place) ?? [];
  if (overridden) return Object.hasOwn(keywords, overridden) ? overridden : keywords.set ? "set" : "parameters";
  const keyword = /^--([\w-]+)/.exec(place)?.[1].replaceAll("-", "_") ?? place;
  return Object.hasOwn(keywords, keyword) ? keyword : undefined;
}
