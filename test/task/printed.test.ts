import fc from "fast-check";
import { expect, test } from "vitest";
import { PrintedReader } from "../../workers/trial/printed.js";
import { bestResult } from "../../workers/trial/verdict.js";

function read(...chunks: string[]) {
  const seen = { steps: [], notices: [], log: "" };
  const reader = new PrintedReader({
    step: (step) => seen.steps.push(step),
    notice: (notice) => seen.notices.push(notice),
    log: (text) => {
      seen.log += text;
    },
  });
  for (const chunk of chunks) reader.write(chunk);
  reader.end();
  return seen;
}

const MIXED =
  'loading\n{"step": 0, "loss": 2}\n[1]\n{oops}\n 50%\r{"loss": 1, "note": "é NaN"}\n{"name": "x"}\n{"loss": 3}';

test("lines that are JSON objects with numbers are steps, and the rest is the log", () => {
  expect(read(MIXED)).toEqual({
    steps: [0, 1, 2].map((step) => ({ step, metrics: { loss: [2, 1, 3][step] } })),
    notices: [],
    log: 'loading\n[1]\n{oops}\n 50%\r{"name": "x"}\n',
  });
  expect(read(`\uFEFF${MIXED.slice(8).replaceAll("\n", "\r\n")}`).steps).toEqual(read(MIXED).steps);
});

test("it makes no difference where the pipe cuts the output", () => {
  const cuts = fc.uniqueArray(fc.nat(MIXED.length)).map((list) => [0, ...list.sort((a, b) => a - b)]);
  const property = fc.property(cuts, (list) => {
    expect(read(...list.map((cut, index) => MIXED.slice(cut, list[index + 1])))).toEqual(read(MIXED));
  });
  fc.assert(property, { seed: 1 });
});

test("numbers that are not finite become null, and nested ones get dotted names", () => {
  const { steps } = read('{"a": NaN, "b": -Infinity, "c": nan, "d": 1e999, "val": {"f1": 2}, "NaN": 1, "on": true}');
  expect(steps[0].metrics).toEqual({ a: null, b: null, c: null, d: null, "val.f1": 2, NaN: 1 });
});

test("lines of one step add up", () => {
  const { steps } = read('{"step": 1, "train": 2}\n{"step": 1, "dev": 3}\n');
  expect(steps.at(-1)).toEqual({ step: 1, metrics: { train: 2, dev: 3 } });
});

test("a notice is no step", () => {
  const { steps, notices } = read('{"sweep": "result", "metrics": {"a": 1, "b": NaN}}\n{"sweep": "mine", "a": 2}');
  expect([notices, steps.length]).toEqual([[{ sweep: "result", metrics: { a: 1, b: null } }], 1]);
});

test("the result is the earliest best step, or the last one without a metric", () => {
  const steps = [null, 1, 5, 1, 5, 2].map((f1, step) => ({ step, metrics: { f1 } }));
  const best = (goal?) => bestResult(steps, goal && { name: "f1", goal }, false).best_step;
  expect([best("minimize"), best("maximize"), best()]).toEqual([1, 2, 5]);
});
