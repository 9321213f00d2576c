import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { hydraText, jsonText } from "../../src/task/command/values.js";
import { commandTask } from "../queue/harness.js";
import { scratch } from "../support/cli.js";
import { lacks, runPython, startPython } from "./support.js";

const main = (options: string, body = "pass") =>
  `import hydra\n@hydra.main(${options}, version_base=None)\ndef main(cfg): ${body}\nmain()\n`;

describe.skipIf(lacks("hydra"))("the real Hydra", () => {
  test("reads every value back as itself", async () => {
    const pieces = [..."ab1 ,=:'\"\\[]{}()$*.-_é\n", "${", "null", "true", "1e3", "inf", "range(1,3)"];
    const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 5 });
    const number = fc.oneof(fc.integer(), fc.constantFrom(1e-7, -2.5e-12, 1e21, 0.5, { $float: 1 }));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 2 },
        fc.oneof({ arbitrary: text, weight: 4 }, number, fc.constantFrom(null, true, false)),
        fc.array(tie("value"), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom("a", "b c", "d,e", "f:g", "h.i"), tie("value"), { maxKeys: 2 }),
      ),
    }));
    const values = [...pieces, ...fc.sample(value, { seed: 1, numRuns: 300 })];
    const script = `
    import json
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from omegaconf import OmegaConf
    parser = OverridesParser.create()
    cases = json.load(open("cases.json"))
    for written, expected in cases:
        override = parser.parse_overrides(["x=" + written])[0]
        got = OmegaConf.to_container(OmegaConf.create({"x": override.value()}), resolve=True)["x"]
        assert not override.is_sweep_override() and repr(got) == repr(json.loads(expected)), (written, got)
    print(json.dumps({"loss": len(cases)}))`;
    const files = { "cases.json": JSON.stringify(values.map((item) => [hydraText(item), jsonText(item)])) };
    expect((await runPython(script, { files })).metrics.loss).toBe(values.length);
  });

  const files = { "conf/config.yaml": "name: x\nlayers: []\nlimit: 1" };
  const options = 'config_path="conf", config_name="config"';
  const command = ["python", "train.py", "${args_no_hyphens}"];

  test("gets its values under ${args_no_hyphens} too", async () => {
    const body = `assert cfg == {"name": "a, [b]", "layers": [{"n": 1}], "limit": None}; print('{"loss": 1}')`;
    const params = { name: "a, [b]", layers: [{ n: 1 }], limit: null };
    expect((await runPython(main(options, body), { files, command, params })).metrics).toEqual({ loss: 1 });
  });

  test("fails a trial with its own exception", async () => {
    const trial = await startPython(main(options), { files, command, params: { nmae: 1 } });
    expect((await trial.finished()).error).toContain("ConfigCompositionException: Could not override 'nmae'.");
  });
});

describe("the files that a Hydra program seems to need", () => {
  async function inputs(files, params = {}, ...words: string[]) {
    const task = await commandTask(scratch(files), ["python", Object.keys(files)[0], ...words, "${args_no_hyphens}"]);
    return (await task.prepare(params)).guess.files.toSorted();
  }

  test("are its config folder but for sweep files, and the modules of its targets with their imports", async () => {
    const files = {
      "src/main.py": main('config_path="../configs"'),
      "configs/model/net.yaml": "_target_: src.models.net.Net",
      "configs/sweep.yaml": "program: src/main.py\nparameters: {}",
      "src/models/net.py": "from .layers import Layer",
      "src/models/layers.py": "",
      "src/models/other.py": "",
      "src/models/unused.py": "",
    };
    expect(await inputs(files, { "model._target_": "src.models.other.Other" })).toEqual([
      "configs/model/net.yaml",
      "src/main.py",
      ...["layers", "net", "other"].map((name) => `src/models/${name}.py`),
    ]);
  });

  test("leave out what its runs write beside the configs", async () => {
    const files = {
      "main.py": main('config_path="."'),
      "config.yaml": "defaults:\n  - db: small",
      "db/small.yaml": "",
      "outputs/1/config.yaml": "",
    };
    expect(await inputs(files)).toEqual(["config.yaml", "db/small.yaml", "main.py"]);
  });

  test("include a folder that the command adds", async () => {
    const files = { "main.py": main("config_path=None"), "more/a.yaml": "" };
    expect(await inputs(files, {}, "--config-dir", "more")).toEqual(["main.py", "more/a.yaml"]);
  });
});
