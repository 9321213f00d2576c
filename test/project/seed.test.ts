import { describe, expect, test } from "vitest";
import { Guess } from "../../src/task/command/guess.js";
import { seedWay, withSeed } from "../../src/task/command/seed.js";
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
  [{ "t.py": 'os.environ.get("SEED")' }, "python t.py", "SEED python t.py"],
  [{ "t.py": "import wandb\nwandb.config.seed" }, "python t.py", "python t.py seed"],
  [{ "t.py": `${FLAG}\nos.environ["SWEEP_SEED"]` }, "python t.py", undefined],
  [{ "t.py": FLAG }, "python t.py -s ${seed}", undefined],
  [{ "t.py": `# ${FLAG}\nimport other`, "other.py": `if __name__ == "__main__": ${FLAG}` }, "python t.py", undefined],
])("the seed's way into %j under `%s`", (files, words, expected) => {
  const invocation = { command: words.split(" "), params: {} };
  const way = seedWay(new Guess(invocation, [], scratch(files)).program(), invocation);
  const seeded = way && withSeed(invocation, way, false);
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
