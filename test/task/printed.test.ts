import fc from "fast-check";
import { expect, test } from "vitest";
import { bestStep } from "../../src/task/protocol.js";
import { readNotices } from "../../workers/trial/notices.js";
import { Readout } from "../../workers/trial/readout.js";

async function read(...chunks: string[]) {
  const steps = new Map();
  let log = "";
  const claim = { step: (step) => steps.set(step.step, step), log: (text) => (log += text) };
  const readout = new Readout({ lastStep: 0, warn() {}, readers: undefined, hookFile: "", claim });
  for (const chunk of chunks) readout.printed("stdout", chunk);
  await readout.end();
  return { steps: [...steps.values()], notices: readNotices(readout.notices, { warn() {} }), log };
}

const MIXED =
  'loading\n{"step": 0, "loss": 2}\n[1]\n{oops}\n 50%\r{"loss": 1, "note": "é NaN"}\n{"name": "x"}\n{"loss": 3}';

test("lines that are JSON objects with numbers are steps, and the rest is the log", async () => {
  expect(await read(MIXED)).toEqual({
    steps: [0, 1, 2].map((step) => ({ step, metrics: { loss: [2, 1, 3][step] } })),
    notices: {},
    log: 'loading\n[1]\n{oops}\n 50%\r{"name": "x"}\n',
  });
  expect((await read(`\uFEFF${MIXED.slice(8).replaceAll("\n", "\r\n")}`)).steps).toEqual((await read(MIXED)).steps);
});

test("it makes no difference where the pipe cuts the output", async () => {
  const cuts = fc.uniqueArray(fc.nat(MIXED.length)).map((list) => [0, ...list.sort((a, b) => a - b)]);
  const property = fc.asyncProperty(cuts, async (list) => {
    expect(await read(...list.map((cut, index) => MIXED.slice(cut, list[index + 1])))).toEqual(await read(MIXED));
  });
  await fc.assert(property, { seed: 1 });
});

test("numbers that are not finite become null, and nested ones get dotted names", async () => {
  const { steps } = await read(
    '{"a": NaN, "b": -Infinity, "c": nan, "d": 1e999, "val": {"f1": 2}, "NaN": 1, "on": true}',
  );
  expect(steps[0].metrics).toEqual({ a: null, b: null, c: null, d: null, "val.f1": 2, NaN: 1 });
});

test("lines of one step add up", async () => {
  const { steps } = await read('{"step": 1, "train": 2}\n{"step": 1, "dev": 3}\n');
  expect(steps.at(-1)).toEqual({ step: 1, metrics: { train: 2, dev: 3 } });
});

test("a notice is no step", async () => {
  const { steps, notices } = await read(
    '{"sweep": "result", "metrics": {"a": 1, "b": NaN}}\n{"sweep": "mine", "a": 2}',
  );
  expect([notices, steps.length]).toEqual([{ result: { metrics: { a: 1, b: null } } }, 1]);
});

test("the result is the earliest best step, or the last one without a metric", () => {
  const steps = [null, 1, 5, 1, 5, 2].map((f1, step) => ({ step, metrics: { f1 } }));
  const best = (goal?) => bestStep(steps, goal && { name: "f1", goal }).step;
  expect([best("minimize"), best("maximize"), best()]).toEqual([1, 2, 5]);
});
