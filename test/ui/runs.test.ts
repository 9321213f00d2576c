// The dashboard beside real runs, in a browser.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runProgram } from "../../src/support/machine/programs.js";
import { MAIN, scratch, startSweep, sweep } from "../support/cli.js";
import { useChromium } from "../support/programs.js";
import { startRedis } from "../support/redis.js";
import { column, openSettled, poll, startUi, texts } from "./serving.js";

const chromium = useChromium();

const stagesWith = (data: string) => `name: it's toy
method: random
run_cap: 2
metric: loss
command: [node, train.js, "\${args}"]
experiments:
  idle: {parameters: {x: 1}}
  first: {parameters: {x: [2, 30]}}
  second:
    after: first
    confirm: {top: 1, seeds: [2]}
    parameters:
      name: [small, large]
      scale: [2.0, 3.0]
      data: [${data}/a, ${data}/b]
      rate: {min: 1e-9, max: 1e-8}
      word: ["no", "1e3", "a b'c: $HOME"]
      shape: {values: [[1.0, 2], [3.0]]}
      group: {parameters: {size: [1, 2, 3], same: 2.0}}
      absent: {values: [1, 2], when: {word: "1e3"}}
`;

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("Copy command runs exactly that configuration or trial, and leaves the sweep as it is", async () => {
    const outside = scratch({ a: "a", b: "b", calls: "" });
    const cwd = scratch({
      "deep/toy.yaml": stagesWith(outside),
      "deep/train.js": `const call = process.argv.slice(2).concat(process.env.SWEEP_SEED).join(" ");
        require("fs").appendFileSync(process.env.CALLS, call + "\\n");
        console.log(JSON.stringify({ loss: call.length }));`,
    });
    const env = { CALLS: join(outside, "calls") };
    const dir = ["--dir", "the results"];
    const json = async (...args: string[]) => JSON.parse((await sweep([...args, ...dir], { cwd })).stdout);
    const calls = () => readFileSync(env.CALLS, "utf8").trim().split("\n");
    const first = await sweep(["run", "deep/toy.yaml", ...dir], { cwd, env });
    expect(first.status, first.stderr).toBe(0);
    const [best, before] = [await json("best", "--json"), calls()];

    const { page } = await openSettled(chromium, await startUi(["--dir", join(cwd, dir[1])], { cwd: outside }));
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    const runCopied = async (place: string, more = "") => {
      await page.locator(`${place} .command button`).last().click();
      await page.waitForSelector(`${place} >> text=Copied`);
      const line = await page.evaluate(() => navigator.clipboard.readText());
      const shell = `sweep() { "${process.execPath}" "${MAIN}" "$@"; }; ${line} ${more}`;
      await runProgram("sh", ["-c", shell], { cwd: outside, env: { ...process.env, ...env } });
      return (await json("export", "--format", "json")).map(({ id }) => id);
    };
    expect(await runCopied("#best")).toEqual([...best[1].trials, ...best[2].trials]);
    expect(calls()).toEqual(before);

    const confirming = best[2].trials[1];
    await page.click(`#trials [data-id="${confirming}"]`);
    expect(await runCopied("#trial", `--rerun ${confirming}`)).toEqual([...best[1].trials, confirming]);
    expect(calls()).toEqual([...before, before.find((call) => call.endsWith(" 2") && call.includes("scale"))]);
    expect(calls().at(-1)).toMatch(new RegExp(`^(?=.*--scale=\\d\\.0 )(?=.*--data=${outside}/)`));
    expect(await json("export", "it's toy", "--format", "json")).toHaveLength(6);
  });

  test("an edit shows as a version, with its lines, what it did to the score, and the earlier results", async () => {
    const script = (bonus: number) =>
      `const x = Number(process.argv[2].split("=")[1]);\nconst bonus = ${bonus}; // <b>\nconsole.log(JSON.stringify({ acc: x + bonus * (x - 1) }));\n`;
    const cwd = scratch({
      "toy.yaml":
        'metric: {name: acc, goal: maximize}\ncommand: [node, train.js, "${args}"]\nparameters: {x: [1, 2]}\n',
      "train.js": script(0),
    });
    expect((await sweep(["run", "toy.yaml"], { cwd })).status).toBe(0);
    writeFileSync(join(cwd, "train.js"), script(5));
    expect((await sweep(["run", "toy.yaml", "--set", "x=[1,2,3]"], { cwd })).status).toBe(0);

    const { page, errors } = await openSettled(chromium, `${await startUi([], { cwd })}?tab=changes`);
    await poll(() => texts(page, "#versions tbody td:is(:nth-child(3), :nth-child(4), :nth-child(5))")).toEqual([
      "train.js",
      "3",
      "13.000",
      "",
      "2",
      "2.000",
    ]);
    await poll(() => texts(page, "#code :is(del, ins)")).toEqual([
      "-const bonus = 0; // <b>",
      "+const bonus = 5; // <b>",
    ]);
    expect(await page.textContent("#effect .notes")).toContain(
      "Of the 2 configurations that both versions ran, acc rose in 1 and fell in 0",
    );
    expect(await texts(page, "#effect tbody tr")).toEqual([
      "x=22.0007.000+5.000 betterunknown",
      "x=11.0001.000no changeunknown",
    ]);

    await page.click("#versions tr:last-child button");
    await poll(() => column(page, "acc")).toEqual(["2", "1"]);
    await page.click("#earlier button");
    await poll(() => column(page, "acc")).toEqual(["13", "7", "1"]);
    expect(errors).toEqual([]);
  });

  test("a detached sweep is watched live through Redis", async () => {
    const [redis, gate] = [await startRedis(), join(scratch(), "gate")];
    const cwd = scratch({
      "far.yaml": 'metric: loss\ncommand: [node, train.js, "${args}"]\nparameters: {x: [1, 2]}\n',
      "train.js": `for (const step of [1, 2]) console.log(JSON.stringify({ step, loss: 1 / step }));
        console.error("half way");
        setInterval(() => require("fs").existsSync(${JSON.stringify(gate)}) && process.exit(), 50);`,
    });
    const env = { REDIS_URL: redis.url };
    expect((await sweep(["run", "far.yaml", "--detach"], { cwd, env })).status).toBe(0);
    const [blind, url] = await Promise.all([startUi([], { cwd }), startUi([], { cwd, env })]);
    const { page, errors } = await openSettled(chromium, blind);
    expect(await page.textContent(".banner")).toContain("--redis URL");
    await page.goto(url);
    await poll(() => page.textContent("#headline")).toBe("detached: 0 of 2 trials ended");

    startSweep(["worker", "--allow-commands", "--concurrency", "1"], { cwd: scratch(), env });
    await poll(() => page.textContent("#progress")).toMatch(/1 running1 queued.*cpu.*step 2, 0\.5/i);
    await poll(() => page.locator("#curves .mark-line path").count()).toBe(1);
    await page.click("nav >> text=Resources");
    await poll(() => page.textContent("#timeline .drawing")).toContain("running");
    await page.click("#uses [data-id]");
    await poll(() => page.textContent("#log")).toContain("half way");
    await page.goto(url);
    writeFileSync(gate, "");
    await poll(() => page.textContent("#headline")).toBe("finished: 2 of 2 trials ended");
    await poll(() => texts(page, "#trials .state")).toEqual(["completed", "completed"]);
    expect([await texts(page, ".banner"), errors]).toEqual([[], []]);
  });
});
