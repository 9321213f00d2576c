import { describe, expect, test } from "vitest";
import { Guess } from "../../src/task/command/guess.js";
import { wayOf, withRepeat } from "../../src/task/command/seed.js";
import { scratch } from "../support/cli.js";
import { lacks } from "../task/support.js";
import { project } from "./support.js";

const HYDRA = '@hydra.main(config_path="conf", config_name="main")\ndef main(cfg): pass';
const FLAG = 'p.add_argument("-s", "--random_seed", type=int)';

test.each([
  [{ "t.py": FLAG }, "python t.py ${args} --last", "python t.py ${args} --random_seed=${seed} --last"],
  [
    { "t.py": "import opts", "opts.py": '@click.option("--seed")' },
    "python t.py ${args_no_equals}",
    "python t.py ${args_no_equals} --seed ${seed}",
  ],
  [
    { "run.sh": 'exec python t.py "$@"', "t.py": 'flags.DEFINE_integer("seed", 0, "")' },
    "sh run.sh",
    "sh run.sh --seed=${seed}",
  ],
  [{ "t.py": "class A:\n    rng_seed: int = 0\ntyro.cli(A)" }, "python t.py", "python t.py --rng-seed=${seed}"],
  [
    { "t.py": HYDRA, "conf/main.yaml": "seed: null" },
    "python t.py ${args_append_hydra}",
    "python t.py ${args_append_hydra} seed=${seed}",
  ],
  [
    { "t.py": HYDRA, "conf/main.yaml": "defaults: [{train: a}]", "conf/train/a.yaml": "seed: 1" },
    "python t.py",
    "python t.py train.seed=${seed}",
  ],
  [{ "t.py": `p.add_argument("--random_state")\n${FLAG}` }, "python t.py", "python t.py --random_seed=${seed}"],
  [{ "t.py": HYDRA, "conf/main.yaml": "random_state: 0\nseed: 1" }, "python t.py", "python t.py seed=${seed}"],
  [
    {
      "t.py":
        'from u.seed import s; np.random.seed(0); g.manual_seed(self.seed); split(random_state=0); log["seed"] = 1',
    },
    "python t.py",
    undefined,
  ],
  [{ "t.py": 'os.environ.get("SEED")' }, "python t.py", "SEED python t.py"],
  [{ "t.py": "import wandb\nwandb.config.seed" }, "python t.py", "python t.py seed"],
  [{ "t.py": `${FLAG}\nos.environ["SWEEP_SEED"]` }, "python t.py", undefined],
  [{ "t.py": FLAG }, "python t.py -s ${seed}", undefined],
  [{ "t.py": `# ${FLAG}\nimport other`, "other.py": `if __name__ == "__main__": ${FLAG}` }, "python t.py", undefined],
])("the seed's way into %j under `%s`", (files, words, expected) => {
  const invocation = { command: words.split(" "), params: {} };
  const way = wayOf("seed", new Guess(invocation, [], scratch(files)).program(), invocation);
  const seeded = way && withRepeat(invocation, way, false);
  expect(
    seeded && [...Object.keys(seeded.env ?? {}), ...seeded.command, seeded.seedParameter ?? []].flat().join(" "),
  ).toBe(expected);
});

describe.skipIf(lacks())("a script with a --seed flag", () => {
  const script = `import argparse, json
p = argparse.ArgumentParser(); p.add_argument("--seed", type=int, default=42)
print(json.dumps({"loss": p.parse_args().seed}))`;

  test("gets the sweep file's seeds, and keeps its own where the file gives none", async () => {
    const toy = project({ "train.py": script }, "");
    expect((await toy.run()).losses).toEqual([42]);
    toy.configure("seeds: [1, 2]");
    expect((await toy.run()).losses).toEqual([1, 2]);
    toy.configure("seeds: [1, 2]\nparameters: {seed: 5}");
    await expect(toy.run()).rejects.toThrow("would not get the seeds");
  });
});

const SAY = 'import json\nsay = lambda loss: print(json.dumps({"loss": loss + 0}))\n';
const PARSER = "import argparse; p = argparse.ArgumentParser()\n";
/** By the package that it needs, programs that say the value of KEY. */
const READERS: [string, string, string, string?][] = [
  [
    "a flag beside --random_state",
    "json",
    `${PARSER}p.add_argument("--random_state", type=int); p.add_argument("--KEY", type=int, default=42); say(p.parse_args().KEY)`,
  ],
  ["a module that is a script too", "json", "import opts; say(opts.get().KEY)"],
  [
    "flags made from a file",
    "json",
    `${PARSER}for k, v in json.load(open("c.yaml")).items(): p.add_argument("--" + k, default=v)\nsay(p.parse_args().KEY)`,
  ],
  [
    "computed click options",
    "click",
    'import click\n@click.command()\n@click.option("--" + "KEY", default=42)\ndef main(**given): say(given["KEY"])\nmain()',
  ],
  [
    "OmegaConf.from_cli",
    "omegaconf",
    'from omegaconf import OmegaConf as O\nsay(O.merge(O.load("c.yaml"), O.from_cli()).KEY)',
  ],
  [
    "a Hydra dataclass",
    "hydra",
    `import dataclasses, hydra
@dataclasses.dataclass
class C:
    KEY: int = 42
hydra.core.config_store.ConfigStore.instance().store("config", C)
hydra.main(config_name="config", version_base=None)(lambda c: say(c.KEY))()`,
  ],
  [
    "an alias of wandb's config",
    "wandb",
    'import wandb\nc = wandb.init(mode="disabled", config={"KEY": 42}).config\nsay(c.KEY)',
  ],
];

describe.each([
  ["seed", "seeds: [1, 2]", [1, 2]],
  ["fold", "folds: 2", [0, 1]],
])("the %s", (key, settings, values) => {
  const programOf = (code: string, more = {}) => {
    const files = {
      "train.py": SAY + code,
      "c.yaml": '{"lr": 0.1, "KEY": 42}',
      "opts.py": `${PARSER}p.add_argument("--KEY", type=int, default=42)\nget = p.parse_args\nif __name__ == "__main__": get()`,
      ...more,
    };
    return project(
      Object.fromEntries(Object.entries(files).map(([name, text]) => [name, text.replaceAll("KEY", key)])),
      settings,
    );
  };

  for (const [name, needed, code] of READERS) {
    test.skipIf(lacks(needed))(`reaches ${name}`, async () => {
      expect((await programOf(code).run()).losses).toEqual(values);
    });
  }

  test.skipIf(lacks())("stops a program that reads its own from a file", async () => {
    const { losses } = await programOf('say(json.load(open("c.yaml"))["KEY"])').run();
    expect(losses[0]).toContain(`the ${key}s under "${key}s" do not reach the program. Put \${${key}} in the command`);
  });

  test.skipIf(lacks())("is left to code that no import shows", async () => {
    const hidden = { "hidden.py": `import os\nKEY = int(os.environ["SWEEP_${key.toUpperCase()}"])` };
    expect((await programOf('say(__import__("hidden").KEY)', hidden).run()).losses).toEqual(values);
  });
});

test("folds that can reach the program in no way are refused before it starts", async () => {
  const toy = project({ "t.sh": "echo $SWEEP_FOLDS" }, "folds: 3");
  await expect(toy.run()).rejects.toThrow("Put ${fold} in the command or in env");
});
