// The whole of `sweep score`, start-up and reading included, on one document with many entities a side.
//   node dist/bench/score-entities.js [--entities 5000]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { writeDocuments } from "../src/coreference/corpus/write.js";
import { Random } from "../src/support/random.js";
import { CLI, folderWith } from "./support.js";

const { values: flags } = parseArgs({ options: { entities: { type: "string", default: "5000" } } });
const entities = Number(flags.entities);
const mentions = 5 * entities;
const random = new Random("score-entities");
const folder = folderWith();

/** Every word is a mention. The first words give each entity one, and `entityOf` places the rest. */
function write(name: string, entityOf: (word: number) => number): string {
  const clusters = Array.from({ length: entities }, (): [number, number][] => []);
  for (let word = 0; word < mentions; word++) clusters[word < entities ? word : entityOf(word)].push([word, word]);
  const sentences = Array.from({ length: entities }, () => ["a", "b", "c", "d", "e"]);
  writeFileSync(join(folder, name), writeDocuments([{ id: "large", sentences, clusters }], "conll"));
  return join(folder, name);
}

const truth = Array.from({ length: mentions }, () => random.below(entities));
const key = write("key", (word) => truth[word]);
// All but the first tangle every chain with every other, which is the hard case for CEAF's alignment.
const responses: Record<string, (word: number) => number> = {
  perfect: (word) => truth[word],
  "30% of mentions moved": (word) => (random.uniform() < 0.3 ? random.below(entities) : truth[word]),
  "each chain spilt into the next": (word) => (truth[word] + (word % 2)) % entities,
  random: () => random.below(entities),
};
const rows = Object.entries(responses).map(([response, entityOf]) => {
  const command = [CLI, "score", "--json", key, write("response", entityOf)];
  const started = performance.now();
  const { conll } = JSON.parse(execFileSync(process.execPath, command, { encoding: "utf8" }));
  const seconds = Number(((performance.now() - started) / 1000).toFixed(2));
  return { response, entities, mentions, conll: Number(conll.toFixed(2)), seconds };
});
console.table(rows);
