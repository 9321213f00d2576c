// Which of the numbers that a trial reported is its score, and which stand beside it.
import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isOutdated } from "../../src/task/command/outdated.js";
import { stopsExperiment } from "../../src/task/misfit.js";
import { Readout } from "../../workers/trial/readout.js";
import { resultOf } from "../../workers/trial/result.js";
import { scratch, sweep } from "../support/cli.js";

const text = (lines) => lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");

/** One attempt that `printed` some lines and `logged` others through the hook, after the `earlier` values of acc. */
async function score({ printed = [], logged = [], files = {}, earlier = [], patterns = [], ...rule }) {
  const metric = { name: "acc", goal: "maximize", ...rule };
  const folder = scratch({ "hook.jsonl": text(logged), "old.csv": "epoch,acc\n1,99\n" });
  utimesSync(join(folder, "old.csv"), 0, 0);
  const before = earlier.map(([step, acc]) => ({ step, metrics: { acc } }));
  const readout = new Readout({
    ...{ metric, earlier: before, lastStep: before.at(-1)?.step ?? 0, readers: { patterns }, folders: [folder] },
    ...{ hookFile: join(folder, "hook.jsonl"), claim: { step() {}, log() {} }, warn() {} },
  });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  readout.printed("stdout", text(printed));
  await readout.end();
  const merged = new Map([...before, ...(readout.curve?.steps.values() ?? [])].map((step) => [step.step, step]));
  const steps = [...merged.values()].sort((a, b) => a.step - b.step);
  return {
    ...resultOf({ steps, ...readout.evidence }, { metric }),
    curve: steps.flatMap(({ metrics }) => metrics.acc ?? []),
  };
}

const acc = async (attempt) => (await score(attempt)).metrics.acc;
const lines = (values, more = {}) => values.map((acc, index) => ({ step: index + 1, acc, ...more }));
const logs = (source, values, more = {}) =>
  values.map((acc, step) => ({
    source,
    ...(source === "wandb" ? { commit: true } : { step }),
    metrics: { acc },
    ...more,
  }));
const defined = (name, ...kinds) => ({ note: "aggregates", value: { name, kinds } });

describe("the rule", () => {
  test.each([
    ["tensorboard", undefined, 9],
    ["csv", undefined, 9],
    ["wandb", undefined, 5],
    ["mlflow", undefined, 5],
    ["wandb", "best", 9],
    ["tensorboard", "last", 5],
    ["mlflow", "mean", 6],
  ])("for %s with summary %s gives %i", async (source, summary, value) => {
    expect(await acc({ logged: logs(source, [4, 9, 5]), summary })).toBe(value);
  });

  test("is define_metric's, unless the sweep file has one", async () => {
    const values = logs("wandb", [4, 9, 5]);
    const by = (definition, more = {}) => score({ logged: [definition, ...values], ...more });
    expect(await by(defined("a*", "max"))).toMatchObject({ metrics: { acc: 9, "acc.max": 9 }, best_step: 1 });
    expect((await by(defined("acc", "min", "max"))).metrics.acc).toBe(9);
    expect((await by(defined("acc", "mean"))).metrics.acc).toBe(6);
    expect((await by(defined("acc", "max"), { summary: "last" })).metrics.acc).toBe(5);
    expect((await by(defined("acc", "min", "max"), { name: "acc.min" })).metrics["acc.min"]).toBe(4);
  });

  test("is the last value for a running mean, and for a program that prints what it logs to wandb", async () => {
    expect((await score({ printed: [{ running_acc: 1 }, { running_acc: 0.5 }], name: "running_acc" })).metrics).toEqual(
      { running_acc: 0.5 },
    );
    expect(await acc({ printed: lines([9, 5]), logged: logs("wandb", [9, 5]) })).toBe(5);
  });

  test("does not pass over a last value that is not finite", async () => {
    await expect(score({ logged: logs("wandb", [9, null]) })).rejects.toThrow("at its last step");
    await expect(score({ printed: lines([9, null, 9]), summary: "mean" })).rejects.toThrow("at some step");
  });
});

describe("never decides", () => {
  test("a placeholder", async () => {
    expect(await acc({ printed: lines([-1, 3, 2]), goal: "minimize" })).toBe(2);
    expect(await acc({ printed: lines([-1, -3, 2]), goal: "maximize" })).toBe(2);
    const losses = [0, 3, 2].map((loss) => ({ loss }));
    expect((await score({ printed: losses, name: "loss", goal: "minimize" })).metrics.loss).toBe(2);
  });

  test.each([
    ["val_loss", [0, 0, 3, 0, 0, 4], 3],
    ["val_mae", [0, 3, 2], 2],
    ["val_mae", [-1, -1, 3, -1, 2], 2],
    ["regret", [0, 0, 1, 2], 0],
    ["val_loss", [2, 0, 1], 0],
    ["val_error", [0, 3, 0], 0],
    ["reward", [-1, 1, -1], -1],
  ])("placeholders: %s of %j gives %i", async (name, values, best) => {
    const printed = values.map((value) => ({ [name]: value }));
    expect((await score({ printed, name, goal: "minimize" })).metrics[name]).toBe(best);
  });

  const epochs = (values) => values.map((acc, epoch) => ({ epoch, acc }));
  const patterns = ["cc: (?<acc>\\d+)"];
  test.each([
    ["lines of text", { printed: ["train Acc: 8", "val Acc: 4", "train Acc: 9", "val Acc: 5"], patterns }],
    ["lines beside plain ones", { printed: ["Training acc: 8", "acc: 4", "Training acc: 9", "acc: 5"], patterns }],
    ["folds", { printed: ["Fold 0 acc: 9", "Fold 1 acc: 1", "Mean acc: 5"], patterns }],
    ["a CSV file", { files: { "train_log.csv": "epoch,acc\n1,8\n2,9", "val_results.csv": "acc\n5" } }],
    [
      "folders",
      { logged: [9, 5].flatMap((acc) => logs("tensorboard", [4, acc], { split: acc > 5 ? "train" : "val" })) },
    ],
    [
      "batches",
      { printed: epochs([4, 5]).flatMap((line) => [...[0, 1].map((batch) => ({ ...line, batch, acc: 9 })), line]) },
    ],
  ])("the scores of training or of a part: %s", async (_name, attempt) => {
    expect(await acc(attempt)).toBe(5);
  });

  test("the training's score, where the only other is the test's", async () => {
    const epoch = ["train acc: 9", "test acc: 5"];
    await expect(score({ printed: [...epoch, ...epoch], patterns })).rejects.toThrow("train_acc, test_acc");
    expect((await score({ printed: ["train acc: 8", ...epoch], patterns })).metrics).toMatchObject({
      acc: 9,
      test_acc: 5,
    });
  });

  test.each([
    ["a script's name", { printed: ["train.py acc: 4", "val acc: 3", "train.py acc: 9"], patterns }],
    [
      "a line with a path",
      { printed: ["acc: 4", "acc: 8, saved in train/", "acc: 5", "runs/train/a acc: 9"], patterns },
    ],
    ["a phase with its own count", { printed: [...epochs([1, 2, 3]), { finetune_epoch: 1, acc: 9 }] }],
    ["a log beside another set's score", { files: { "train.csv": "epoch,acc\n1,8\n2,9", "eval_ood.csv": "acc\n4" } }],
    ["a second phase", { printed: [...epochs([1, 2]), { acc: 3 }, { acc: 9 }] }],
    ["scores within an epoch", { printed: [0, 1, 2, 2].map((epoch, iter) => ({ epoch, iter, acc: 6 + iter })) }],
    ["scores that all have a batch", { printed: [4, 9, 5].map((acc, batch) => ({ epoch: 0, batch, acc })) }],
    ["a log of the training", { files: { "train_log.csv": "epoch,acc\n1,8\n2,9" } }],
  ])("yet %s can", async (_name, attempt) => {
    expect(await acc(attempt)).toBe(9);
  });

  test.each([
    [
      "the last epoch again",
      { printed: ["{'acc': 4, 'epoch': 1.0}", "{'acc': 5, 'epoch': 2.0}", "{'acc': 9, 'epoch': 2.0}"] },
    ],
    ["the last step again", { printed: [...lines([4, 5]), { step: 2, acc: 9 }] }],
    ["two lines", { printed: [...epochs([3, 5, 4]), { acc: 9 }, { acc: 8 }] }],
    ["a labelled line", { printed: [...lines([4, 5]), { split: "test", acc: 9 }] }],
    [
      "the training split",
      {
        printed: [
          { phase: "train", acc: 9 },
          { phase: "val", acc: 5 },
        ],
      },
    ],
    ["a line without the others' step", { printed: [...lines([4, 5]), { acc: 9 }] }],
    [
      "a line that a pattern fits too",
      { printed: ["val acc=4", "val acc=5", "Test acc=9"], patterns: ["acc=(?<acc>\\d+)"] },
    ],
    ["a scalar at step 0", { logged: [...logs("tensorboard", [4, 5]), ...logs("tensorboard", [9])] }],
    ["a run for the test", { logged: [...logs("wandb", [4, 5], { run: "a" }), ...logs("wandb", [9], { run: "b" })] }],
  ])("a closing score: %s", async (_name, attempt) => {
    expect(await acc(attempt)).toBe(5);
  });
});

test.each([
  ["dataset", "train", "val"],
  ["type", "Training", "eval"],
  ["loader", "test_set", undefined],
  ["is_train", true, false],
])("lines whose %s is %s are told from those where it is %s", async (key, other, own) => {
  const printed = [4, 5].flatMap((acc, step) => [
    { step, [key]: other, acc: 9 - step },
    { step, [key]: own, acc },
  ]);
  const name = other === "test_set" ? "test_acc" : "train_acc";
  expect(await score({ printed })).toMatchObject({ metrics: { acc: 5, [name]: 8 }, curve: [4, 5] });
  expect((await score({ printed, name })).metrics[name]).toBe(9);
});

describe("a test score that is logged once, at the end", () => {
  const closing = { test_acc: 3, seconds: 60 };

  test("does not stand beside an earlier best step", async () => {
    const apart = { acc: 9, "last.acc": 5, "last.test_acc": 3, seconds: 60 };
    expect((await score({ printed: [...lines([9, 5]), closing] })).metrics).toEqual(apart);
    const logged = [...logs("tensorboard", [9, 5]), { source: "tensorboard", step: 0, metrics: closing }];
    expect((await score({ logged })).metrics).toEqual(apart);
  });

  test("stands beside the last step", async () => {
    expect((await score({ printed: [...lines([4, 5]), closing] })).metrics).toMatchObject({
      acc: 5,
      test_acc: 3,
      "last.test_acc": 3,
    });
    expect((await score({ printed: [...lines([9, 5]), closing], summary: "last" })).metrics).toEqual({
      acc: 5,
      ...closing,
    });
  });

  test("stands beside the best step if its line says that it tested that model", async () => {
    const { metrics } = await score({ printed: [...lines([4, 9, 5]), { acc: 9, test_acc: 3 }] });
    expect(metrics).toMatchObject({ acc: 9, test_acc: 3 });
  });

  test("is not one that came with the best step", async () => {
    expect((await score({ printed: [{ acc: 9, test_acc: 3 }, { acc: 5 }] })).metrics).toEqual({ acc: 9, test_acc: 3 });
  });
});

describe("several runs", () => {
  const epochs = (values) => values.map((acc, epoch) => ({ epoch, acc }));
  const FOLDS = [
    ["steps that start again", { printed: [...lines([1, 8]), ...lines([3, 4])] }],
    ["epochs that start again", { printed: [...epochs([1, 8]), ...epochs([3, 4])] }],
    [
      "folds",
      {
        printed: [
          { fold: 0, acc: 8 },
          { fold: 1, acc: 4 },
        ],
      },
    ],
    ...["seed", "split", "run_id", "data_seed"].map((key) => [
      `lines with a ${key}`,
      { printed: [8, 4].map((acc, index) => ({ [key]: index, acc })) },
    ]),
    ["classes", { printed: [1, 2].flatMap((step) => [8, 4].map((acc) => ({ step, class: `c${acc}`, acc }))) }],
    ["seeds whose steps count on", { printed: lines([1, 8, 3, 4]).map((line, at) => ({ ...line, seed: at >> 1 })) }],
    ["seeds in a CSV file", { files: { "1.csv": "epoch,seed,acc\n0,1,8\n0,2,4" } }],
    ["seeds in a pattern", { printed: ["1: 8", "2: 4"], patterns: ["(?<seed>\\d): (?<acc>\\d)"] }],
    ["wandb's runs", { logged: [...logs("wandb", [9, 8], { run: "a" }), ...logs("wandb", [9, 4], { run: "b" })] }],
    ["CSV files", { files: { "1.csv": "epoch,acc\n0,8", "2.csv": "epoch,acc\n0,4" } }],
  ];

  test.each(FOLDS)("as %s stop the experiment, until the file says how to join them", async (_name, attempt) => {
    const { message } = await score(attempt).catch((error) => error);
    expect([message, stopsExperiment(message)]).toEqual([expect.stringContaining('"acc" in 2 runs'), true]);
    expect([await acc({ ...attempt, summary: "mean" }), await acc({ ...attempt, summary: "last" })]).toEqual([6, 4]);
  });

  test("give way to the value that sums them up", async () => {
    expect(await acc({ printed: [{ fold: 0, acc: 8 }, { fold: 1, acc: 4 }, { acc: 5 }] })).toBe(5);
    expect(await acc({ logged: [8, 4, 6].flatMap((value, run) => logs("wandb", [value], { run })) })).toBe(6);
  });

  test("by class give way to the lines for all classes, wherever those stand", async () => {
    const classes = (step) => [9, 1].map((acc) => ({ step, seed: 7, class: `c${acc}`, acc }));
    const [first, second] = lines([5, 4], { seed: 7 });
    expect((await score({ printed: [first, ...classes(1), second, ...classes(2)] })).curve).toEqual([5, 4]);
    expect((await score({ printed: [...classes(1), first, ...classes(2), second] })).curve).toEqual([5, 4]);
    expect(await acc({ printed: [...classes(1), { step: 1, class: "macro avg", acc: 6 }] })).toBe(6);
  });

  test("are not lines with a label that never changes, or that is new at each step", async () => {
    const printed = [...lines([4, 5], { seed: 7, name: "test", job: "train" }), { acc: 9, test_acc: 3 }];
    expect((await score({ printed })).metrics).toMatchObject({ acc: 5, "last.test_acc": 3 });
    expect(await acc({ printed: [4, 9, 5].map((acc, episode) => ({ episode, seed: 100 + episode, acc })) })).toBe(9);
  });

  test.each([
    ["restart", [0, 0, 1, 1]],
    ["dataset", ["pretrain", "pretrain", "target", "target"]],
    ["schedule", ["warmup", "warmup", "train", "train"]],
    ["status", ["training", "training", "tuning", "tuning"]],
  ])("are not the phases that %s names", async (key, labels) => {
    const printed = lines([1, 2, 9, 3]).map((line, at) => ({ ...line, [key]: labels[at] }));
    expect((await score({ printed })).curve).toEqual([1, 2, 9, 3]);
  });

  test("are not steps that are counted within each epoch, or that are said twice", async () => {
    expect((await score({ printed: [...lines([1, 8], { epoch: 0 }), ...lines([3, 4], { epoch: 1 })] })).curve).toEqual([
      1, 8, 3, 4,
    ]);
    expect((await score({ printed: [...lines([1, 8]), ...lines([1, 8])] })).curve).toEqual([1, 8]);
  });
});

test("of several ranks that print, the lowest that has the metric makes the curve", async () => {
  const own = [
    [2, 9],
    [1, 5],
    [2, 9],
    [1, 4],
  ].map(([rank, acc]) => ({ rank, stream: "stdout", line: JSON.stringify({ acc }) }));
  const logged = own.map((value) => ({ note: "printed", value }));
  expect((await score({ logged, printed: own.map(({ line }) => line) })).curve).toEqual([5, 4]);
  const labelled = [
    [1, 9],
    [0, 5],
    [0, 4],
    [1, 9],
  ].map(([rank, acc]) => ({ rank, acc }));
  expect((await score({ printed: labelled })).curve).toEqual([5, 4]);
});

describe("a CSV file that the program wrote", () => {
  test.each([
    "epoch,step,loss,acc\n0,9,1,\n0,9,,7\n1,19,2,\n1,19,,5\n",
    '\uFEFF"epoch","loss","acc"\r\n0,1,7\r\n1,2,5',
    "epoch; loss; acc\n0; 1; 7\n\n1; 2; 5\n2; 3",
  ])("is read: %j", async (content) => {
    expect(await score({ files: { "metrics.csv": content } })).toMatchObject({
      metrics: { acc: 7, loss: 1 },
      curve: [7, 5],
    });
  });

  const OLD = "epoch,acc\n1,9.0\n2,8\n";
  test.each([
    ["appends steps", OLD, "printf '1,4\\n2,5\\n' >> log.csv", 5],
    ["appends a header too", OLD, "printf 'acc,epoch\\n5,1\\n' >> log.csv", 5],
    ["appends one row", "lr,acc\n1,9\n", "echo 2,5 >> log.csv", 5],
    ["writes the old rows out again", OLD, "old=$(sed s/9.0/9/ log.csv); printf '%s\\n3,5\\n' \"$old\" > log.csv", 5],
    ["writes it anew, and goes further", OLD, "printf 'epoch,acc\\n1,9.0\\n2,8\\n3,5\\n' > log.csv", 9],
  ])("has only its own rows if it %s", async (_name, old, script, value) => {
    const cwd = scratch({ "s.yaml": "command: [sh, t.sh]\nmetric: acc", "log.csv": old, "t.sh": script });
    await sweep(["run", "s.yaml"], { cwd });
    expect(JSON.parse((await sweep(["export"], { cwd })).stdout)).toMatchObject([{ metrics: { acc: value } }]);
  });

  test("is not read if its rows may be examples", async () => {
    await expect(score({ files: { "predictions.csv": "id,acc\n1,0\n2,1\n" } })).rejects.toThrow("no metrics");
    expect(await acc({ files: { "scores.csv": "f1,acc\n1,2\n" } })).toBe(2);
  });
});

test("a number in quotes is named as the cause", async () => {
  for (const attempt of [{ printed: [{ acc: "0.91" }] }, { logged: [{ note: "quoted", value: "0.91" }] }]) {
    await expect(score(attempt)).rejects.toThrow('gave "acc" as the text "0.91", in quotes');
  }
});

describe("after a resume", () => {
  const earlier = [
    [0, 10],
    [1, 90],
    [2, 30],
  ];

  test.each(["wandb", "tensorboard", "mlflow"])("%s counts from 0 again, and the curve goes on", async (source) => {
    const logged = [defined("acc", "max"), ...logs(source, [40, 50])];
    expect(await score({ earlier, logged })).toMatchObject({ metrics: { acc: 90 }, curve: [10, 90, 30, 40, 50] });
  });

  test("steps that are reported again replace the earlier ones", async () => {
    expect((await score({ earlier, logged: logs("tensorboard", [10, 90, 31, 40]) })).curve).toEqual([10, 90, 31, 40]);
    expect(
      (
        await score({
          earlier,
          printed: [
            { step: 2, acc: 31 },
            { step: 3, acc: 40 },
          ],
        })
      ).curve,
    ).toEqual([10, 90, 31, 40]);
    const exact = [
      [1, 1 / 3],
      [2, 1 / 7],
    ];
    expect((await score({ earlier: exact, printed: [{ acc: 1 / 7 }, { acc: 1 }] })).curve).toEqual([1 / 3, 1 / 7, 1]);
  });

  test("another metric at an earlier step erases nothing", async () => {
    const logged = [
      { source: "tensorboard", step: 1, metrics: { lr: 1 } },
      { source: "tensorboard", step: 3, metrics: { acc: 40 } },
    ];
    expect((await score({ earlier, logged })).curve).toEqual([10, 90, 30, 40]);
  });
});

test.each([
  [false, "print(1)", { x: false }, [9, 5]],
  [false, "import wandb", {}, [5, 9]],
  [true, "import wandb", {}, [9, 5]],
  [false, 'wandb.define_metric("acc", summary="max")', {}, [9, 5]],
  [true, "wandb.config.optim", { "optim.lr": 1 }, [9]],
  [true, 'p.add_argument("--x", type=bool)', { x: false }, [9]],
  [false, 'p.add_argument("--x", type=bool)', { x: true }, [9]],
  [false, 'p.add_argument("--x", type=str2bool)\np.add_argument("--y", type=bool)', { x: false }, [9]],
  [true, 'p.add_argument("--a-b")\np.parse_known_args()', { a_b: 1 }, [9]],
])("whether a stored trial must run again is %s, for %j with %j and the curve %j", (expected, code, params, values) => {
  const steps = values.map((acc, step) => ({ step, metrics: { acc } }));
  const result = { metrics: { acc: 9 }, best_step: values.indexOf(9) };
  const stored = { params, steps, result, metric: { name: "acc", goal: "maximize" } };
  expect(isOutdated({ ...stored, training: { command: ["train", "${args}"] } }, [code])).toBe(expected);
  expect(isOutdated({ ...stored, params: { x: 1 }, training: { command: ["train"] } }, [""])).toBe(true);
});
