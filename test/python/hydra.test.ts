import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lacks, project } from "./support.js";

const app = (body: string) => `
import os, hydra
from omegaconf import OmegaConf

@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(cfg):
    print(OmegaConf.to_container(cfg, resolve=True), file=open(os.environ["NOTES"], "a"))
    ${body}

main()
`;

describe.skipIf(lacks("hydra"))("a Hydra multirun", () => {
  test("runs the jobs that Hydra itself would, each in its own folder", async () => {
    const { cwd, sweep, python, notes, results } = project({
      "app.py": app("return cfg.model.size * cfg.x"),
      "conf/config.yaml": "defaults: [{model: a}, _self_]\nx: 0\nname: none\nseed: 0",
      "conf/model/a.yaml": "size: 1",
      "conf/model/b.yaml": "size: 10",
      "conf/model/skip.yaml": "size: 100",
    });
    const overrides = ["model=glob(*,exclude=skip)", "x=range(1.0,2.0)", "+list=[1,'2'],'${x}'", "name='a, ${seed}'"];
    const command = ["python", "app.py", "-m", ...overrides];
    const { status, stderr } = await sweep("run", "--", ...command);
    expect(status, stderr).toBe(0);
    const ours = notes().sort();
    await python(...command.slice(1));
    expect(notes().slice(4).sort()).toEqual(ours);

    const { sweep: record, trials } = await results();
    expect(record).toMatchObject({ name: "app", command: ["sweep", "run", "--", ...command] });
    expect(trials.map(({ params, metrics }) => `${params.model} ${metrics.value}`)).toEqual([
      "a 1",
      "a 1",
      "b 10",
      "b 10",
    ]);
    for (const { id } of trials) expect(existsSync(join(cwd, ".sweep/models", id, "hydra/.hydra"))).toBe(true);
  });

  test("keeps its trials when an override asks for more", async () => {
    const { sweep } = project({
      "app.py": app("return cfg.x"),
      "conf/config.yaml": "defaults: [{override hydra/sweeper: optuna}, _self_]\nx: 0",
    });
    const run = (count: number) =>
      sweep("run", "--", "python", "app.py", "-m", "x=interval(0,1)", `hydra.sweeper.n_trials=${count}`);
    await run(1);
    expect((await run(2)).stdout).toContain("(1 reused, 1 new)");
  });

  test("reads the Optuna sweeper's section, without the plugin", async () => {
    const { sweep, results } = project({
      "app.py": app("return cfg.x, cfg.z"),
      "conf/config.yaml": `
defaults: [{override hydra/sweeper: optuna}, {override hydra/sweeper/sampler: random}, _self_]
hydra:
  mode: MULTIRUN
  sweeper:
    direction: [minimize, maximize]
    study_name: both
    n_trials: 3
    sampler: {seed: 4}
    params:
      x: tag(log, interval(0.001, 0.01))
      y: choice(1, 2)
      z: range(7, 8)
      w: 5
x: 0
y: 0
z: 0
w: 0
`,
    });
    const { stderr } = await sweep("run", "--", "python", "app.py", "y=9");
    const { sweep: record, trials } = await results("both");
    expect(record.experiments[0].objectives?.map(({ goal }) => goal)).toEqual(["minimize", "maximize"]);
    expect(trials, stderr).toHaveLength(3);
    for (const { params, metrics } of trials) {
      expect(metrics).toEqual({ value_0: params.x, value_1: params.z });
      expect(params).toEqual({ x: expect.closeTo(0.0055, 2), z: expect.any(Number) });
    }
    expect(new Set(trials.map(({ params }) => params.z))).toEqual(new Set([7, 8]));
  });

  test("needs no value from main, and refuses by name what it cannot honour", async () => {
    const { sweep, notes } = project({
      "app.py": app("return cfg.x if cfg.x == 2 else None"),
      "conf/config.yaml": "x: 0",
    });
    const run = (...words: string[]) => sweep("run", "--", "python", "app.py", "-m", ...words);
    expect((await run("x=${hydra:job.num}")).stderr).toMatch(/error: \$\{hydra:job.num\}: a trial has no number/);
    expect((await run("hydra.sweeper._target_=a.AxSweeper")).stderr).toMatch(/error: hydra\/sweeper: .*AxSweeper/);
    expect((await run("x=1,2", "y=3")).stderr).toMatch(/Could not override 'y'.*error: the command failed/s);
    expect(notes()).toEqual([]);
    expect(await run("x=1,2")).toMatchObject({ status: 0, stderr: expect.stringContaining("Best: value 2") });
  });
});
