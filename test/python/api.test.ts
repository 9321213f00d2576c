import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lacks, printed, project } from "./support.js";

describe.skipIf(lacks("cloudpickle", "pandas", "pydantic"))("sweeprun", () => {
  test("gives a function its fold, and stops one that never reads it", async () => {
    const { python } = project({
      "main.py": `import json, sweeprun
run = lambda train, name: sweeprun.run(train, name=name, metric="loss", folds=2, workers=1)
losses = list(run(lambda config: config.get("fold", 9), "reads").trials["loss"])
try:
    run(lambda config: 1, "ignores")
except Exception as error:
    print("=" + json.dumps([losses, str(error)]))
`,
    });
    expect(printed(await python("main.py"))).toEqual([[0, 1], expect.stringContaining("never read its fold")]);
  });

  test("lets a function pickle the script's own classes, and knows generic ones again", async () => {
    const { python } = project({
      "main.py": `import multiprocessing, pickle, typing, pydantic, sweeprun
T = typing.TypeVar("T")
class Box(typing.Generic[T]):
    value = 2
class Settings(pydantic.BaseModel):
    x: int
def square(x):
    return x * x
def train(config):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return sum(pool.map(square, [Settings(**config).x, pickle.loads(pickle.dumps(Box())).value]))
print(f"={sweeprun.run(train, metric='loss', parameters={'x': 3}).best.metrics['loss']}")
`,
    });
    expect(printed(await python("main.py"))).toBe(13);
    expect((await python("main.py")).stderr).toContain("(1 reused, 0 new)");
  });

  test("runs a function, and trains only what is new or edited", async () => {
    const script = (centre: number, values: string, comment = "") => `${comment}
import json, os, random, sweeprun
from helper import scale

def make(centre):
    def train(config):
        print(config["x"], config["seed"], list(config), random.random(), file=open(os.environ["NOTES"], "a"))
        for epoch in (1, 2):
            yield {"loss": scale * (config["x"] - centre) ** 2 + 1 / epoch, "x": 5}
    return train

results = sweeprun.run(make(${centre}), metric="loss", seeds=[1, 2], parameters={"x": ${values}}, workers=1)
assert sweeprun.load("train").best == results.best
print("=" + json.dumps([results.best.params, results.best.metrics["loss"], list(results.trials), results.curves.shape]))
`;
    const { cwd, python, notes } = project({ "src/main.py": script(2, "[1.0, 2]"), "src/helper.py": "scale = 1" });
    const columns = ["id", "experiment", "state", "seed", "x", "loss", "metrics.x", "best_step", "seconds", "error"];
    expect(printed(await python("src/main.py"))).toEqual([{ x: 2 }, 0.5, columns, [8, 8]]);
    const trials = notes().map((line) => line.split(" "));
    expect(trials.map((words) => words.slice(0, 3).join(" "))).toEqual(
      ["1.0 1", "1.0 2", "2 1", "2 2"].map((start) => `${start} ['x']`),
    );
    expect(trials[0][3]).toBe(trials[2][3]);
    expect(trials[0][3]).not.toBe(trials[1][3]);

    writeFileSync(join(cwd, "src/main.py"), script(2, "[1.0, 2, 3]", "# moved\n"));
    expect((await python("src/main.py")).stderr).toContain("(4 reused, 2 new)");
    writeFileSync(join(cwd, "src/main.py"), script(3, "[3]"));
    expect((await python("src/main.py")).stderr).toContain("(0 reused, 2 new)");
    writeFileSync(join(cwd, "src/helper.py"), "scale = 20");
    expect((await python("src/main.py")).stderr).toContain("(0 reused, 2 new)");
  });

  test("names the keyword of a mistake, and brings back a traceback", async () => {
    const { python } = project({
      "toy.yaml": "command: [python, -c, \"print({'loss': ${param:x}})\"]\nmetric: loss\nparameters: {x: 1}",
      "main.py": `
import json, threading, sweeprun
lock = threading.Lock()
def train(config):
    try:
        return 1 / config["x"]
    except ZeroDivisionError as error:
        raise ValueError("no zero") from error

def mistake(function=train, **keywords):
    try:
        sweeprun.run(function, **keywords)
    except sweeprun.ArgumentError as error:
        return str(error)

found = [
    mistake(metrc="loss"),
    mistake(parameters={"x": {"min": 2, "max": 1}}),
    mistake(parameters={"x": [object]}),
    mistake(workers=-1),
    mistake("toy.yaml", run_cap="many"),
    mistake(lambda config: lock),
    sweeprun.run("toy.yaml", parameters={"x": [4, 3]}).best.params,
]
try:
    sweeprun.run(train, metric="loss", parameters={"x": [0, 2]}, retries=0)
except sweeprun.TrialError as error:
    found += [error.traceback, error.results.best.metrics]
print("=" + json.dumps(found))
`,
    });
    expect(printed(await python("main.py"))).toEqual([
      'metrc: there is no such keyword. Did you mean "metric"?',
      expect.stringMatching(/^parameters: x has min 2 and max 1/),
      expect.stringMatching(/^parameters: <class 'object'> cannot be stored/),
      "workers: It must be a whole number, 0 or more.",
      expect.stringMatching(/^run_cap: /),
      expect.stringMatching(/^train: it uses `lock`, which cannot be sent/),
      { x: 3 },
      expect.stringMatching(/line 6, in train\n {4}return 1 \/ config.*ZeroDivisionError.*ValueError: no zero$/s),
      { loss: 0.5 },
    ]);
  });

  test("loses nothing to an interrupt", async () => {
    const { startPython, python, notes, results } = project({
      "main.py": `
import os, time, sweeprun
def train(config):
    print(config["x"], file=open(os.environ["NOTES"], "a"))
    if open(os.environ["NOTES"]).read().split() == ["1", "2"]:
        time.sleep(100)
    return config["x"]
sweeprun.run(train, metric="loss", parameters={"x": [1, 2]}, workers=1)
`,
    });
    const { child, done } = startPython("main.py");
    await expect.poll(notes, { timeout: 60_000 }).toEqual(["1", "2"]);
    child.kill("SIGINT");
    expect((await done).stderr).toMatch(/Interrupted\. Finished trials are stored.*KeyboardInterrupt/s);
    expect((await results()).trials[0].state).toBe("completed");
    await python("main.py");
    expect(notes()).toEqual(["1", "2", "2"]);
  });

  test.skipIf(lacks("torch"))("a fingerprint follows the function and its values, and nothing else", async () => {
    const { python } = project({
      "main.py": `
import json, numpy, pandas, torch
from sweeprun._fingerprint import Fingerprint

CELL = """
import dataclasses, enum, functools
class Kind(enum.Enum):
    A = 1
@dataclasses.dataclass
class Settings:
    width: int = 8
    def double(self): return self.width * 2
names, array, frame = {"a", "b", "c"}, numpy.arange(3), pandas.DataFrame({"k": [10]})
tensor, settings = torch.ones(4), Settings()
def helper(n): return helper(n - 1) if n else Kind.A
def inner(config, extra, power=3): return helper(1), names, [array for _ in "x"], frame, tensor, settings.double()
train = functools.partial(inner, extra=70)
unused = 100
"""
kept = []
def fingerprint(old="", new=""):
    scope = {"__name__": "__main__", "numpy": numpy, "pandas": pandas, "torch": torch}
    exec(compile(CELL.replace(old, new, 1), f"cell{len(kept)}", "exec"), scope)
    kept.append(scope)
    return Fingerprint(scope["train"]).hexdigest()

harmless = [("", "\\n# note\\n"), ("100", "101"), ('"a", "b"', '"b", "a"')]
edits = [("A = 1", "A = 2"), ("= 8", "= 9"), ("* 2", "* 3"), ('"c"', '"d"'), ("(3)", "(4)"), ("[10]", "[11]"),
         ("ones", "zeros"), ("n - 1", "n - 2"), ("power=3", "power=4"), ("70", "71")]
first = fingerprint()
print("=" + json.dumps([[old for old, new in group if (fingerprint(old, new) == first) != same]
                        for group, same in ((harmless, True), (edits, False))]))
`,
    });
    expect(printed(await python("main.py"))).toEqual([[], []]);
  });
});
