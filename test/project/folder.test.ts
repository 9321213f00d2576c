// A trial's own copy of the project: what it finds there, and what becomes of what it writes.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { refuseBeyond } from "../../src/project/scan.js";
import { startWorker } from "../queue/harness.js";
import { MAIN, startSweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { COMMIT, LARGE, project, SHELL } from "./support.js";

const ODD = "$(printf 'caf\\351')";
/** Fails unless the trial finds what `FURNISH` makes. */
const FURNISH = `mkdir empty; ln -s sub/n file-link; ln -s sub folder-link; chmod +x tool; echo odd > ${ODD}`;
const CHECK = `set -e; test -d empty; test "$(readlink file-link) $(readlink folder-link)" = "sub/n sub"; ./tool
  test "$(cat folder-link/n ${ODD})" = 7odd; test ! -L large; test "$(find . -name large -type f)" = ./large`;
const FILES = { "sub/n": "7", tool: "#!/bin/sh", large: new Uint8Array(LARGE) };

test("trials at once each keep what they write, by any path, and the user's files never change", async () => {
  const writes =
    'for f in best ignored/best outside/best large "$HERE/absolute"; do echo $x > $f; done; echo $x >> ignored/log; rm gone';
  const together = 'until [ $(wc -l < "$STARTS") -ge 2 ]; do sleep 0.02; done';
  const own = { best: "mine", "ignored/best": "mine", "ignored/log": "mine\n", "../outside/best": "mine", gone: "" };
  const toy = project({
    ...FILES,
    ...own,
    ".gitignore": "ignored",
    "t.sh": `${SHELL}${CHECK}; ${writes}; ${together}; say $(cat best ignored/best outside/best large absolute | tr -d '\\n')`,
  });
  toy.configure(`env: {HERE: ${toy.folder}}\nparameters: {x: [1, 2, 3, 4]}`);
  toy.shell(`${FURNISH}; ln -s ../outside outside; ${COMMIT}`);
  const state = () => toy.shell("find .. -name .sweep -prune -o -name .git -prune -o -type f -exec cksum {} + | sort");
  const before = state();
  expect((await toy.run({ workers: 2 })).losses).toEqual([11111, 22222, 33333, 44444]);
  expect(state()).toBe(before);
  const last = (await toy.trials())[3];
  expect(["best", "outside/best", "absolute", "ignored/log"].map((name) => toy.output(last, name))).toEqual([
    "4\n",
    "4\n",
    "4\n",
    "mine\n4\n",
  ]);
});

// With a /tmp of its own, a fault here can remove nothing that matters.
const PRIVATE = ["-rm", "sh", "-ec", 'mount -t tmpfs tmpfs /tmp; exec "$@"', "sh"];

test.skipIf(spawnSync("unshare", [...PRIVATE, "test", "-e", MAIN]).status !== 0)(
  "no way of removing a trial's folders reaches a real file",
  () => {
    const removals = [
      'rm -r "$TRIAL"; rm -rf "$TRIAL"',
      'find "$TRIAL" -delete',
      'python3 -c "import shutil, sys; shutil.rmtree(sys.argv[1], True)" "$TRIAL"',
      "node -e 'fs.rmSync(process.env.TRIAL, { recursive: true })'",
      "touch ignored/new link/new; rm -rf * .venv .git .sweep; rm -rf .venv .git .sweep; mkdir .venv",
      "rm -r link/sub ignored/far/sub; truncate -s 0 ignored/f link/f; mv ignored moved",
      "rm -rf ../* ../../* ../../../*; rm -rf ../sibling ../../../bystander",
      "cd ..; rm -rf sibling; rm -rf sibling; mv far away; cd ../..; find . -delete",
    ];
    const script = `
    mkdir -p /tmp/bystander /tmp/a/b/sibling /tmp/a/b/far/sub /tmp/a/b/project; cd /tmp/a/b/project; git init -q
    mkdir .venv ignored shared notes; touch .venv/pyvenv.cfg; ln -s ../far link; ln -s /tmp/a/b/far ignored/far
    for folder in /tmp/bystander ../sibling ../far ../far/sub .venv ignored shared notes; do echo x > $folder/f; done
    printf 'ignored\\nnotes\\n' > .gitignore; printf %s "$1" > t.sh; printf %s "$2" > s.yaml
    state() { find /tmp/bystander /tmp/a -name .sweep -prune -o -type f -exec cksum {} + | sort; }
    before=$(state); NOTES=$PWD/notes SWEEP_CACHE=/tmp/cache node "$3" run s.yaml --workers 1 2>/dev/null || true
    test "$(state)" = "$before"`;
    const trial = `export TRIAL=$(dirname "$SWEEP_OUTPUT_DIR"); (case \${1#--x=} in ${removals.map((removal, index) => `${index}) ${removal};;`).join(" ")} esac); echo '{"loss": 1}'`;
    const sweep = `command: [sh, t.sh, "\${args}"]\nmetric: loss\nretries: 0\nbudget: {failures: 99}\nshared: shared\nparameters: {x: [${[...removals.keys()].reverse()}]}`;
    const { status, stdout, stderr } = spawnSync(
      "unshare",
      [...PRIVATE, "sh", "-ec", script, "sh", trial, sweep, MAIN],
      { encoding: "utf8" },
    );
    expect(status, stdout + stderr).toBe(0);
    const [, completed, failed = 0] = /(\d) of 8 completed(?:, (\d) failed)?/.exec(stdout) ?? [];
    expect(Number(completed) + Number(failed), stdout).toBe(removals.length);
  },
);

test("a download is lent to trials that it cannot differ for, a shared folder to all, and a checkpoint to none", async () => {
  const script = `${SHELL}
    test -e data/set || { mkdir -p data/set; yes $kind | head -c 300000 > data/set/images; echo $kind > data/set/labels; echo -n + >> "$STARTS"; }
    test -e cache/once || { echo 1 > cache/once; echo -n + >> "$STARTS"; }
    test -e last || yes $x | head -c 300000 > last
    cksum data/set/* > /dev/null; say $(cat data/set/labels)$(head -1 last)$(cat cache/once)`;
  const toy = project({ "t.sh": script }, "shared: [cache]\nparameters: {kind: [1, 2], x: [1, 2, 3, 4]}");
  // Each kind is fetched twice, and the shared file once.
  expect(await toy.run()).toEqual({ losses: [111, 121, 131, 141, 211, 221, 231, 241], started: 8 + 2 * 2 + 1 });
  expect([toy.read("cache/once"), existsSync(join(toy.folder, "data"))]).toEqual(["1\n", false]);
  toy.configure("shared: [cache]\nparameters: {kind: [1, 2], x: [1, 2, 3, 4, 5]}");
  expect((await toy.run()).started).toBe(2);
  toy.write("cache/once", "2");
  expect((await toy.run()).losses.at(-1)).toBe(252);
});

const fill = (text: string) => `yes ${text} | head -c 300000 > f`;

test.each([
  ["a checkpoint that is not read back", `test -e f && n=$(head -1 f) || ${fill("$n")}`, [1, 2, 3]],
  ["one that is saved each epoch", `test -e f || for e in 0 $n; do ${fill("$e")}; done; n=$(head -1 f)`, [1, 2, 3]],
  ["a cache that another trial made otherwise", `test -e f || ${fill("$n")}; n=$(head -1 f)`, [3, 1, 2, 4]],
  ["a model that is saved over", `test -e f; ${fill("$n")}; n=$(head -1 f)`, [1, 2, 3]],
])("%s is not lent, although two trials wrote it alike", async (_, work, values) => {
  const toy = project({ "t.sh": `${SHELL}n=$((x < 2 ? 2 : x)); ${work}; say $n` }, `parameters: {x: [${values}]}`);
  const expected = values.map((x) => Math.max(x, 2));
  expect((await toy.run()).losses).toEqual(expected);
  expect((await toy.trials()).map((trial) => Number(toy.output(trial, "f")[0]))).toEqual(expected);
});

test("a download is lent to a program that finds out by opening it", async () => {
  const fetch = `${fill("1")}; echo -n + >> "$STARTS"`;
  const toy = project(
    { "t.sh": `${SHELL}read n < f || { ${fetch}; read n < f; }; say $n` },
    "parameters: {x: [1, 2, 3]}",
  );
  expect(await toy.run()).toEqual({ losses: [1, 1, 1], started: 3 + 2 });
});

test("files keep their times, also after a trial has changed them", async () => {
  const toy = project({ "t.sh": `${SHELL}say $(ls -t runs | tr -d '\\n'); echo $x > runs/1` });
  toy.shell("mkdir runs; for n in 2 1 3; do touch -d @$((age += 1000)) runs/$n; done");
  expect((await toy.run()).losses).toEqual([312, 312]);
});

test("a later stage that saves over the best model leaves the stored one as it was", async () => {
  const stages =
    'experiments: {pre: {parameters: {x: 1}}, tune: {after: pre, parameters: {x: 2, from: "${best:pre}"}}}';
  const toy = project({ "t.sh": `${SHELL}yes $x | head -c ${LARGE} > \${from:-.}/model; say $x` }, stages);
  expect((await toy.run()).losses).toEqual([1, 2]);
  expect(toy.output((await toy.trials())[0], "model").slice(0, 4)).toBe("1\n1\n");
});

test("a killed trial carries on from its own files, unless what it read has changed", async () => {
  const script = `${SHELL}test -e saved || { cat "$(cat which)" > saved; echo -n + >> "$STARTS"; sleep 60; }; say $(cat saved)`;
  const toy = project({ "t.sh": script, which: "a", a: "1" }, "parameters: {x: 1}");
  const kill = async () => {
    writeFileSync(toy.starts, "");
    const { child, done } = startSweep(["run", "s.yaml"], { cwd: toy.folder });
    await vi.waitUntil(() => readFileSync(toy.starts, "utf8").includes("+"), { timeout: 60_000 });
    child.kill("SIGKILL");
    await done;
  };
  await kill();
  toy.write("a", "2");
  await kill();
  toy.write("README", "new");
  expect(await toy.run()).toEqual({ losses: [2], started: 1 });
  expect(Object.keys((await toy.trials())[0].reads[0])).toContain("ra");
});

test.each([
  ["in the project", "ck", ""],
  ["in its output", "$SWEEP_OUTPUT_DIR/ck", ""],
  ["with no tracer", "ck", "off"],
  ["nowhere", "$SWEEP_OUTPUT_DIR/$$", ""],
])("a trial that keeps its checkpoint %s and numbers no step has one curve", async (_, file, tracer) => {
  if (tracer) vi.stubEnv("SWEEP_TRACER", tracer);
  const script = `${SHELL}echo '{"weights": 123}'; done=$(cat ${file} || echo 0); n=0
    for loss in 9 3 6 7; do
      test $((n += 1)) -gt $done || continue
      say $loss; echo $n > ${file}; test $n$(wc -l < "$STARTS") != 31 || exit 1
    done`;
  const toy = project({ "t.sh": script }, "parameters: {x: 1}");
  toy.write("s.yaml", toy.read("s.yaml").replace("retries: 0", "retries: 1"));
  expect(await toy.run()).toEqual({ losses: [3], started: 2 });
  expect((await toy.trials())[0].steps.flatMap(({ metrics }) => metrics.loss ?? [])).toEqual([9, 3, 6, 7]);
});

describe("on a remote worker", () => {
  test("a trial finds the whole project, and nothing private unless `inputs` names it", async () => {
    const redis = await startRedis();
    await startWorker(redis.url);
    const secrets = {
      ".env": "zebra1",
      "ignored/n": "4",
      "keys/deploy": `-----BEGIN PRIVATE KEY-----\nzebra${"A".repeat(60)}`,
      "logs/old": "zebra2",
    };
    const reads =
      "case $x in 1) n=1;; 2) n=$(cat ignored/n);; 3) n=$(cat .env | wc -c);; 4) n=$(wc -l < keys/deploy);; esac";
    const toy = project(
      {
        ...FILES,
        ...secrets,
        ".gitignore": "ignored\nlogs",
        "t.sh": `${SHELL}${CHECK}; mkdir -p logs/$x; echo $x > logs/$x/best; ${reads}; say $n`.replace(
          'echo >> "$STARTS"',
          ":",
        ),
      },
      "budget: {failures: 9}\nparameters: {x: [1, 2, 3, 4]}",
    );
    toy.shell(`${FURNISH}; ${COMMIT}`);
    const options = { redis: redis.url, workers: 0 };
    const needs = (name: string) => expect.stringMatching(new RegExp(`needs ${name}, .* under "inputs"`));
    expect((await toy.run(options)).losses).toEqual([1, needs("ignored/n"), needs(".env"), needs("keys/deploy")]);
    expect(toy.output((await toy.trials())[0], "logs/1/best")).toBe("1\n");
    expect(toy.shell("grep -rl zebra .sweep || true")).toBe("");
    const [{ id }] = await toy.trials();
    toy.configure("budget: {failures: 9}\ninputs: [ignored, .env, keys]\nparameters: {x: [1, 2, 3, 4]}");
    expect((await toy.run(options)).losses).toEqual([1, 4, 6, needs("keys/deploy")]);
    expect((await toy.run()).losses).toEqual([1, 4, 6, 1]);
    expect((await toy.trials())[0].id).toBe(id);
  });
});

test("a project past a limit is refused with its largest files", () => {
  const limit = { files: 9, bytes: 1024, purpose: "to copy", remedy: "Have git ignore them." };
  expect(() =>
    refuseBeyond(
      limit,
      [
        ["a", 1],
        ["runs/b", 2048],
        ["runs/c", 5],
      ],
      "/p",
    ),
  ).toThrow(
    "the project in /p has more than 1 KB to copy. Its largest files are runs/b (2 KB), runs/c (5 bytes), a (1 bytes), and most lie in runs (2), . (1). Have git ignore them.",
  );
});
