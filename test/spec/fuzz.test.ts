import { join } from "node:path";
import { expect, test } from "vitest";
import { Random } from "../../src/support/random.js";
import { scratch } from "../support/cli.js";
import { mutatedInput, tryInput } from "./mutations.js";

test("damaged sweep files load and search, or are refused with their place", () => {
  const file = join(scratch(), "sweep.yaml");
  const outcomes = Array.from({ length: Number(process.env.SWEEP_TEST_SEEDS ?? 500) }, (_, index) =>
    tryInput(mutatedInput(new Random("ci", index)), file),
  );
  expect(new Set(outcomes)).toEqual(new Set(["loaded", "refused"]));
});
