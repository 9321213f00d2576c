// Writes sweep.schema.json and docs/reference.md from the schema that the loader checks files against, and the commands.
import { readFileSync, writeFileSync } from "node:fs";
import { sweepJsonSchema } from "../src/spec/json-schema.js";
import { generatedReference, MARK } from "./reference.js";

writeFileSync("sweep.schema.json", `${JSON.stringify(sweepJsonSchema(), null, 2)}\n`);
const [byHand] = readFileSync("docs/reference.md", "utf8").split(MARK);
writeFileSync("docs/reference.md", byHand + MARK + (await generatedReference()));
