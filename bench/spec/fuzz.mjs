// Seeded fuzzing of the sweep-file reader: every input must load and search, or be refused with its place.
//   node bench/spec/fuzz.mjs [INPUTS] [SEED]
import { join } from "node:path";
import { createSearch } from "../../dist/src/search/create.js";
import { domainOf } from "../../dist/src/search/domain.js";
import { loadSpec } from "../../dist/src/spec/load.js";
import { InputError } from "../../dist/src/support/errors.js";
import { Random } from "../../dist/src/support/random.js";
import { folderWith } from "../support.mjs";
import { mutatedInput, tryInput } from "./mutations.mjs";

const [inputs = 100_000, seed = 0] = process.argv.slice(2).map(Number);
const folder = folderWith();
const modules = { loadSpec, createSearch, domainOf, InputError };
const counts = { loaded: 0, refused: 0, crashed: 0 };
for (let index = 0; index < inputs; index++) {
  const input = mutatedInput(new Random("sweep file", seed, index));
  try {
    counts[tryInput(input, join(folder, "sweep.yaml"), modules)]++;
  } catch (error) {
    if (counts.crashed++ < 5) console.error(`Input ${index}, --set ${input.set}:\n${input.bytes}\n${error.stack}\n`);
  }
}
console.log(`${inputs} inputs: ${counts.loaded} loaded, ${counts.refused} refused cleanly, ${counts.crashed} crashed`);
process.exitCode = counts.crashed > 0 ? 1 : 0;
