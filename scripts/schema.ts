// Writes sweep.schema.json from the schema that the loader checks files against.
import { writeFileSync } from "node:fs";
import { sweepJsonSchema } from "../src/spec/json-schema.js";

writeFileSync("sweep.schema.json", `${JSON.stringify(sweepJsonSchema(), null, 2)}\n`);
