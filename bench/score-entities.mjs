// The whole of `sweep score`, start-up and reading included, on one document with many entities a side.
//   node bench/score-entities.mjs [--entities 5000]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { writeDocuments } from "../dist/src/coreference/corpus/write.js";
import { packageRoot } from "../dist/src/support/machine/package.js";
import { Random } from "../dist/src/support/random.js";
import { folderWith } from "./support.mjs";

const { values: flags } = parseArgs({ options: { entities: { type: "string", default: "5000" } } });
const entities = Number(flags.entities);
const mentions = 5 * entities;
const random = new Random("score-entities");
const folder = folderWith();

/** Every word is a mention. The first words give each entity one, and `entityOf` places the rest. */
function write(name, entityOf) {
  const clusters = Array.from({ length: entities }, () => []);
  for (let word = 0; word < mentions; word++) clusters[word < entities ? word : entityOf(word)].push([word, word]);
  const sentences = Array.from({ length: entities }, () => ["a", "b", "c", "d", "e"]);
  writeFileSync(join(folder, name), writeDocuments([{ id: "large", sentences, clusters }], "conll"));
  return join(folder, name);
}

const truth = Array.from({ length: mentions }, () => random.below(entities));
const key = write("key", (word) => truth[word]);
// All but the first tangle every chain with every other, which is the hard case for CEAF's alignment.
const responses = {
  perfect: (word) => truth[word],
  "30% of mentions moved": (word) => (random.uniform() < 0.3 ? random.below(entities) : truth[word]),
  "each chain spilt into the next": (word) => (truth[word] + (word % 2)) % entities,
  random: () => random.below(entities),
};
const rows = Object.entries(responses).map(([response, entityOf]) => {
  const command = [join(packageRoot, "dist/src/cli/main.js"), "score", "--json", key, write("response", entityOf)];
  const started = performance.now();
  const { conll } = JSON.parse(execFileSync(process.execPath, command));
  const seconds = Number(((performance.now() - started) / 1000).toFixed(2));
  return { response, entities, mentions, conll: Number(conll.toFixed(2)), seconds };
});
console.table(rows);
