// Every kind of value, by every route into a program, against the real libraries.
import { describe, expect, test, vi } from "vitest";
import { loadSpec } from "../../src/spec/load.js";
import { goalOf } from "../../src/task/goals.js";
import { scratch } from "../support/cli.js";
import { lacks, runPython, startPython } from "./support.js";

vi.setConfig({ testTimeout: 300_000 });

const PARAMS = {
  on: true,
  off: false,
  nothing: null,
  widths: [1, -2],
  rates: [-1e-7, { $float: "inf" }],
  names: ["a b", "-c"],
  empty: [],
  small: 1e-7,
  negative: -2.5e-5,
  whole: { $float: 1 },
  batch_size: 32,
  high: { $float: "inf" },
  low: { $float: "-inf" },
  text: "-007, é",
  "optim.lr": 0.5,
  model: { depth: 2, bias: false },
};

/** `check` takes the values by dotted names, and compares their types too. */
const CHECK = `
    import json, os, sys
    inf = float("inf")
    EXPECTED = {"on": True, "off": False, "nothing": None, "widths": [1, -2], "rates": [-1e-7, inf], "names": ["a b", "-c"],
        "empty": [], "small": 1e-7, "negative": -2.5e-5, "whole": 1.0, "batch_size": 32, "high": inf, "low": -inf,
        "text": "-007, é", "optim.lr": 0.5, "model.depth": 2, "model.bias": False}
    FLAGS, LISTS = ("on", "off", "model.bias"), {"widths": int, "rates": float, "names": str, "empty": int}
    TYPES = {name: float if value is None else type(value) for name, value in EXPECTED.items()}
    def flat(values, prefix=""):
        return {k: v for name, value in values.items() for k, v in (
            flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}).items()}
    def check(route, values):
        got = {name.replace("__", "."): list(value) if isinstance(value, tuple) else value for name, value in flat(values).items()}
        wrong = {name: got.get(name, "absent") for name in EXPECTED if repr(got.get(name, "absent")) != repr(EXPECTED[name])}
        assert not wrong, (route, wrong)
        print(json.dumps({"step": 1, "loss": 1, route: 1}))`;

const PARSERS = `${CHECK}
    import argparse, click, jsonargparse, typer
    from typing import List, Optional
    def parse(route, flag, items, scalar, parser=None, spell=lambda name: name):
        parser = parser or argparse.ArgumentParser()
        for name, value in EXPECTED.items():
            options = flag(value) if name in FLAGS else items(LISTS[name]) if name in LISTS else scalar(TYPES[name])
            parser.add_argument("--" + spell(name), **options)
        values = parser.parse_args()
        check(route, values.as_dict() if hasattr(values, "as_dict") else vars(values))
    typed, many = lambda kind: dict(type=kind, default=kind(9)), lambda kind: dict(type=kind, nargs="*", default=[9])
    parse("bool", lambda value: dict(type=bool, default=not value), many, typed)
    parse("store_true", lambda value: dict(action="store_true", default=not value), many, typed, spell=lambda name: name.replace("_", "-"))
    parse("optional", lambda value: dict(action=argparse.BooleanOptionalAction, default=not value),
        lambda kind: dict(type=kind, action="append", default=[9]), typed)
    parse("untyped", lambda value: dict(default=not value), lambda kind: dict(default=[9]), lambda kind: dict(default=kind(9)))
    parse("own_types", lambda value: dict(type=lambda text: text == "yes"), lambda kind: dict(type=list), lambda kind: dict(type=kind, required=True))
    parse("jsonargparse", lambda value: dict(type=bool, default=not value), lambda kind: dict(type=List[kind], default=[kind(9)]),
        lambda kind: dict(type=Optional[kind], default=kind(9)), jsonargparse.ArgumentParser())
    def command(route, flag):
        options = [click.Option(["--" + name.replace("_", "-"), name.replace(".", "__")], **(flag(value) if name in FLAGS
            else dict(type=LISTS[name], multiple=True, default=[9]) if name in LISTS else typed(TYPES[name]))) for name, value in EXPECTED.items()]
        click.Command("train", params=options, callback=lambda **values: check(route, values)).main(standalone_mode=False)
    command("click_flag", lambda value: dict(is_flag=True, default=not value))
    command("click_bool", lambda value: dict(type=bool, default=not value))
    def main(on: bool = False, off: bool = True, nothing: Optional[float] = 9, widths: List[int] = [9], rates: List[float] = [9],
            names: List[str] = ["9"], empty: List[int] = [9], small: float = 9, negative: float = 9, whole: float = 9, batch_size: int = 9,
            high: float = 9, low: float = 9, text: str = "9", optim__lr: float = typer.Option(9, "--optim.lr"),
            model__depth: int = typer.Option(9, "--model.depth"), model__bias: bool = typer.Option(True, "--model.bias")):
        check("typer", {**locals(), "empty": empty or []})
    typer.run(main)`;

const HYDRA = `${CHECK}
    import hydra, omegaconf
    @hydra.main(config_path=".", config_name="c", version_base=None)
    def main(config): check("hydra", omegaconf.OmegaConf.to_container(config))
    main()`;
const DEFAULTS = {
  ...Object.fromEntries(Object.keys(PARAMS).map((name) => [name, 9])),
  optim: { lr: 9 },
  model: { depth: 9, bias: 9 },
};

const run = (script, macro, params = PARAMS, more = {}) =>
  runPython(script, { params, command: ["python", "train.py", macro], ...more });

describe("each kind of value arrives as itself", () => {
  const FORMS = ["${args}", "${args_no_equals}", "${args_no_boolean_flags}"];

  test.skipIf(lacks("click", "typer", "jsonargparse")).each(FORMS)("through the parsers, with %s", async (macro) => {
    expect(Object.keys((await run(PARSERS, macro)).metrics)).toEqual([
      ...[
        "loss",
        "bool",
        "store_true",
        "optional",
        "untyped",
        "own_types",
        "jsonargparse",
        "click_flag",
        "click_bool",
        "typer",
      ],
    ]);
  });

  test.skipIf(lacks("hydra")).each(["${args}", "${args_no_hyphens}", "${args_override_hydra}"])(
    "through Hydra, with %s",
    async (macro) => {
      const files = { "c.yaml": JSON.stringify({ ...DEFAULTS, "optim.lr": undefined }) };
      expect((await run(HYDRA, macro, PARAMS, { files })).metrics.hydra).toBe(1);
    },
  );

  test.skipIf(lacks("wandb"))("through wandb.config, JSON and the environment", async () => {
    const script = `${CHECK}
    check("json", json.loads(sys.argv[1]))
    check("environment", json.loads(os.environ["ALL"]))
    assert (float(os.environ["SMALL"]), float(os.environ["LOW"])) == (1e-7, -inf)
    import wandb
    config = wandb.init(config={"model": {"depth": 9, "kept": 1}, "model.bias": True}).config
    assert config.optim == {"lr": 0.5}
    config.update({"optim": {"lr": 9, "decay": 3}})
    assert (config["optim"], config.model["kept"], config["model.bias"]) == ({"lr": 0.5, "decay": 3}, 1, False)
    check("wandb", dict(config))`;
    const env = { ALL: "${args_json}", SMALL: "${param:small}", LOW: "${param:low}" };
    expect((await run(script, "${args_json}", PARAMS, { env })).metrics).toEqual({
      loss: 1,
      json: 1,
      environment: 1,
      wandb: 1,
    });
  });
});

describe.skipIf(lacks())("argparse", () => {
  test("keeps text for a program that wants it, and serves sub-commands, fixed counts and negative flags", async () => {
    const script = `
    import argparse
    parser = argparse.ArgumentParser()
    train = parser.add_subparsers().add_parser("train")
    train.add_argument("--amp")
    train.add_argument("--norm", choices=["none", "batch"])
    train.add_argument("--size", nargs=2, type=float)
    train.add_argument("--no-cuda", dest="cuda", action="store_false")
    train.add_argument("--normalize", action="store_false")
    train.add_argument("--no_amp", action="store_false")
    train.add_argument("-b", dest="batch", type=int)
    train.add_argument("--epochs", type=int)
    train.add_argument("--layers", nargs="+", type=int)
    train.add_argument("data")
    args = parser.parse_args()
    assert args.amp == "False"
    assert vars(args) == dict(amp=args.amp, norm=args.norm.lower(), size=[-1e-5, 2], cuda=False, normalize=False, no_amp=False, batch=32, epochs=3, layers=[1, 2], data="here"), args
    assert train.parse_args(["there"]).cuda
    print('{"loss": 1}')`;
    const params = {
      amp: false,
      norm: null,
      size: [-1e-5, 2],
      cuda: false,
      normalize: false,
      no_amp: true,
      batch: { $float: 32 },
      epoch: 3,
      layers: [1, 2],
    };
    await runPython(script, { params, command: ["python", "train.py", "train", "${args}", "here"] });
  });

  test("may not take a parameter for another option that begins alike", async () => {
    const script =
      'import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument("--lr_decay")\nparser.parse_args()';
    const trial = await startPython(script, { params: { lr: 1 }, command: ["python", "train.py", "${args}"] });
    expect((await trial.finished()).error).toContain("the parameter lr would be taken for --lr_decay");
  });
});

describe("a sweep file", () => {
  const load = (yaml: string, code = "") =>
    loadSpec(`${scratch({ "s.yaml": `program: t.py\n${yaml}`, "t.py": code })}/s.yaml`).experiments[0];

  test("gives Python's None and infinity for the bare words, unless the program has them in quotes", () => {
    const values = (code: string) => {
      const { space, typed } = load('parameters: {x: {value: [None, "None", inf, -.inf, .nan]}}', code);
      return typed({ x: space.x.values[0] }).x;
    };
    const floats = [{ $float: "-inf" }, { $float: "nan" }];
    expect(values('best = float("inf")')).toEqual([null, "None", { $float: "inf" }, ...floats]);
    expect(values("if x in ('None', 'inf'): pass")).toEqual(["None", "None", "inf", ...floats]);
  });

  test("takes the goal from the metric's name, or asks for it", () => {
    expect(load("metric: {name: val/acc, summary: last}").metric).toEqual({
      name: "val/acc",
      goal: "maximize",
      summary: "last",
    });
    expect(load("metric: {name: acc, goal: minimize}").metric.goal).toBe("minimize");
    expect(() => load("objectives: [{name: f1}, {name: size}]")).toThrow(/s\.yaml:2.*the metric size needs a goal/);
  });
});

test.each([
  [
    "maximize",
    "accuracy valAcc val_acc1 top5_accuracy F1 f1_score macroF1 AUROC roc_auc mAP@0.5 mAP50 mIoU val/IoU eval/mean_reward",
  ],
  [
    "maximize",
    "spearman r2 ndcg@10 rougeL exact_match log_likelihood neg_mean_squared_error Loss/accuracy rollout/ep_rew_mean",
  ],
  [
    "minimize",
    "loss val_loss Loss/val dice_loss loss_iou reward_loss RMSE top1_err error_rate wer ppl cross_entropy negative_log_likelihood",
  ],
  [
    undefined,
    "score value f size entropy accuracy_drop loss_std acc_at_best_loss neg_recall precision_error hp_metric time_to_accuracy",
  ],
  ["minimize", "1-acc 1-f1 100-val_acc jaccard_distance correlation_distance fpr_at_95_recall FPR@95recall dice/loss"],
  ["minimize", "distance_loss distance_error loss/mse loss@10"],
  ["maximize", "top-1-acc top1-acc rouge-1-f1 1-shot-acc f1-score recall_at_1_fpr precision@90recall in_dist_acc"],
  [
    undefined,
    "loss/dice train/loss/iou Loss/ssim losses/reward distance/jaccard reward/ctrl_cost val/1-acc -loss 1/loss",
  ],
  [undefined, "fallout_at_95_recall threshold_at_best_f1 fpr95_recall recall_miss_rate reward_distance"],
])("the goal is %s for %s", (goal, names) => {
  expect(names.split(" ").filter((name) => goalOf(name) !== goal)).toEqual([]);
});
