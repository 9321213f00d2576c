import { expect, test } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";
import { runProgram } from "../../src/support/machine/programs.js";

test("a short fault run stores every trial once, as a run without faults does", { timeout: 300_000 }, async () => {
  const args = ["bench/fleet/faults.mjs", "--trials", "24", "--kills", "9", "--json"];
  expect(JSON.parse(await runProgram(process.execPath, args, { cwd: packageRoot }))).toMatchObject({
    faults: { worker: 2, trial: 2, coordinator: 2, redis: 2, "redis, with its data": 1, freeze: 1 },
    stored: 24,
    distinct: 24,
    equalToFaultFree: 24,
    orphans: 0,
    keysLeftInRedis: [],
    database: "ok",
  });
});
