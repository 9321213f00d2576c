// A sweep whose parameters never reach its program stops, and one that reads them in any way does not.
import { expect, test, vi } from "vitest";
import { stopsExperiment } from "../../src/task/misfit.js";
import { scratch, sweep } from "../support/cli.js";
import { lacks, startPython } from "./support.js";

vi.setConfig({ testTimeout: 300_000 });

const KNOWN =
  'import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument("--fast", action="store_true")\n';
const CONFIG = 'import wandb\nconfig = wandb.init(mode="disabled", config={"size": 1}).config\n';

test.skipIf(lacks("wandb")).each([
  ["never given lr, fast. Add", "", []],
  [undefined, "", ["${param:lr}", "${param:fast}"]],
  ["never read lr, fast", "import json, random", ["${args}"]],
  [undefined, "import sys\nsys.argv[1]", ["${args}"]],
  ["never read lr,", `${KNOWN}args, rest = parser.parse_known_args()\nprint(rest)`, ["${args}"]],
  [undefined, `${KNOWN}args, rest = parser.parse_known_args()\nextra = " ".join(rest)`, ["${args}"]],
  ["never read lr,", `${KNOWN}rest = parser.parse_known_args()[1]\nprint("ignoring", " ".join(rest))`, ["${args}"]],
  ["never read lr,", `${KNOWN}parser.parse_known_args()\nimport sys\nprint(sys.argv)\nsys.argv[0]`, ["${args}"]],
  [undefined, "import sys\nprint(sys.argv[1])", ["${args}"]],
  [undefined, "import sys\nprint(len(sys.argv))", ["${args}"]],
  [undefined, `${KNOWN}parser.add_argument("--lr")\nparser.parse_args()`, ["${args_no_boolean_flags}"]],
  ["unrecognized arguments: --lr=1. Name each parameter", `${KNOWN}parser.parse_args()`, ["${args}"]],
  [undefined, `${CONFIG}if config.fast: config["lr"]`, []],
  ["never given lr. The program reads wandb.config", `${CONFIG}config.fast, config.get("rate")`, []],
  ["never given lr, fast", `${CONFIG}config.update({"depth": 2})`, []],
])("the error is %j for %j with %j", async (error, code, words) => {
  const settings = {
    params: { lr: 1, fast: false, label: "a" },
    decisive: ["lr", "fast"],
    command: ["python", "train.py", ...words],
  };
  if (code.includes("argparse")) delete settings.params.label;
  const outcome = await (await startPython(`${code}\nprint('{"loss": 1}')`, settings)).finished();
  expect([outcome.error, stopsExperiment(outcome.error)]).toEqual([
    error && expect.stringContaining(error),
    error !== undefined,
  ]);
});

test("the experiment stops after its first trials, names no winner, and stays stopped", async () => {
  const cwd = scratch({
    "s.yaml": "command: [sh, t.sh]\nmetric: loss\nparameters: {label: a, lr: [1, 2, 3, 4, 5, 6, 7, 8]}",
    "t.sh": `sleep 0.2; echo '{"loss": 1}'`,
  });
  for (const _run of [1, 2]) {
    const { status, stdout, stderr } = await sweep(["run", "s.yaml", "--workers", "1"], { cwd });
    expect([status, /^Best/m.test(stdout + stderr)]).toEqual([1, false]);
    expect(stdout + stderr).toContain('error: s was stopped, because the program was never given lr. Add "${args}"');
  }
  const trials = JSON.parse((await sweep(["export"], { cwd })).stdout);
  expect(trials.filter(({ state }) => state === "failed").length).toBeLessThan(4);
});
