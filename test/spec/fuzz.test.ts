import { join } from "node:path";
import { expect, test } from "vitest";
import { mutatedInput, tryInput } from "../../bench/spec/mutations.mjs";
import { createSearch } from "../../src/search/create.js";
import { domainOf } from "../../src/search/domain.js";
import { loadSpec } from "../../src/spec/load.js";
import { InputError } from "../../src/support/errors.js";
import { Random } from "../../src/support/random.js";
import { scratch } from "../support/cli.js";

test("damaged sweep files load and search, or are refused with their place", () => {
  const file = join(scratch(), "sweep.yaml");
  const modules = { loadSpec, createSearch, domainOf, InputError };
  const outcomes = Array.from({ length: 500 }, (_, index) =>
    tryInput(mutatedInput(new Random("ci", index)), file, modules),
  );
  expect(new Set(outcomes)).toEqual(new Set(["loaded", "refused"]));
});
