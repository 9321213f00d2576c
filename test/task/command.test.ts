import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { commandLauncher } from "../../src/task/command/launcher.js";
import { commandTask, coordinate, jobFor } from "../queue/harness.js";
import { scratch } from "../support/cli.js";

afterEach(() => void vi.unstubAllEnvs());

async function prepare(folder: string, command: string[], params = {}, more = {}) {
  return (await commandTask(folder, command, more)).prepare(params);
}

async function commandLine(command: string[], params = {}, more = {}, folder = scratch()) {
  const { payload } = await prepare(folder, command, params, more);
  const request = { payload, device: "cpu" as const, threads: 1, folder, atHome: true };
  const { program, args } = await commandLauncher.launch(request, () => {});
  return [program, ...args];
}

async function inputNames(files: Record<string, string>, command: string[], params = {}, more = {}) {
  return (await prepare(scratch(files), command, params, more)).guess.files.toSorted();
}

describe("W&B's macros", () => {
  const params = { a: true, b: false, c: 1, d: null };

  test.each([
    ["${args}", ["--a=True", "--b=False", "--c=1", "--d=None"]],
    ["${args_no_hyphens}", ["a=True", "b=False", "c=1", "d=None"]],
    ["${args_no_equals}", ["--a", "True", "--b", "False", "--c", "1", "--d", "None"]],
    ["${args_no_boolean_flags}", ["--a", "--c=1", "--d=None"]],
    ["${args_append_hydra}", ["+a=True", "+b=False", "+c=1", "+d=null"]],
    ["${args_override_hydra}", ["++a=True", "++b=False", "++c=1", "++d=null"]],
    ["${args_json}", ['{"a":true,"b":false,"c":1,"d":null}']],
  ])("%s", async (macro, args) => {
    expect(await commandLine(["train", macro], params)).toEqual(["train", ...args]);
  });

  test.each([
    [0.001, "0.001"],
    [0.00001, "1e-05"],
    [-2.5e-12, "-2.5e-12"],
    ["two words; $(x) ${args}", "two words; $(x) ${args}"],
    [[1, "a", "it's", `"it's"`, "a\\b"], `[1, 'a', "it's", '"it\\'s"', 'a\\\\b']`],
    [{ lr: 0.1, on: true }, "{'lr': 0.1, 'on': True}"],
  ])("%j is written as Python writes it", async (x, text) => {
    expect(await commandLine(["train", "${args}"], { x })).toEqual(["train", `--x=${text}`]);
  });

  test("the default command runs the program with the machine's Python", async () => {
    const folder = scratch({ "train.py": "", python3: "" });
    chmodSync(join(folder, "python3"), 0o755);
    vi.stubEnv("PATH", folder);
    const line = await commandLine(
      ["${env}", "${interpreter}", "${program}", "${args}"],
      { x: 1 },
      { program: "train.py" },
      folder,
    );
    expect(line).toEqual(["python3", "train.py", "--x=1"]);
    expect(await commandLine(["${env}", "A=1", "train"])).toEqual(["/usr/bin/env", "A=1", "train"]);
  });

  test("a variable is filled in within a word, and other ${…} text is left alone", async () => {
    vi.stubEnv("SPLIT", "dev");
    expect(await commandLine(["sh", "-c", "echo ${HOME}", "--on=${envvar:SPLIT}/${envvar:SPLIT}"])).toEqual([
      ...["sh", "-c", "echo ${HOME}", "--on=dev/dev"],
    ]);
  });

  test("${args_json_file} names a file that holds the parameters", async () => {
    const { run } = await coordinate();
    const outcome = await run(jobFor("a", scratch(), ["cat", "${args_json_file}"], { params: { loss: 3 } }));
    expect(outcome.result?.metrics).toEqual({ loss: 3 });
  });

  test("${param:NAME} is one parameter's value, within a word or a variable", async () => {
    const params = { lr: 1e-5, model: { depth: 2 }, clip: { $float: "-inf" } };
    expect(await commandLine(["train", "${param:lr}", "d${param:model.depth}"], params)).toEqual([
      "train",
      "1e-05",
      "d2",
    ]);
    const task = await commandTask(scratch(), ["train"], { env: { LR: "${param:lr}", ALL: "${args_json}" } });
    const request = { payload: (await task.prepare(params)).payload, threads: 1, folder: "." };
    const { env } = await commandLauncher.launch(request, () => {});
    expect([env.LR, JSON.parse(env.ALL)]).toEqual(["1e-05", { ...params, clip: -Infinity }]);
    expect(() => task.check({ lrs: 1 })).toThrow('${param:lr} names no parameter. Did you mean "lrs"?');
  });

  test.each([
    [["train", "${arg}"], {}, 'command: there is no macro ${arg}. Did you mean "args"?'],
    [["train", "--data=${envvar:SWEEP_UNSET}"], {}, "Set SWEEP_UNSET where you run sweep"],
    [["train"], { env: { DATA: "${envvar:SWEEP_UNSET}/a" } }, "env: ${envvar:SWEEP_UNSET} has no value"],
    [["train", "${HOME}"], {}, "${envvar:HOME}"],
    [["train", "${envvar:REDIS_URL}"], {}, "may not be given the Redis URL"],
    [["python", "${program}"], {}, 'there is no "program"'],
    [["python", "${program}"], { program: "train" }, 'program: there is no file "train"'],
    [["node", "--no-warnings", "trian.js"], {}, 'command: there is no file "trian.js"'],
    [["train"], { inputs: ["data/*.csv"] }, 'inputs: "data/*.csv" matches no file'],
  ])("%j with %j is refused", async (command, more, reason) => {
    await expect(commandTask(scratch(), command, more)).rejects.toThrow(reason);
  });
});

describe("the files that a command seems to need", () => {
  test("are the files that its words and its parameters name", async () => {
    const files = { "t.sh": "", "a.cfg": "", "b c.csv": "", "d.txt": "", "unused.txt": "", "out/old": "" };
    const params = {
      data: "b c.csv",
      nested: { list: ["d.txt"] },
      out: "out",
      device: "/dev/null",
      long: "x".repeat(9999),
    };
    expect(await inputNames(files, [process.execPath, "t.sh", "--config=a.cfg"], params)).toEqual([
      ...["a.cfg", "b c.csv", "d.txt", "t.sh"],
    ]);
  });

  test("include what `inputs` lists, less what running leaves behind", async () => {
    const names = ["data/a", "data/.b", "data/__pycache__/c.pyc", "x[1].txt", "v/1.vec", "v/2.bin"];
    const files = Object.fromEntries(
      [...names, "data/out/results.sqlite", "data/out/logs/a.log"].map((name) => [name, ""]),
    );
    expect(await inputNames(files, ["train"], {}, { inputs: ["data/", "x[1].txt", "v/*.vec"] })).toEqual([
      ...["data/.b", "data/a", "v/1.vec", "x[1].txt"],
    ]);
  });

  test("include the user's own Python modules", async () => {
    const files = {
      "train.py":
        "\uFEFFimport os, util as u  # import unused\r\nfrom nets.deep import (\r\n  big,  # the default\r\n  Net)\r\n",
      "util.py": "def f():\r    import train\r    import größe\r",
      "größe.py": "",
      "nets/__init__.py": "",
      "nets/deep/big.py": "from ..layers import Dense\nfrom . import small\n",
      "nets/deep/small.py": "",
      "nets/layers.py": "",
    };
    expect(await inputNames({ ...files, "unused.py": "" }, ["python", "train.py"])).toEqual(Object.keys(files).sort());
    expect(await inputNames(files, ["python", "-m", "nets.layers"])).toEqual(["nets/__init__.py", "nets/layers.py"]);
  });

  test("include the user's own JavaScript modules", async () => {
    const files = { "t.mjs": 'import a from "./a.js";\nimport "fs";', "a.js": "require('./lib')", "lib/index.js": "" };
    expect(await inputNames(files, ["node", "t.mjs"])).toEqual(Object.keys(files).sort());
  });

  test("leave out an interpreter that is linked into the folder", async () => {
    const folder = scratch({ "t.js": "" });
    mkdirSync(join(folder, "venv"));
    symlinkSync(process.execPath, join(folder, "venv/node"));
    expect((await prepare(folder, ["venv/node", "t.js"])).guess.files).toEqual(["t.js"]);
  });

  test("identify an earlier release's trial wherever its folder lies, and by their content", async () => {
    const identity = async (name: string, data: string) => {
      const folder = join(scratch({ "t.py": "", [`${name}/data`]: data }), name);
      const { training, guess } = await prepare(folder, ["python", "../t.py"], {
        a: join(folder, "data"),
        b: `../${name}/data`,
      });
      return [training, (await guess.inputs()).map(({ name, sha256 }) => [name, sha256])];
    };
    expect(await identity("here", "1")).toEqual(await identity("there", "1"));
    expect(await identity("here", "1")).not.toEqual(await identity("here", "2"));
  });

  test("stay as they are when the trials write to them", async () => {
    const folder = scratch({ "t.sh": `#!/bin/sh\necho ran >> "$1"; echo '{"loss": 1}'` });
    chmodSync(join(folder, "t.sh"), 0o755);
    writeFileSync(join(folder, "runs.txt"), "");
    const { run, file } = await coordinate();
    const job = await jobFor("a", folder, ["t.sh", "runs.txt"]);
    await run(job);
    await run({ ...job, id: "b" });
    expect([readFileSync(join(folder, "runs.txt"), "utf8"), file("models/b/runs.txt")]).toEqual(["", "ran\n"]);
  });
});
