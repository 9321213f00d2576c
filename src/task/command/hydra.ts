// What a Hydra program reads without naming it in an import or an argument: its configs, and their `_target_`s.
import { readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { globSync } from "tinyglobby";
import type { Json } from "../../support/json.js";
import type { Params } from "../task.js";
import type { Source } from "./imports.js";

const ENTRY =
  /\bhydra\.(main|compose|initialize)|\bhydra_runner\b|\bfrom hydra\S* import [^\n]*\b(main|compose|initialize)/;
const CONFIG_PATH =
  /(?:\bconfig_path["']?\s*[=:]|\b(?:hydra\.main|initialize)\((?=\s*["']))\s*(?:["']([^"'\n]*)["']\s*[,)}\n]|(None))?/g;
const FOLDER_FLAG = /^(--config-path|-cp|--config-dir|-cd)(?:=(.+))?$/;
const TARGET = /_target_["']?\s*(?::\s*str\s*=|[:=])\s*["']?([\p{L}\w.]+)/gu;
const DEFAULTS = /^defaults:.*(\r?\n([ \t#-].*)?$)*/m;
const USUAL_FOLDERS = ["conf", "config", "configs"];

export function usesHydra({ text }: Source): boolean {
  return ENTRY.test(text);
}

function foldersOf({ path, text }: Source, directory: string): string[] {
  const here = dirname(path);
  const paths = [...text.matchAll(CONFIG_PATH)];
  // Before version_base, the default was the script's own folder.
  if (paths.length === 0 && /hydra\.main\(\s*(\)|config_name)/.test(text))
    return /version_base/.test(text) ? [] : [here];
  const written = paths.flatMap(([, folder]) => (folder === undefined ? [] : resolve(here, folder)));
  const isComputed = paths.length === 0 || paths.some(([, folder, none]) => folder === undefined && !none);
  const usual = USUAL_FOLDERS.flatMap((name) => [here, dirname(here), directory].map((base) => join(base, name)));
  return isComputed ? [...written, ...usual.filter((path) => !relative(directory, path).startsWith(".."))] : written;
}

/** A sweep file among the configs is none of them, and an edit to it must not run every trial again. */
function isSweepFile({ text }: Source): boolean {
  return /^(parameters|experiments):/m.test(text) && /^(program|command|method):/m.test(text);
}

function yamlFiles(folder: string, pattern: string): Source[] {
  return globSync(`${pattern}.{yaml,yml}`, { cwd: folder, absolute: true })
    .map((path) => ({ path, text: readFileSync(path, "utf8") }))
    .filter((file) => !isSweepFile(file));
}

/** A folder that also holds the code holds its outputs too, so only the groups that are asked for count. */
function configsAmongCode(folder: string, overrides: string[]): Source[] {
  const files = yamlFiles(folder, "*");
  const groups = new Set(overrides.flatMap((word) => /^[+~]*([\w-]+)[/@=]/.exec(word)?.[1] ?? []));
  const addGroups = ({ text }: Source): void => {
    for (const [, name] of DEFAULTS.exec(text)?.[0].matchAll(/([\w-]+)(?=[/@:])/g) ?? []) groups.add(name);
  };
  files.forEach(addGroups);
  for (const group of groups) {
    const found = yamlFiles(join(folder, group), "**/*");
    found.forEach(addGroups);
    files.push(...found);
  }
  return files;
}

/** The parameters as overrides, with no value but a `_target_`'s, so that most configurations give the same list. */
export function overridesOf(params: Params): string[] {
  const targetsIn = (value: Json): string[] => JSON.stringify(value).match(TARGET) ?? [];
  return Object.entries(params).flatMap(([name, value]) => [`${name}=`, ...targetsIn({ [name]: value })]);
}

/** `words` are the command's, and the `overridesOf` its parameters. `modules` are dotted names. */
export function hydraInputs(
  code: Source[],
  words: string[],
  directory: string,
): { configs: string[]; modules: string[] } {
  const entries = code.filter(usesHydra);
  const given = words.flatMap((word, index) => {
    const [, flag, folder = words[index + 1]] = FOLDER_FLAG.exec(word) ?? [];
    if (!flag || !folder) return [];
    return /-cd|-dir/.test(flag) ? resolve(directory, folder) : entries.map(({ path }) => resolve(path, "..", folder));
  });
  const folders = new Set([...entries.flatMap((entry) => foldersOf(entry, directory)), ...given]);
  const configs = [...folders].flatMap((folder) =>
    entries.some(({ path }) => path.startsWith(join(folder, "/")))
      ? configsAmongCode(folder, words)
      : yamlFiles(folder, "**/*"),
  );
  const texts = [...words, ...[...configs, ...code].map(({ text }) => text)];
  const modules = new Set(texts.flatMap((text) => [...text.matchAll(TARGET)].map(([, name]) => name)));
  return { configs: configs.map(({ path }) => path), modules: [...modules] };
}
