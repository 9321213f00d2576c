import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type FinishedTrial, Guide } from "../../src/python/optuna/guide.js";
import { kill } from "../../workers/trial/descendants.js";
import { scratch, startSweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { lacks, printed, project } from "./support.js";

const START = `
import json, os, sys, time, optuna
def note(*words):
    print(*words, file=open(os.environ["NOTES"], "a"))
def show(study, *more):
    trials = [[t.number, t.state.name, t.params, t.values, t.intermediate_values, t.user_attrs] for t in study.trials]
    print("=" + json.dumps([trials, *more]))
`;

describe.skipIf(lacks("optuna"))("an Optuna script", () => {
  test("has its trials in its storage by their numbers, and keeps them when an argument asks for more", async () => {
    const { sweep, python, notes } = project({
      "tune.py": `${START}
def objective(trial):
    time.sleep(2 if trial.number == 0 else 0)
    note(trial.number)
    return trial.number + trial.suggest_float("x", 0, 0.5)
study = optuna.create_study(study_name="s", storage="sqlite:///s.db", load_if_exists=True)
study.optimize(objective, n_trials=int(sys.argv[2]))
show(study)
`,
      "look.py": `${START}show(optuna.load_study(study_name="s", storage="sqlite:///s.db"))`,
    });
    await sweep("run", "tune.py", "--workers", "2", "--", "--n-trials", "3");
    const [trials] = printed(await sweep("run", "tune.py", "--", "--n-trials", "4"));
    expect(notes().sort()).toEqual(["0", "1", "2", "3"]);
    expect(printed(await python("look.py"))).toEqual([trials]);
  });

  test("gets the very study that Optuna gives it, and gets it again with no training", async () => {
    const { sweep, python, notes, results } = project({
      "tune.py": `${START}
numbers = []
def objective(trial):
    note(os.getpid())
    numbers.append([trial.number, len(numbers)])
    kind = trial.suggest_categorical("kind", ["flat", "bowl"])
    x = trial.suggest_float("x", -2, 2) if kind == "bowl" else trial.suggest_int("height", 2, 8, step=2)
    trial.set_user_attr("square", x * x)
    trial.study.set_user_attr("last", trial.number)
    if trial.number == 1:
        raise KeyError("caught")
    if trial.number == 2:
        return float("nan")
    if trial.number == 3:
        trial.study.enqueue_trial({"kind": "flat", "height": 8})
    for step in range(3):
        trial.report(x * x + 1 / (step + 1), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return x * x

seen = []
def callback(study, trial):
    seen.append(trial.number)
    if trial.number == 9:
        study.stop()

sampler = optuna.samplers.TPESampler(seed=3, n_startup_trials=3, gamma=lambda count: 2)
study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
study.enqueue_trial({"kind": "bowl", "x": 1.5}, user_attrs={"by": "hand"})
study.optimize(objective, n_trials=3, catch=KeyError)
study.optimize(objective, timeout=600, callbacks=[callback])
show(study, seen, study.user_attrs, study.best_params, sys.argv, numbers)
`,
    });
    const theirs = printed(await python("tune.py", "--flag"));
    const first = await sweep("run", "tune.py", "--workers", "2", "--", "--flag");
    expect(printed(first)).toEqual(theirs);
    expect(first).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/one at a time, since tune.py:\d+ changes/),
    });
    expect(new Set(notes().slice(10)).size).toBe(10);

    const states = { COMPLETE: "completed", PRUNED: "pruned", FAIL: "failed" };
    const { trials } = await results("tune");
    expect(trials.map(({ state, params }) => [state, params])).toEqual(theirs[0].map((t) => [states[t[1]], t[2]]));
    expect(trials[4]).toMatchObject({ state: "pruned", steps: [{ step: 0, metrics: { value: 65 } }] });
    expect(trials[0].metrics).toEqual({ value: 2.25, square: 2.25 });
    expect(JSON.parse((await sweep("best", "--json")).stdout)[0].params).toEqual(theirs[3]);

    expect(printed(await sweep("run", "tune.py", "--", "--flag"))).toEqual(theirs);
    expect(notes()).toHaveLength(20);
  });

  test("resumes after an interrupt, and writes each trial once to its own storage", async () => {
    const { start, sweep, python, notes } = project({
      "tune.py": `${START}
import random
split = random.random()
def objective(trial):
    note(trial.number, os.getpid(), split, random.random())
    if open(os.environ["NOTES"]).read().count("\\n") == 3:
        time.sleep(100)
    return trial.suggest_float("x", 0, 1), trial.suggest_int("n", 1, 9)
study = optuna.create_study(storage="sqlite:///study.db", study_name="kept", directions=["minimize", "maximize"])
study.optimize(objective, n_trials=4)
show(study, split)
`,
      "read.py": `${START}\nshow(optuna.load_study(study_name="kept", storage="sqlite:///study.db"))`,
    });
    const { child, done } = start("run", "tune.py", "--workers", "1");
    await expect.poll(() => notes().length, { timeout: 100_000 }).toBe(3);
    child.kill("SIGINT");
    expect((await done).status).toBe(130);
    expect(kill(Number(notes()[2].split(" ")[1]), 0)).toBe(false);

    const [trials, split] = printed(await sweep("run", "tune.py", "--workers", "1"));
    const column = (at: number) => notes().map((line) => Number(line.split(" ")[at]));
    expect(column(0)).toEqual([0, 1, 2, 2, 3]);
    expect(new Set(column(2))).toEqual(new Set([split]));
    expect(new Set(column(3)).size).toBe(4);
    expect(printed(await python("read.py"))).toEqual([trials]);
  });

  test("runs with seeds on a remote worker, and raises what the objective does", async () => {
    const { env, sweep, results } = project({
      "tune.py": `${START}
from helper import objective
study = optuna.create_study(direction="maximize")
study.optimize(objective, n_trials=2)
def broken(trial):
    raise ZeroDivisionError("mine")
try:
    optuna.create_study().optimize(broken, n_trials=5)
except ZeroDivisionError as error:
    print("=" + json.dumps([study.best_value, str(error.__cause__), len(study.best_trial.user_attrs["model"])]))
`,
      "helper.py": `
import os
def objective(trial):
    trial.set_user_attr("model", os.urandom(100_000))
    return trial.suggest_categorical("x", [10]) + trial.number + int(os.environ["SWEEP_SEED"])
`,
    });
    const { url } = await startRedis();
    startSweep(["worker", "--redis", url, "--allow-commands"], {
      cwd: scratch(),
      env: { ...env, SWEEP_CACHE: scratch() },
    });
    const flags = ["--redis", url, "--set", "seeds=[1,2]", "--set", "retries=0"];
    const [best, cause, size] = printed(await sweep("run", "tune.py", ...flags));
    expect([best, size]).toEqual([12.5, 100_000]);
    expect(cause).toMatch(/in broken\n {4}raise ZeroDivisionError\("mine"\)/);
    const { trials } = await results();
    expect(trials.map(({ experiment, seed, state }) => `${experiment} ${seed} ${state}`)).toEqual([
      ...[1, 2, 1, 2].map((seed) => `default ${seed} completed`),
      "study-2 1 failed",
    ]);
  });

  test("finds the files that its trials saved, and keeps its trials when only their number changes", async () => {
    const script = (trials: number, power: number, end = "") => `${START}
N_TRIALS = ${trials}
def objective(trial):
    note(trial.number)
    os.makedirs("models", exist_ok=True)
    open(f"models/{trial.number}.txt", "w").write(f"model {trial.number}")
    return (trial.number - 1) ** ${power}
study = optuna.create_study()
study.optimize(objective, n_trials=N_TRIALS)
print("=" + json.dumps(open(f"models/{study.best_trial.number}.txt").read()))
${end}`;
    const { cwd, sweep, notes } = project();
    const run = (text: string) => {
      writeFileSync(join(cwd, "tune.py"), text);
      return sweep("run", "tune.py", "--workers", "1");
    };
    expect(printed(await run(script(2, 2)))).toBe("model 1");
    expect(readdirSync(join(cwd, "models"))).toEqual(["1.txt"]);
    await run(script(3, 2, "print('done')"));
    expect(notes()).toEqual(["0", "1", "2"]);
    expect(await run(script(1, 4))).toMatchObject({ stderr: expect.stringContaining("tune.py has changed") });
    expect(notes()).toEqual(["0", "1", "2", "0"]);
  });

  test("replaces an older file that a C library may open, and leaves the user's others alone", async () => {
    const { sweep } = project({
      "mine.pkl": "mine",
      "model.h5": "stale",
      "tune.py": `${START}
import ctypes
libc = ctypes.CDLL(None)
def objective(trial):
    open("mine.pkl", "w").write("new")
    os.write(libc.creat(b"model.h5", 0o644), b"new")
    return 1
optuna.create_study().optimize(objective, n_trials=1)
print("=" + json.dumps([os.read(libc.open(name, 0), 9).decode() for name in (b"mine.pkl", b"model.h5")]))
`,
    });
    expect(printed(await sweep("run", "tune.py"))).toEqual(["mine", "new"]);
  });

  test("gets what its trials appended, moved and replaced as Optuna would leave it", async () => {
    const { sweep } = project({
      "log.txt": "old\n",
      "model.txt": "stale",
      "tune.py": `${START}
shared = open("shared.txt", "w")
shared.write("head ")
open("own.txt", "w").write("head ")
def objective(trial):
    n = trial.number
    print(n, file=open("log.txt", "a"))
    shared.write(f"{n} ")
    header = "" if os.path.exists("rows") else "n\\n"
    open("rows", "a").write(f"{header}{n}\\n")
    if not os.path.exists("cache"):
        open("cache", "w").write("same")
    for name in ("model.txt", "tmp.txt"):
        open(name, "w").write(str(n))
    return abs(n - 1)
def keep(study, trial):
    open("own.txt", "a").write(f"{trial.number} ")
    if study.best_trial.number == trial.number:
        os.replace("tmp.txt", "best.txt")
optuna.create_study().optimize(objective, n_trials=3, callbacks=[keep])
shared.close()
unseen = os.popen("cat model.txt").read()
print("=" + json.dumps([unseen, *(open(name).read() for name in ("log.txt", "shared.txt", "own.txt", "rows", "cache", "best.txt"))]))
`,
    });
    const files = ["2", "old\n0\n1\n2\n", "head 0 1 2 ", "head 0 1 2 ", "n\n0\n1\n2\n", "same", "1"];
    expect(printed(await sweep("run", "tune.py", "--workers", "1"))).toEqual(files);
  });

  test("is refused a file that each trial rewrote after a look at it", async () => {
    const { sweep } = project({
      "tune.py": `${START}
def objective(trial):
    if not os.path.exists("best.json") or trial.number < json.load(open("best.json")):
        json.dump(trial.number, open("best.json", "w"))
    return trial.number
optuna.create_study().optimize(objective, n_trials=2)
print(open("best.json").read())
`,
    });
    const stderr = expect.stringContaining("error: the objective looks at best.json and then rewrites it");
    expect(await sweep("run", "tune.py", "--workers", "1")).toMatchObject({ status: 2, stderr });
  });

  test("runs a later study again when the results that it builds on have changed", async () => {
    const { cwd, sweep } = project({
      "data.txt": "1",
      "tune.py": `${START}
first = optuna.create_study()
first.optimize(lambda trial: float(open("data.txt").read()), timeout=0.001)
second = optuna.create_study()
second.optimize(lambda trial: 10 * first.best_value, n_trials=1)
print("=" + json.dumps(second.best_value))
`,
    });
    expect(printed(await sweep("run", "tune.py", "--workers", "1"))).toBe(10);
    writeFileSync(join(cwd, "data.txt"), "2");
    expect(printed(await sweep("run", "tune.py", "--workers", "1"))).toBe(20);
  });

  test("refuses by name, before anything trains, what it cannot honour", async () => {
    const { cwd, sweep, notes } = project();
    const refusal = async (code: string, ...flags: string[]) => {
      writeFileSync(join(cwd, "tune.py"), `${START}study = optuna.create_study()\n${code}`);
      const { status, stderr } = await sweep("run", "tune.py", ...flags);
      expect(status).toBe(2);
      return stderr;
    };
    expect(await refusal("study.ask()\nnote()")).toContain("error: study.ask() leaves");
    expect(await refusal("", "--set", "method=gp")).toContain("error: --set method=gp: the script decides");
    expect(await refusal("log = [sys.stdout]\ndef f(t): log.append(note())\nstudy.optimize(f)\nlog")).toMatch(
      /tune.py:10: the objective changes `log`, which cannot be sent/,
    );
    expect(notes()).toEqual([]);
  });

  test("tells a variable that hands results on from one that does not", async () => {
    const cases = {
      "+list": "scores = []\ndef f(t): scores.append(1)\nstudy.optimize(f)\nprint(scores)",
      "+helper": "best = {}\ndef keep(): best['a'] = 1\ndef f(t): keep()\nstudy.optimize(f)\nprint(best)",
      "+callback": "def f(t):\n global m\n m = 1\ndef c(s, t): print(m)\nstudy.optimize(f)",
      "+self": "class F:\n def __call__(self, t): self.model = 1\nf = F()\nstudy.optimize(f)\nprint(f.model)",
      "+closure": "def main():\n n = 0\n def f(t):\n  nonlocal n\n  n += 1\n study.optimize(f)\n print(n)\nmain()",
      "+argument": "def f(t, into): into.append(1)\nall = []\nstudy.optimize(lambda t: f(t, all))\nprint(all)",
      "+record": "best = 0\ndef f(t):\n global best\n best = max(best, 1)\nstudy.optimize(f)",
      "-cache": "cache = {}\ndef load():\n cache['a'] = 1\n return cache\ndef f(t): load()\nstudy.optimize(f)",
      "-local": "scores = []\ndef f(t):\n scores = []\n scores.append(1)\nstudy.optimize(f)\nprint(scores)",
      "-shadow": "def f(t):\n global m\n m = 1\ndef g(m): return m\nstudy.optimize(f)",
      "-method":
        "class F:\n def go(self): return self.m\n def __call__(self, t):\n  self.m = 1\n  self.go()\nstudy.optimize(F())",
    };
    const { python } = project({
      ...Object.fromEntries(Object.entries(cases).map(([name, code]) => [`cases/${name}.py`, code])),
      "main.py": `
import glob, json, pathlib, runpy, sys, types
sys.path.insert(0, ${JSON.stringify(join(import.meta.dirname, "../../python"))})
from sweep_hook.adapters.optuna_effects import Variables
found = {}
def optimize(objective):
    found[pathlib.Path(file).stem] = bool(Variables(objective).places)
    raise StopIteration
for file in glob.glob("cases/*.py"):
    try:
        runpy.run_path(file, {"study": types.SimpleNamespace(optimize=optimize)})
    except StopIteration:
        pass
print("=" + json.dumps(found))
`,
    });
    const expected = Object.keys(cases).map((name) => [name, name.startsWith("+")]);
    expect(printed(await python("main.py"))).toEqual(Object.fromEntries(expected));
  });
});

describe("our sampler and pruner for a study", () => {
  const minimize = [{ name: "value", goal: "minimize" as const }];

  test("learn a space that depends on earlier values, and find its best", () => {
    const guide = new Guide(minimize, 0);
    const finished: FinishedTrial[] = [];
    for (let number = 0; number < 40; number++) {
      const proposal = guide.propose(number);
      const { kind = number % 2, "a.x": x = 9, height = 5 } = proposal;
      if (number > 4) expect(Object.keys(proposal)).toEqual(["kind", kind === 0 ? "a.x" : "height"]);
      const params = [
        { name: "kind", value: kind, range: { choices: [0, 1] } },
        kind === 0
          ? { name: "a.x", value: x, range: { low: -10, high: 10 } }
          : { name: "height", value: height, range: { low: 5, high: 95, step: 10 } },
      ];
      finished.push({ number, state: "COMPLETE", params, values: [kind === 0 ? (x - 2) ** 2 : height], curve: [] });
      guide.learn(finished[number]);
    }
    expect(Math.min(...finished.map(({ values }) => values[0]))).toBeLessThan(0.01);
  });

  test("let the best third go on, at each rung before the last step", () => {
    const guide = new Guide([{ name: "value", goal: "maximize" }], 0);
    const learn = (top: number) =>
      guide.learn({
        number: top,
        state: "COMPLETE",
        params: [],
        values: [top],
        curve: [1, top, 0, ...Array(6).fill(0)],
      });
    for (const top of [2, 3]) learn(top);
    expect(guide.cuts()).toEqual([]);
    for (const top of [4, 5, 6]) learn(top);
    expect(guide.cuts()).toEqual([
      [1, -1],
      [3, -5],
    ]);
  });
});
