// Which edits run a trial again, and what the user is told.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { acceptEdits, collectGarbage, readExport, readHistory, readResults, restoreTrial } from "../../src/index.js";
import { withoutComments } from "../../src/project/python-code.js";
import { writeExport } from "../../src/store/export.js";
import { withStore } from "../../src/store/store.js";
import { scratch } from "../support/cli.js";
import { lacks } from "../task/support.js";
import { COMMIT, LARGE, PYTHON, project, SHELL } from "./support.js";

test("after random edits, every reused result equals a fresh run's", async () => {
  // Each trial reads in its own way, and all that it reads goes into its loss.
  const ways = [
    "cat a",
    'cat "$(cat pointer)"',
    "cat sub/* ignored/*",
    "ls sub ignored",
    "test -e b && wc -c < b",
    "cat link",
    "stat -c %s sub/c",
    "cat $HERE/b",
    "cd sub; cat ../../beside",
    "find ignored -type f | sort; mkdir -p ignored; echo new >> ignored/c; cat ignored/c",
    "mv a moved; cat moved",
  ];
  const script = `${SHELL}say $( (case $x in ${ways.map((way, index) => `${index}) ${way};;`).join(" ")} esac) 2>/dev/null | cksum | tr -d " ")`;
  const paths = ["a", "b", "sub/c", "sub/d", "ignored/c", "ignored/e", "../beside", "README"];
  const path = fc.constantFrom(...paths);
  const edit = fc.oneof(
    fc
      .tuple(path, fc.constantFrom("1", "2", "33"))
      .map(([name, text]) => `mkdir -p $(dirname ${name}); echo ${text} > ${name}`),
    path.map((name) => `rm -f ${name}`),
    path.map((name) => `echo ${name} > pointer`),
    path.map((name) => `ln -sfn ${name} link`),
    fc.tuple(path, path).map(([from, to]) => `mv ${from} ${to} 2>/dev/null || true`),
  );
  const toy = project({
    "t.sh": script,
    ".gitignore": "ignored\n.sweep",
    a: "0",
    pointer: "a",
    "sub/c": "0",
    "ignored/e": "0",
  });
  toy.configure(`env: {HERE: ${toy.folder}}\nparameters: {x: [${[...ways.keys()]}]}`);
  toy.shell(COMMIT);
  let reused = 0;
  for (const edits of fc.sample(fc.array(edit, { minLength: 1, maxLength: 2 }), { seed: 25, numRuns: 14 })) {
    toy.shell(edits.join("; "));
    const { losses, started } = await toy.run();
    // The fresh run is the script's own, in a plain copy. The ways that write come last.
    const fresh = toy.shell(`rm -rf ../copy; mkdir ../copy; cp -a * ../copy; cd ../copy; export HERE=$PWD; set +e
      for x in ${[...ways.keys()].join(" ")}; do . ./t.sh; done`);
    expect(losses, edits.join("; ")).toEqual(fresh.match(/\d+/g).map(Number));
    reused += ways.length - started;
  }
  expect(reused).toBeGreaterThan(7 * ways.length);
});

describe.skipIf(lacks())("a Python program", () => {
  const train = `${PYTHON}import importlib, sqlite3, subprocess
sys.path.append(os.path.join(os.path.dirname(__file__), "l" + "ib"))
import extra
try:
    from local import C
except ImportError:
    C = 0
stored = sqlite3.connect("data.db").execute("select n from t").fetchone()[0]
say(extra.A + importlib.import_module("nets.n" + x).B + C + stored + int(subprocess.check_output(["cat", "n.txt"], env={})))`;
  const files = {
    "train.py": train,
    "lib/extra.py": "A = 1",
    "nets/n1.py": "B = 10",
    "nets/n2.py": "B = 20",
    "n.txt": "0",
  };
  const sql = (text: string) => `python -c "import sqlite3; sqlite3.connect('data.db').executescript('${text}')"`;

  test("runs again for what it read, however it reached that, and for nothing else", async () => {
    const toy = project(files);
    toy.shell(sql("create table t (n); insert into t values (0)"));
    expect(await toy.run()).toEqual({ losses: [11, 21], started: 2 });
    expect(existsSync(join(toy.dir, "models"))).toBe(false);
    toy.shell(
      "echo notes > README.md; echo 'print(1)' > plot.py; mkdir reports; echo '# a' >> s.yaml; touch n.txt nets/n3.py",
    );
    toy.write("lib/extra.py", "# The base.\n\nA = 1  # tuned\n");
    toy.write("train.py", `# Trains.\n${train}`);
    expect((await toy.run()).started).toBe(0);
    toy.write("nets/n2.py", "B = 30");
    expect(await toy.run()).toEqual({ losses: [11, 31], started: 1 });
    expect(toy.notices[0]).toMatch(/^nets\/n2.py has changed, which costs 1 stored trial\./);
    toy.write("local.py", "C = 100");
    expect(await toy.run()).toEqual({ losses: [111, 131], started: 2 });
    expect(toy.notices[0]).toMatch(/^local.py has changed/);
    toy.shell(sql("update t set n = 1000"));
    expect((await toy.run()).losses).toEqual([1111, 1131]);
    toy.write("n.txt", "2");
    expect((await toy.run()).losses).toEqual([1113, 1133]);
  });

  test("gets its own package from the snapshot, although that is installed by the project's path", async () => {
    const toy = project({
      "train.py": `${PYTHON}import time; time.sleep(0.3)\nimport own\nsay(own.A)`,
      "src/own.py": "A = 1",
    });
    vi.stubEnv("PYTHONPATH", join(toy.folder, "src"));
    const running = toy.run();
    await vi.waitUntil(() => readFileSync(toy.starts, "utf8"), { timeout: 60_000, interval: 5 });
    toy.write("src/own.py", "A = 2");
    expect((await running).losses).toEqual([1, 1]);
    expect((await toy.run()).losses).toEqual([2, 2]);
    expect(readdirSync(join(toy.folder, "src"))).toEqual(["own.py"]);
  });

  test("records the packages that it loaded, and a new version of one runs nothing", async () => {
    const site = join(
      scratch({ "site-packages/kit.py": "", "site-packages/Tool_Kit-1.2.dist-info/RECORD": "kit.py,," }),
      "site-packages",
    );
    const toy = project(
      { "train.py": `${PYTHON}sys.path.append("${site}")\nimport kit\nsay(1)` },
      "parameters: {x: [1]}",
    );
    await toy.run();
    renameSync(join(site, "Tool_Kit-1.2.dist-info"), join(site, "Tool_Kit-2.0.dist-info"));
    writeFileSync(join(site, "kit.py"), "NEW = 1");
    toy.configure("parameters: {x: [1, 2]}");
    expect((await toy.run()).started).toBe(1);
    expect((await toy.trials()).map(({ packages }) => packages["tool-kit"])).toEqual(["1.2", "2.0"]);
  });
});

test.each([
  ["a = 1  # one\r\n\r\n# two\r\nb = 2", "a = 1\nb = 2", true],
  ["a = '#1'", "a = '#2'", false],
  ['a = """\n# 1\n"""', 'a = """\n# 2\n"""', false],
  ['a = """\n\n"""', 'a = """\n"""', false],
  ['a = f"{d["#"]}" + "1"', 'a = f"{d["#"]}" + "2"', false],
  ["a = f'{n:#x} {{' # 1", "a = f'{n:#x} {{' # 2", true],
  ["# coding: latin-1\na", "# coding: utf-8\na", false],
  ["if a:\n  b\nc", "if a:\n  b\n  c", false],
])("the Python %j and %j are the same code: %s", (a, b, isSame) => {
  expect(withoutComments(a) === withoutComments(b)).toBe(isSame);
});

test.each(["no tracer", "a static program"])(
  "with %s, a trial counts as having read the whole project",
  async (why) => {
    const source = `#include <stdio.h>
    int main() { int n; fscanf(fopen("n", "r"), "%d", &n); fputs("new", fopen("saved/best", "w")); printf("%d", n); }`;
    const toy = project({
      "t.sh": `${SHELL}say $(./read)`,
      "read.c": source,
      n: "1",
      "saved/best": "mine",
      ".gitignore": "saved",
    });
    if (why === "no tracer") vi.stubEnv("SWEEP_TRACER", "off");
    toy.shell(`cc ${why === "no tracer" ? "" : "-static"} -o read read.c; ${COMMIT}`);
    expect(await toy.run()).toEqual({ losses: [1, 1], started: 2 });
    expect([toy.read("saved/best"), toy.output((await toy.trials())[1], "saved/best")]).toEqual(["mine", "new"]);
    toy.configure("parameters: {x: [1, 2, 3]}");
    expect((await toy.run()).started).toBe(1);
    toy.write("n", "5");
    expect(await toy.run()).toEqual({ losses: [5, 5, 5], started: 3 });
    expect(toy.notices[0]).toMatch(/^n has changed/);
  },
);

test.each([
  ["a file that is opened for writing too", "cat <> $DATA/1/n", "echo 2 > 1/n"],
  ["a link that is resolved first", "cat $(readlink -f $DATA/latest)/n", "ln -sfn 2 latest"],
  [
    "a link that the C library resolves",
    `cat $(node -p 'fs.realpathSync.native(process.env.DATA + "/latest")')/n`,
    "ln -sfn 2 latest",
  ],
  ["a folder that gets a lock and logs", "touch $DATA/1/.lock $DATA/1/$x.log; ls $DATA/1 | grep -vc log", "touch 1/m"],
])("outside the project, an edit is seen in %s", async (_, read, edit) => {
  const data = scratch({ "1/n": "1", "2/n": "2", tally: "" });
  const toy = project({ "t.sh": `${SHELL}cat $DATA/tally; echo >> $DATA/tally; say $(${read})` });
  toy.configure(`env: {DATA: ${data}}\nparameters: {x: [1, 2]}`);
  toy.shell(`ln -s 1 ${data}/latest`);
  expect(await toy.run()).toEqual({ losses: [1, 1], started: 2 });
  expect((await toy.run()).started).toBe(0);
  toy.shell(`cd ${data}; ${edit}`);
  expect(await toy.run()).toEqual({ losses: [2, 2], started: 2 });
});

test("many reads of linked data stand as one, and an edit to such data during a run is never passed over", async () => {
  const images = Object.fromEntries(Array.from({ length: 2100 }, (_, index) => [`data/${index % 7}/${index}`, "1"]));
  const wait = 'test $x = 2 || until [ -e "$STARTS.go" ]; do sleep 0.02; done';
  const toy = project({
    "t.sh": `${SHELL}n=$(find data -type f | xargs cat large | tr -cd 1 | wc -c); echo >> $STARTS; ${wait}; say $n`,
    large: new Uint8Array(LARGE),
    ...images,
  });
  const running = toy.run();
  await vi.waitUntil(() => readFileSync(toy.starts, "utf8").length === 2, { timeout: 60_000, interval: 5 });
  toy.write("data/0/0", "11");
  writeFileSync(`${toy.starts}.go`, "");
  expect((await running).losses).toEqual([2100, expect.stringContaining("data/0/0 has changed since the run began")]);
  expect((await toy.run()).losses).toEqual([2101, 2101]);
  expect(Object.keys((await toy.trials())[0].reads[0]).length).toBeLessThan(10);
  expect(readdirSync(join(toy.dir, "snapshots")).length).toBeLessThan(10);
  toy.shell("touch large data/1/1");
  expect((await toy.run()).started).toBe(0);
});

test("versions keep their results, an edit can be accepted, and gc clears only what nothing needs", async () => {
  const toy = project(
    { "t.sh": `${SHELL}say $(($(cat base) + x))`, base: "10", "docs/empty": "" },
    "experiments: {a: {parameters: {x: [1, 2]}}, b: {parameters: {x: 3}}}",
  );
  const { dir } = toy;
  toy.shell(`rm docs/empty; ln -s base latest; ${COMMIT}`);
  await toy.run();
  const [first] = await toy.trials();
  toy.write("base", "10\n");
  expect(await acceptEdits(join(toy.folder, "s.yaml"), { dir })).toMatchObject({
    edits: [{ file: "base", trials: 3 }],
    accepted: true,
  });
  expect((await toy.run()).started).toBe(0);

  toy.write("base", "500");
  expect(await toy.run({ only: ["a"] })).toEqual({ losses: [501, 502], started: 2 });
  expect((await toy.trials())[0].git).toMatchObject({ dirty: true, changed: ["base"] });
  expect(await readHistory("s", { dir })).toMatchObject([
    { version: 2, changed: ["base"], trials: 2 },
    { version: 1, changed: [], trials: 3 },
  ]);
  const atFirst = () =>
    withStore(dir, { readOnly: true }, (store) =>
      store.results("s", { at: 1 }).trials.map(({ metrics }) => metrics.loss),
    );
  expect(await atFirst()).toEqual([11, 12, 13]);
  expect(await withStore(dir, {}, (store) => store.versions.diff("s", 1, 2))).toEqual([
    { path: "base", before: "10\n", after: "500" },
  ]);

  for (const name of ["models/last-year/best.pt", "logs/train.log", "snapshots/holiday.jpg"])
    toy.write(`.sweep/${name}`, "mine");
  await collectGarbage({ dir });
  const { stdout, status } = await toy.sweep("restore", first.id, "../then");
  expect([status, stdout]).toEqual([0, "cd ../then && env SWEEP_SEED=1 sh t.sh --x=1\n"]);
  expect(toy.shell(`${stdout.trim()}; readlink latest; test -d docs; test ! -e .git`)).toBe('{"loss": 11}\nbase\n');
  await expect(restoreTrial(first.id, toy.folder, { dir })).rejects.toThrow("is in use");

  const { trials, files } = await collectGarbage({ dir, all: true });
  expect([trials.length, files.filter((file) => file.startsWith("snapshots/")).length > 2]).toEqual([3, true]);
  await expect(atFirst()).rejects.toThrow("has no version 1");
  expect(toy.shell("cat .sweep/models/last-year/best.pt .sweep/logs/train.log .sweep/snapshots/holiday.jpg")).toBe(
    "mineminemine",
  );
  expect((await restoreTrial((await toy.trials())[0].id, join(scratch(), "now"), { dir })).changed).toEqual([]);
});

test("a search keeps its trials beside a new baseline, stage or sampler, and has its whole cap again on new code", async () => {
  const sampler = (note: string) =>
    `// ${note}\nexport default ({ space }) => ({ propose: () => ({ x: ${note === "old" ? 100 : 200} + Math.floor(Math.random() * 99) }) });`;
  const space = "{x: {min: 1, max: 999}}";
  const toy = project({ "t.sh": `${SHELL}say $x` }, `method: bayes\nrun_cap: 6\nparameters: ${space}`);
  const { losses } = await toy.run({ workers: 3 });
  const experiments = `experiments: {search: {parameters: ${space}}, baseline: {parameters: {x: 1000}}, final: {after: search, parameters: {x: 1001}}}`;
  toy.configure(`method: bayes\nrun_cap: 6\n${experiments}`);
  expect(await toy.run()).toEqual({ losses: [...losses, 1000, 1001], started: 2 });
  toy.write("t.sh", `${SHELL}say -$x`);
  expect((await toy.run()).started).toBe(8);
  expect(toy.notices[0]).toContain("t.sh has changed, which costs 8 stored trials");

  toy.configure(`name: own\nmethod: ./sampler.mjs\nrun_cap: 3\nparameters: ${space}`);
  toy.write("sampler.mjs", sampler("old"));
  const own = await toy.run();
  toy.write("sampler.mjs", sampler("new"));
  expect(await toy.run()).toEqual({ ...own, started: 0 });
});

test("an export's trials are reused where their reads match, and never join a table of other code", async () => {
  const files = { "t.sh": `${SHELL}say $(cat n)`, n: "1" };
  const ours = project(files);
  await ours.run();
  ours.write("../out.json", writeExport(await readResults("s", { dir: ours.dir })));
  const exported = readExport(join(ours.folder, "../out.json"));
  const theirs = project({ ...files, README: "other" }, "parameters: {x: [2]}");
  const merge = () => withStore(theirs.dir, {}, (store) => store.merge(exported).conflicting);
  await theirs.run();
  expect([await merge(), (await theirs.trials()).length]).toEqual([[], 2]);
  theirs.configure("parameters: {x: [1, 2]}");
  expect((await theirs.run()).started).toBe(0);
  theirs.write("n", "2");
  theirs.configure("parameters: {x: [3]}");
  await theirs.run();
  expect([(await merge()).length, (await theirs.trials()).length]).toEqual([1, 1]);
});

test("a moved project is itself, and a copy has its results but not its name in Redis", async () => {
  const toy = project({ "t.sh": `${SHELL}say $x` });
  await toy.run();
  const idOf = (folder: string) => withStore(join(folder, ".sweep"), {}, (store) => store.id);
  const [id, copy, moved] = [await idOf(toy.folder), `${toy.folder}-copy`, `${toy.folder}-moved`];
  cpSync(toy.folder, copy, { recursive: true });
  expect(await idOf(copy)).not.toBe(id);
  renameSync(toy.folder, moved);
  expect(await idOf(moved)).toBe(id);
  renameSync(copy, toy.folder);
  expect((await toy.run()).started).toBe(0);
});

test("an earlier release's trials are reused, and tied once to the files as they are", async () => {
  const toy = project({ "t.sh": "", data: "1", "README.md": "" });
  rmSync(join(toy.folder, "t.sh"));
  mkdirSync(toy.dir);
  for (const name of ["s.yaml", "t.sh"]) cpSync(`test/project/fixtures/release/${name}`, join(toy.folder, name));
  cpSync("test/project/fixtures/release/results.sqlite", join(toy.dir, "results.sqlite"));
  expect(await toy.run()).toEqual({ losses: [2, 3], started: 0 });
  expect(toy.notices[0]).toMatch(/^An earlier release stored 2 trials/);
  toy.write("README.md", "more");
  expect([(await toy.run()).started, toy.notices.some((line) => line.includes("earlier release"))]).toEqual([0, false]);
  toy.write("data", "5");
  expect(await toy.run()).toEqual({ losses: [6, 7], started: 2 });
  expect(await readHistory("s", { dir: toy.dir })).toMatchObject([{ changed: ["data"] }, { trials: 2 }]);
});
