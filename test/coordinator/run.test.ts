import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freePort } from "../support/redis-server.mjs";
import { project, QUEUES, sweepFile } from "./project.js";

const places = (trials) => trials.map(({ experiment, params, seed }) => `${experiment} ${params.x}/${seed}`);

describe.each(QUEUES)("on the %s queue", (queue) => {
  test("eight workers run every grid point once, and an edit runs only what it adds", async () => {
    const toy = await project("seeds: [1, 2]\nparameters: {x: [1, 2, 3, 4, 5, 6]}", queue);
    const first = await toy.run("--workers", "8");
    expect(first.stdout).toBe("toy: 12 of 12 completed (0 reused, 12 new)\n");
    expect(first.stderr).toMatch(/^\[12\/12\] completed \w{16} x=\d seed \d: loss \d.5/m);
    expect(toy.trials()[0]).toMatchObject({ params: { x: 1 }, seed: 1, attempts: 1, metrics: { loss: 1.5 } });

    const wider = ["--set", "x=[1,2,3,4,5,6,7,8,9]"];
    const dry = await toy.run(...wider, "--dry-run");
    expect(dry.stdout).toMatch(
      /^(\w{16} {2}x=[789] seed [12]\n){6}toy: 12 reused, 6 new\nEstimated time: [\d.]+ s on 2 workers\n$/,
    );
    expect(toy.trials()).toHaveLength(12);

    expect((await toy.run(...wider)).stderr).toContain("toy: 12 reused, 6 new");
    expect(toy.starts()).toHaveLength(18);
    expect(new Set(toy.starts().map(({ x, seed }) => `${x}/${seed}`)).size).toBe(18);
    expect((await toy.redis?.keys()) ?? []).toEqual([]);
  });

  test("a failure lets the others go on, and runs again only on --retry-failed", async () => {
    const toy = await project("parameters: {x: [1, 2], fail: 2}", queue);
    const first = await toy.startRun().done;
    expect(first.status).toBe(1);
    expect(first.stderr).toMatch(/1 trial failed:\n {2}\w{16} .*no luck.*\n.*--retry-failed/);
    expect((await toy.sweep("export")).stdout).not.toContain(toy.folder);

    toy.openGate();
    const second = await toy.startRun().done;
    expect([second.status, toy.starts().length]).toEqual([1, 2]);
    expect(second.stderr).toContain("1 reused, 0 new, 1 failed before");

    await toy.run("--retry-failed", "--set", "x=[1,2,3]");
    expect(toy.starts().slice(2)).toMatchObject([{ x: 2 }]);
    expect(toy.trials().map(({ state, error }) => error ?? state)).toEqual(["completed", "completed", "queued"]);
  });
});

test("another sweep reuses trials, and an edited program does not", async () => {
  const toy = await project("parameters: {x: [1, 2]}");
  await toy.run();
  toy.write("other.yaml", sweepFile("parameters: {x: [2, 3]}", "other"));
  expect((await toy.sweep("run", "other.yaml")).stderr).toContain("other: 1 reused, 1 new");
  appendFileSync(join(toy.folder, "train.cjs"), "// edited\n");
  expect((await toy.run("--dry-run")).stdout).toMatch(/0 reused, 2 new\nEstimated time: [\d.]+ s/);
});

test("runs of different experiments add up, and each replaces its own trials", async () => {
  const toy = await project(
    "experiments:\n  a: {parameters: {x: [1, 2]}}\n  b: {parameters: {x: 2}}\n  c: {parameters: {x: 3}}",
  );
  await toy.run("--only", "b", "--set", "seeds=[1]");
  await toy.run("--only", "a", "--set", "seeds=[1]");
  expect(places(toy.trials())).toEqual(["a 1/1", "a 2/1", "b 2/1"]);
  expect(toy.starts()).toHaveLength(2);

  await toy.run("--only", "a", "--set", "seeds=[2]", "--set", "a.x=1");
  const exported = (await toy.sweep("export")).stdout;
  expect(places(JSON.parse(exported))).toEqual(["a 1/2", "b 2/1"]);
  const [, ...command] = JSON.parse(exported)[0].export.sweep.command;
  expect(command.join(" ")).toBe("run toy.yaml --only a --only b --set a.seeds=[2] --set a.x=1 --set b.seeds=[1]");
  expect((await toy.sweep(...command)).stdout).toBe("toy: 2 of 2 completed (2 reused, 0 new)\n");
});

test("an export holds no path of the machine, and its trials are reused in another folder", async () => {
  const file = "method: bayes\nrun_cap: 3\nparameters: {x: {min: 0.0, max: 1.0}}";
  const [here, there] = [await project(file), await project(file)];
  for (const { write } of [here, there]) write("data.txt", "the same data");
  const data = ({ folder }) => ["--set", `data=${join(folder, "data.txt")}`];
  await here.run(...data(here));
  const { stdout: exported } = await here.sweep("export", "toy", "--format", "json");
  expect(exported).not.toContain(here.folder);
  expect(JSON.parse(exported)[0].params.data).toBe(".../data.txt");

  there.write("toy.json", exported);
  expect((await there.sweep("import", "toy.json")).stdout).toBe("toy: 3 imported, 0 already here\n");
  expect((await there.run(...data(there))).stdout).toContain("3 reused, 0 new");
  expect((await there.sweep("export")).stdout).toBe(exported);
  expect((await there.sweep("export", "--format", "csv")).stdout).toMatch(
    /^id,.*,params.x,params.data,metrics.loss,error\n(.+\n){3}$/,
  );
});

test.each([
  ["a misspelt key", "paramters: {x: 1}", [], /toy.yaml:5: .*"parameters"/],
  ["--detach without Redis", "parameters: {x: 1}", ["--detach"], /needs --redis/],
  ["no workers at all", "parameters: {x: 1}", ["--workers", "0"], /Add --redis URL/],
  ["a --dir that is a file", "parameters: {x: 1}", ["--dir", "train.cjs"], /train.cjs.*name another with --dir/],
])("%s exits 2 before any training", async (_name, file, flags, message) => {
  const toy = await project(file);
  expect(await toy.sweep("run", "toy.yaml", ...flags)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
  expect(toy.starts()).toEqual([]);
});

test("an unreachable Redis exits 2 without showing its password", async () => {
  const toy = await project("parameters: {x: 1}");
  const { status, stderr } = await toy.sweep(
    "run",
    "toy.yaml",
    "--redis",
    `redis://:hunter2@127.0.0.1:${await freePort()}`,
  );
  expect(status).toBe(2);
  expect(stderr).toMatch(/cannot reach Redis/);
  expect(stderr).not.toContain("hunter2");
});

test("a dry run makes no folder", async () => {
  const toy = await project("parameters: {x: [1, 2]}");
  expect((await toy.run("--dry-run")).stdout).toContain("0 reused, 2 new\nEstimated time: unknown");
  expect(toy.has(".sweep")).toBe(false);
});
