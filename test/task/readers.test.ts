// From what a trial prints to its steps, its result and its log.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { lastError } from "../../workers/trial/crash.js";
import { readNotices } from "../../workers/trial/notices.js";
import { Readout } from "../../workers/trial/readout.js";
import { resultOf } from "../../workers/trial/result.js";

/** `chunks` go to standard output, but for those given as `{stderr}`. */
async function read(chunks, { patterns = [], metric = undefined } = {}) {
  const seen = { sent: [], log: "", warnings: new Set() };
  const claim = { step: (step) => seen.sent.push(step), log: (text) => (seen.log += text) };
  const warn = (message) => seen.warnings.add(message);
  const readout = new Readout({ metric, lastStep: 0, warn, readers: { patterns }, hookFile: "/nowhere", claim });
  for (const chunk of [chunks].flat()) readout.printed(chunk.stderr ? "stderr" : "stdout", chunk.stderr ?? chunk);
  await readout.end();
  const steps = [...(readout.curve?.steps.values() ?? [])];
  const result = () => resultOf({ steps, ...readout.evidence }, { metric });
  return { ...seen, steps, notices: readNotices(readout.notices, { warn }), result };
}

const LOSS = { name: "loss", goal: "minimize" };
const losses = ({ steps }) => steps.map(({ step, metrics }) => [step, metrics.loss]);

describe("JSON lines", () => {
  const MIXED =
    'loading\n{"step": 0, "loss": 2}\n[1]\n{oops}\n 50%\r{"loss": 1, "note": "é NaN"}\n{"name": "x"}\n{"loss": 3}';

  test("that are objects with numbers are steps, and the rest is the log", async () => {
    const { steps, log } = await read(MIXED);
    expect(steps).toEqual([2, 1, 3].map((loss, step) => ({ step, metrics: { loss } })));
    expect(log).toBe('loading\n[1]\n{oops}\n 50%\r{"name": "x"}\n');
    expect((await read(`\uFEFF${MIXED.slice(8).replaceAll("\n", "\r\n")}`)).steps).toEqual(steps);
  });

  test("read the same wherever the pipe cuts them", async () => {
    const whole = await read(MIXED);
    const cuts = fc.uniqueArray(fc.nat(MIXED.length)).map((list) => [0, ...list.sort((a, b) => a - b)]);
    const property = fc.asyncProperty(cuts, async (list) => {
      const { steps, log } = await read(list.map((cut, index) => MIXED.slice(cut, list[index + 1])));
      expect([steps, log]).toEqual([whole.steps, whole.log]);
    });
    await fc.assert(property, { seed: 1 });
  });

  test("give null for a number that is not finite, and dotted names to nested ones", async () => {
    const line = '{"a": NaN, "b": -Infinity, "c": nan, "d": 1e999, "val": {"f1": 2}, "NaN": 1, "on": true}';
    expect((await read(line)).steps[0].metrics).toEqual({ a: null, b: null, c: null, d: null, "val.f1": 2, NaN: 1 });
  });

  test("of one step add up", async () => {
    const { sent } = await read(['{"step": 1, "train": 2}\n', '{"step": 1, "dev": 3}\n']);
    expect(sent.at(-1)).toEqual({ step: 1, metrics: { train: 2, dev: 3 } });
  });

  test("of one step cost in proportion to their number", async () => {
    const lines = Array.from({ length: 3000 }, (_, index) => `{"step": 1, "class_${index}": 0.5}\n`);
    const { sent, steps } = await read(lines);
    expect(Object.keys(steps[0].metrics)).toHaveLength(3000);
    expect(sent.reduce((sum, { metrics }) => sum + Object.keys(metrics).length, 0)).toBeLessThan(4 * 3000);
  });

  test("with a sweep key are notices", async () => {
    const text = '{"sweep": "result", "metrics": {"a": 1, "b": NaN}, "best_step": null}\n{"sweep": "mine", "a": 2}';
    const { steps, notices } = await read(text);
    expect([notices, steps.length]).toEqual([{ result: { metrics: { a: 1, b: null } } }, 1]);
  });

  test.each([
    ["tqdm's", "\r 50%|#####     | 1/2\r100%|##########| 2/2"],
    ["tqdm's without a total", "3it [00:00, 9.1it/s]"],
    ["Keras's", "\b\b\b\r2/2 \u001b[32m━━━━\u001b[0m 0s 5ms/step"],
  ])("are found after an open progress bar: %s", async (_name, bar) => {
    const seen = await read([bar, '{"step": 2, "loss": 0.1}\n']);
    expect([losses(seen), seen.log]).toEqual([[[2, 0.1]], bar]);
  });

  test("are not taken from the end of other text, or from standard error", async () => {
    expect((await read(['settings: {"loss": 1}\n', { stderr: '{"loss": 1}\n' }])).steps).toEqual([]);
  });

  test("keep within the limits on depth and on names, with a warning", async () => {
    const deep = `${'{"a":'.repeat(50_000)}1${"}".repeat(50_000)}\n`;
    const wide = JSON.stringify(Object.fromEntries(Array.from({ length: 20_000 }, (_, index) => [`m${index}`, 1])));
    const { steps, warnings } = await read([deep, `${wide}\n`, '{"loss": 1, "__proto__": 2}'], { metric: LOSS });
    expect(steps.map(({ metrics }) => Object.keys(metrics).length)).toEqual([10_000, 1]);
    expect([...warnings]).toEqual([expect.stringContaining("500 characters"), expect.stringContaining("10,000 names")]);
  });
});

describe("patterns", () => {
  test("read both streams, through colours and punctuation, and leave the log whole", async () => {
    const chunks = ["epoch 1 loss=0.5, acc\n", { stderr: "\u001b[1mepoch 3\u001b[0m loss=2.5e-1\n" }];
    const seen = await read(chunks, { patterns: ["epoch (?<step>\\d+) loss=(?<loss>\\S+)"] });
    expect(losses(seen).join(" ")).toBe("1,0.5 3,0.25");
    expect(seen.log).toBe(chunks[0] + chunks[1].stderr);
  });

  test("without a step join lines until a name comes again", async () => {
    const patterns = ["loss (?<loss>\\S+)", "f1 (?<f1>\\S+)"];
    const { result, warnings } = await read("loss 3\nf1 5\nloss 1\nf1 7\nloss 2\nf1 n/a\n", { patterns, metric: LOSS });
    expect(result()).toEqual({ metrics: { loss: 1, f1: 7 }, best_step: 2 });
    expect([...warnings]).toEqual([`a pattern's group "f1" matched text that is not a number`]);
  });

  test("that backtrack without end fail the trial", async () => {
    await expect(read(`${"1".repeat(80)}x\n`, { patterns: ["^(?<loss>(\\d+)+)$"] })).rejects.toThrow("Make it simpler");
  });
});

test("Python's dictionaries are read, unless JSON lines have the metric", async () => {
  const printed =
    "{'loss': np.float64(0.5), 'f1': tensor(2., device='cuda:0'), 'lr': '5e-05', 'name': \"it's\", 'size': (1, 2), 'x': nan, 'y': None}\n";
  expect((await read(printed)).steps[0].metrics).toEqual({ loss: 0.5, f1: 2, lr: 5e-5, x: null });
  expect((await read([printed, '{"loss": 7}'], { metric: LOSS })).result().metrics).toEqual({ loss: 7 });
});

describe("the result", () => {
  const lines = ["null", 1, 5, 1, 5, 2].map((f1, step) => `{"step": ${step}, "f1": ${f1}}\n`);

  test("is the earliest best step, or the last one without a metric", async () => {
    const best = async (goal?) => (await read(lines, { metric: goal && { name: "f1", goal } })).result().best_step;
    expect([await best("minimize"), await best("maximize"), await best()]).toEqual([1, 2, 5]);
  });

  test("is refused, with the names that did appear, when the metric never does", async () => {
    const { result } = await read('{"epoch": 1, "val/loss": 2}', { metric: { ...LOSS, name: "val_loss" } });
    expect(result).toThrow('It reported epoch, val/loss. Did you mean "val/loss"?');
  });
});

const traceback = (error: string, prefix = "") =>
  ["Traceback (most recent call last):", '  File "t.py", line 1', "    f()", error, ""].map((line) => prefix + line);

test.each([
  ["KeyError: 'lr'", [...traceback("KeyError: 'lr'"), "wandb: Find logs at: wandb/"]],
  ["my.Oops: second", [...traceback("OSError: first"), "During handling…", ...traceback("my.Oops: second")]],
  ["AssertionError", [...traceback("AssertionError"), "Exception ignored in: <f>", ...traceback("OSError: closed")]],
  ["OSError: full", [...traceback("OSError: full", "[rank1]: "), ...traceback("torch.errors.ChildFailedError: ")]],
  ["TypeError: x is null", ["TypeError: x is null", "    at f (t.js:1)", "Node.js v20"]],
  ["no data here", ["starting", "no data here", "wandb: Synced"]],
])("the last error is %s", (error, lines) => {
  expect(lastError({ stdout: "", stderr: lines.join("\n") })).toBe(error);
});
