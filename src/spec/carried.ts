// `${best:NAME.PARAMETER}`: a value that an experiment takes from the winner of an earlier one.
import { parameterAt } from "../scoring/parameters.js";
import { plain } from "../search/axis.js";
import { domainOf } from "../search/domain.js";
import type { Dimension, Space } from "../search/space.js";
import { InputError, suggestion } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import type { Params } from "../task/task.js";
import type { Experiment, TaskSpec } from "./spec.js";

/** A second `$` makes it text. */
const MACRO = /(?<!\$)\$\{best:([^{}]+)\}/g;

type Lookup = (experiment: string, parameter: string) => Json | undefined;

/** Names may have dots, so the longest one that fits is meant. Undefined for the name alone, which is a folder. */
function split(reference: string, names: string[]): [experiment: string, parameter: string] | undefined {
  const [name] = names.filter((one) => `${reference}.`.startsWith(`${one}.`)).sort((a, b) => b.length - a.length);
  if (name === reference || !reference.includes(".")) return undefined;
  const experiment = name ?? reference.split(".")[0];
  return [experiment, reference.slice(experiment.length + 1)];
}

/** A macro that is the whole text keeps its value's type. Undefined where the winner has no such parameter. */
function fill(value: Json, names: string[], lookUp: Lookup): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => fill(item, names, lookUp) ?? null);
  if (value && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fill(item, names, lookUp) ?? null]));
  }
  if (typeof value !== "string") return value;
  const [first] = value.matchAll(MACRO);
  const whole = first?.[0] === value && split(first[1], names);
  if (whole) return lookUp(...whole);
  return value.replace(MACRO, (macro, reference: string) => {
    const parts = split(reference, names);
    const found = parts ? plain(lookUp(...parts) ?? null) : macro;
    return typeof found === "string" ? found : JSON.stringify(found);
  });
}

/** A parameter that is left without a value is absent, as it was in the winner. */
function fillSpace(space: Space, names: string[], lookUp: Lookup): Space {
  const entries = Object.entries(space).flatMap(([name, entry]): [string, Space[string]][] => {
    if ("parameters" in entry) return [[name, { parameters: fillSpace(entry.parameters, names, lookUp) }]];
    if (!("values" in entry)) return [[name, entry]];
    const filled = entry.values.map((value) => fill(value, names, lookUp));
    if (filled.every((value, at) => canonicalJson(value) === canonicalJson(entry.values[at]))) return [[name, entry]];
    const values = [...new Map(filled.map((value) => [canonicalJson(value), value])).values()].filter(
      (value) => value !== undefined,
    );
    const dimension: Dimension = values.length === filled.length ? { ...entry, values } : { values };
    return values.length > 0 ? [[name, dimension]] : [];
  });
  return Object.fromEntries(entries);
}

/** The experiment with the values of the winners, which `winnerOf` gives by their experiments' names. */
export function withWinners(experiment: Experiment, all: Experiment[], winnerOf: (name: string) => Params): Experiment {
  const names = all.map(({ name }) => name);
  const written = experiment.carries?.written ?? experiment.space;
  return {
    ...experiment,
    space: fillSpace(written, names, (name, parameter) => parameterAt(winnerOf(name), parameter)),
  };
}

/**
 * Until the winners are known, each such value is one that the earlier experiment could give, so that the later one
 * can be checked before anything is trained.
 */
export function withStandIns(experiments: Experiment[], sweepTask: TaskSpec): Experiment[] {
  const names = experiments.map(({ name }) => name);
  const resolve = (experiment: Experiment): Experiment => {
    const from = new Set<string>();
    const refuse = (reference: string, reason: string): never => {
      throw new InputError(
        `${experiment.name} uses \${best:${reference}}, but ${reason}`.trim(),
        experiment.locate("after"),
      );
    };
    const task = experiment.task ?? sweepTask;
    fill(task.kind === "command" ? [task.command, task.env ?? {}] : [], names, (name, parameter) =>
      refuse(
        `${name}.${parameter}`,
        "it works only in a parameter's value. Give it to one, and write ${param:NAME} here.",
      ),
    );
    const space = fillSpace(experiment.space, names, (name, parameter) => {
      const reference = `${name}.${parameter}`;
      const earlier = experiments.find((other) => other.name === name && experiment.after?.includes(name));
      if (!earlier) return refuse(reference, `it needs after: ${name}, and an experiment of that name.`);
      if (earlier.objectives)
        refuse(reference, `${name} has several objectives, and so no one winner. Give it one metric.`);
      from.add(name);
      const { probes, parameters } = domainOf(resolve(earlier));
      const values = probes.map((params) => parameterAt(params, parameter));
      const known = parameters.map((axis) => axis.name);
      const value = values.find((one) => one !== undefined);
      return value === undefined
        ? refuse(reference, `${name} has no parameter ${parameter}. ${suggestion(parameter, known)}`)
        : value;
    });
    return from.size > 0
      ? { ...experiment, space, carries: { from: [...from], written: experiment.space } }
      : experiment;
  };
  return experiments.map(resolve);
}
