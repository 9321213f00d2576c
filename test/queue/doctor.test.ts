import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch, sweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { freePort } from "../support/redis-server.mjs";
import { fakeCards, startWorker } from "./harness.js";

async function doctor(cwd: string, args: string[], env = {}) {
  const { status, stdout } = await sweep(["doctor", "--json", ...args], { cwd, env });
  const { ok, checks } = JSON.parse(stdout);
  expect(stdout).not.toContain("sesame");
  return {
    status,
    ok,
    ...Object.fromEntries(checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`])),
  };
}

test("doctor finds cards, workers and risky Redis settings, and leaves nothing behind", async () => {
  const risky = ["--appendonly", "no", "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"];
  const { url } = await startRedis({ password: "sesame", args: risky });
  await startWorker(url);
  const cwd = scratch();
  expect(await doctor(cwd, ["--redis", url], { PATH: fakeCards(1), CUDA_VISIBLE_DEVICES: undefined })).toMatchObject({
    status: 0,
    ok: true,
    gpu: expect.stringContaining("ok: NVIDIA A100 (GPU-0000"),
    redis: expect.stringMatching(/^warning: .*0\.5 GB.*noeviction.*appendonly/),
    workers: expect.stringContaining("1 of command@2"),
  });
  expect(readdirSync(cwd)).toEqual([]);
});

test("doctor names each thing that does not work", async () => {
  const cwd = scratch({ ".sweep/results.sqlite": "not a database, though long enough to be taken for one", cache: "" });
  const url = `redis://:sesame@127.0.0.1:${await freePort()}`;
  expect(await doctor(cwd, ["--redis", url], { SWEEP_CACHE: "cache/sweep" })).toMatchObject({
    status: 2,
    ok: false,
    database: expect.stringMatching(/^error: .*not a sound database/),
    cache: expect.stringMatching(/^error: .*SWEEP_CACHE/),
    redis: expect.stringMatching(/^error: cannot reach Redis/),
  });
});
