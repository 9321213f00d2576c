// The kernels' own source and the code that drives them, on the emulated card.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createTask } from "../../src/coreference/task.js";
import { type Block, Pool } from "../../src/tensor/backends/cuda/card/pool.js";
import { scratch } from "../support/cli.js";
import { emulator, runEmulated, SLOW } from "./support.js";

describe.skipIf(!emulator)("on the emulated card", SLOW, () => {
  test("the contract holds", async () => {
    expect(await runEmulated(["--test-reporter=tap", "contract.mjs"])).toMatch(/# pass \d{3}\n# fail 0/);
  });

  test("every model, at its real sizes, has the CPU's loss and gradients and decodes alike", async () => {
    expect(await runEmulated(["--test-reporter=tap", "models.mjs"])).toMatch(/# pass 12\n# fail 0/);
  });

  test.each([
    [{ resolver: true, sample_below: 0.02 }, 300],
    [{ model: "tagger", resolver: true }, 300],
    [{ model: "lee2017" }, 250],
  ])("a step of %j reads back twice and has under %i launches, and memory is flat", async (params, launches) => {
    const task = createTask({ directory: ".", notify() {} });
    const { inputs, payload } = await task.prepare({ ...params, corpus: "sample:8", epochs: 3 });
    const folder = scratch();
    for (const { name, path } of inputs) symlinkSync(path, join(folder, name));
    const printed = await runEmulated(["count.mjs", JSON.stringify({ folder, params: payload })], {
      EMULATED_IDLE: "1",
    });
    const { steps, held, used } = JSON.parse(printed);
    expect(new Set(steps.map(({ readBacks }) => readBacks))).toEqual(new Set([2]));
    expect(Math.max(...steps.map((step) => step.launches))).toBeLessThan(launches);
    expect([held[2], used[2]]).toEqual([held[0], used[0]]);
  });
});

test("the pool never gives out a byte twice, and needs no new memory once all is back", () => {
  const moves = fc.array(
    fc.record({ bytes: fc.integer({ min: 0, max: 50 * 2 ** 20 }), give: fc.option(fc.nat(), { freq: 2 }) }),
  );
  const holds = (list) => {
    const slabs = new Map<number, number>();
    let next = 2 ** 40;
    const allocate = (bytes: number) => {
      slabs.set(next, bytes);
      next += bytes;
      return next - bytes;
    };
    const pool = new Pool({ allocate, free: (address) => slabs.delete(address) });
    const taken: Block[] = [];
    for (const { bytes, give } of list) {
      if (give !== null && taken.length > 0) pool.give(taken.splice(give % taken.length, 1)[0]);
      const block = pool.take(bytes) as Block;
      const end = block.address + block.bytes;
      expect([block.address % 256, block.bytes >= bytes]).toEqual([0, true]);
      expect(taken.filter((other) => other.address < end && block.address < other.address + other.bytes)).toEqual([]);
      taken.push(block);
      for (const { address, bytes } of taken)
        expect([...slabs].some(([at, size]) => at <= address && address + bytes <= at + size)).toBe(true);
    }
    for (const block of taken) pool.give(block);
    const before = next;
    if (slabs.size > 0) pool.take(Math.max(...slabs.values()));
    expect(next).toBe(before);
  };
  fc.assert(fc.property(moves, holds), { seed: 1 });
});
