import { describe, expect, test } from "vitest";
import { loadLayout } from "../../src/spec/load.js";
import { load, refusal } from "./support.js";

const FILE = `name: paper
task: mentions
metric: {name: dev/f1, goal: maximize}
seeds: [1]
confirm: {top: 2, seeds: [1, 2, 3]}
parameters: {a: shared, b: shared, c: shared, d: shared, e: shared, f: shared}
experiments:
  plain:
  soft:
    metric: {name: dev/loss}
    parameters: {c: experiment, d: experiment, e: experiment, f: experiment}
profile: small
profiles:
  small: {confirm: null}
  big:
    parameters: {b: profile, c: profile, d: profile, e: profile, f: profile}
    experiments:
      soft: {parameters: {d: overlay, e: overlay, f: overlay}}
`;
const COMMAND = `program: train.py
metric: {name: loss, goal: minimize}
parameters:
  learning_rate: [0.1]
  method: [a, b]
  model.width: 8
  optimizer: {parameters: {kind: adam, decay: [0, 0.1]}}
experiments: {v1.5: {parameters: {optimizer: {parameters: {kind: sgd}}}}}
`;

describe("layers", () => {
  test("later ones win, and each value knows where it was set", () => {
    const [plain, soft] = load(FILE, { profile: "big", set: ["soft.f=own", "e=all", "f=all"] }).experiments;
    const winners = ["shared", "profile", "experiment", "overlay", "all", "own"];
    expect(Object.values(soft.space)).toEqual(winners.map((value) => ({ values: [value] })));
    expect([..."abcd"].map((key) => soft.locate(key).line)).toEqual([6, 16, 11, 18]);
    expect([..."ef"].map((key) => soft.locate(key))).toEqual([{ file: "--set e=all" }, { file: "--set soft.f=own" }]);
    expect([soft.locate("metric").line, plain.locate("metric").line, soft.locate("unset").line]).toEqual([10, 3, 9]);
    expect(plain.space.f).toEqual({ values: ["all"] });
    expect(soft.metric).toEqual({ name: "dev/loss", goal: "minimize" });
  });

  test("only a profile other than the default changes the name", () => {
    const names = [undefined, "small", "big"].map((profile) => load(FILE, { profile }).name);
    expect(names).toEqual(["paper", "paper", "paper-big"]);
  });

  test("confirm keeps the seeds that the search lacks; null and --set seeds turn it off", () => {
    const confirmOf = (profile: string, ...set: string[]) => load(FILE, { profile, set }).experiments[0].confirm;
    expect(confirmOf("big")).toEqual({ top: 2, seeds: [2, 3] });
    expect(confirmOf("small")).toBeUndefined();
    expect(confirmOf("big", "seeds=[1]")).toBeUndefined();
    expect(confirmOf("big", "soft.seeds=[1]")).toEqual({ top: 2, seeds: [2, 3] });
    expect(confirmOf("big", "seeds=[2]", "confirm.top=1")).toEqual({ top: 1, seeds: [1, 3] });
    expect(confirmOf("small", "confirm={top: 1, seeds: [7]}", "seeds=[1]")).toEqual({ top: 1, seeds: [7] });
  });

  test("--only selects in the file's order, and the rest stay known", () => {
    const spec = load(FILE, { only: ["soft", "soft"] });
    expect([spec.experiments.map(({ name }) => name), spec.allExperiments.length]).toEqual([["soft"], 2]);
  });

  test("a bare file gets the defaults", () => {
    expect(load("program: train.py")).toMatchObject({
      name: "toy",
      method: "grid",
      task: { command: ["${env}", "${interpreter}", "${program}", "${args}"], program: "train.py", inputs: [] },
      retries: 2,
      timeoutSeconds: 21_600,
      experiments: [{ name: "default", space: {}, seeds: [1] }],
      warnings: [],
    });
  });
});

describe("--set", () => {
  test("sets the sweep's own keys", () => {
    const set = ["method=sobol", "run_cap=5", "timeout=10m", "metric.target=60", "name=other", "sampler_seed=3"];
    const spec = load(FILE, { set });
    expect(spec).toMatchObject({ method: "sobol", runCap: 5, timeoutSeconds: 600, name: "other", samplerSeed: 3 });
    expect(spec.experiments[0].metric).toEqual({ name: "dev/f1", goal: "maximize", target: 60 });
  });

  test("tells dots in experiments, groups and names apart, and prefers a parameter to a setting", () => {
    const spec = load(COMMAND, { set: ["v1.5.optimizer.decay=0.5", "model.width=[1, 2]", "method=c"] });
    expect(spec.method).toBe("grid");
    expect(spec.experiments[0].space).toMatchObject({
      method: { values: ["c"] },
      "model.width": { values: [1, 2] },
      optimizer: { parameters: { kind: { values: ["sgd"] }, decay: { values: [0.5] } } },
    });
  });

  test("takes a distribution, ρ, and a value with = in it", () => {
    const { space } = load(FILE, { set: ["ρ={min: 0.0, max: 1}", "a=x=y"] }).experiments[0];
    expect(space).toMatchObject({ rho: { distribution: "uniform" }, a: { values: ["x=y"] } });
  });

  test("warns of a name that a command's file lacks", () => {
    const spec = load(COMMAND, { set: ["epochs=3"] });
    expect(spec.warnings).toEqual([expect.stringMatching(/^--set epochs=3: .*may be a typo/)]);
    expect(spec.experiments[0].space.epochs).toEqual({ values: [3] });
  });

  test.each([
    [COMMAND, "lerning_rate=1", 'Did you mean "learning_rate"?'],
    [FILE, "seed=1", 'Did you mean "seeds"?'],
    [FILE, "sofy.rho=0.1", 'there is no experiment "sofy". Did you mean "soft"?'],
    [FILE, "soft.method=bayes", "holds for all experiments"],
    [FILE, "rho", "write KEY=VALUE"],
    [FILE, "rho=", "the value is missing"],
    [FILE, "rho=[0.1", "not valid YAML"],
    [FILE, "rho=0,1", "Write 0.1 for a number, [0, 1] for two"],
    [FILE, "run_cap=0", "run_cap must be at least 1, but is 0."],
    [FILE, "metric.gaol=maximize", 'Did you mean "goal"?'],
  ])("names the flag that is wrong: %#", (file, flag, mend) => {
    const message = refusal(() => load(file, { set: [flag] }));
    expect(message).toContain(`--set ${flag}: `);
    expect(message).toContain(mend);
  });
});

test("an unknown profile or experiment suggests the nearest", () => {
  expect(refusal(() => load(FILE, { profile: "bog" }))).toMatch(/^--profile bog: .*Did you mean "big"\?/);
  expect(refusal(() => load(FILE, { only: ["sof"] }))).toMatch(/^--only sof: .*Did you mean "soft"\?/);
});

test("a profile's `only` chooses the experiments, unless --only does", () => {
  const file = "task: mentions\nexperiments: {a: , b: , c: }\nprofiles: {two: {only: [a, c]}, typo: {only: d}}\n";
  const names = (options) => load(file, options).experiments.map(({ name }) => name);
  expect([names({}), names({ profile: "two" }), names({ profile: "two", only: ["b"] })]).toEqual([
    ["a", "b", "c"],
    ["a", "c"],
    ["b"],
  ]);
  expect(refusal(() => load(file, { profile: "typo" }))).toMatch(/:3.*there is no experiment "d"/);
});

test("a profile's report replaces the file's, for a run and for the sweep that it named", () => {
  const text = `name: toy-own
program: train.py
report: {title: File, figures: []}
profiles: {plain: {}, own: {report: {title: Own}}, my-own: {report: {title: Mine}}, none: {report: null}}
`;
  const reports = [{ title: "File", figures: [] }, { title: "Own" }, { title: "Mine" }, undefined];
  const profiles = ["plain", "own", "my-own", "none"];
  expect(profiles.map((profile) => load(text, { profile }).report)).toEqual(reports);
  const { file } = load(text);
  expect(profiles.map((profile) => loadLayout(file, `toy-own-${profile}`))).toEqual(reports);
  expect(["toy-own", "another"].map((sweep) => loadLayout(file, sweep))).toEqual([reports[0], reports[0]]);
});
