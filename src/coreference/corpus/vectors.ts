// From the `vectors` parameter to the vectors of a corpus's words.

import { existsSync } from "node:fs";
import { basename } from "node:path";
import { InputError, suggestion } from "../../support/errors.js";
import { resolveUserPath } from "../../support/files/paths.js";
import { warning } from "../../support/messages.js";
import { isFolder } from "./files.js";
import { GLOVE, provideGlove } from "./vectors/glove.js";
import { readPackedVectors } from "./vectors/packed.js";
import { readTextVectors, type VectorTable } from "./vectors/text.js";

export interface WordVectors extends VectorTable {
  name: string;
  credit?: string;
}

/** Refuses a source that cannot be right. Fetches nothing. */
export function checkVectors(source: string, directory: string): void {
  const path = resolveUserPath(source, directory);
  if (source === GLOVE.name || (existsSync(path) && !isFolder(path))) return;
  const names = /[/\\]/.test(source) ? "" : ` ${suggestion(source, [GLOVE.name])}`;
  throw new InputError(`there are no word vectors "${source}": ${path} is not a file.${names}`);
}

/** A word that the source lacks takes the vector of its lower-cased form, or is left out. Values are as given. */
export async function loadVectors(
  source: string,
  vocabulary: Set<string>,
  options: { directory: string; notify(message: string): void },
  expectMost = true,
): Promise<WordVectors> {
  checkVectors(source, options.directory);
  const wanted = new Set([...vocabulary].flatMap((word) => [word, word.toLowerCase()]));
  const isGlove = source === GLOVE.name;
  const table = isGlove
    ? readPackedVectors(await provideGlove(options.notify), wanted)
    : await readTextVectors(resolveUserPath(source, options.directory), wanted);

  const vectors = new Map<string, Float32Array>();
  for (const word of vocabulary) {
    const vector = table.vectors.get(word) ?? table.vectors.get(word.toLowerCase());
    if (vector) vectors.set(word, vector);
  }
  if (expectMost && 2 * vectors.size < vocabulary.size) {
    options.notify(warning(`${source} has vectors for only ${vectors.size} of the corpus's ${vocabulary.size} words.`));
  }
  return { dimension: table.dimension, vectors, name: basename(source), ...(isGlove && { credit: GLOVE.credit }) };
}
